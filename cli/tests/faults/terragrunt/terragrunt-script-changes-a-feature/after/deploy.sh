terragrunt apply --feature disk=false
