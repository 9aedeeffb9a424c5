terragrunt apply --feature disk=true
