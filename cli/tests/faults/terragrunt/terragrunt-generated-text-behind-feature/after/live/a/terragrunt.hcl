feature "dr" { default = false }
terraform { source = "../../modules/m" }
generate "p" {
 path = "p.tf"
 if_exists = "overwrite"
 contents = <<X
provider "aws" { region = "${feature.dr.value ? "us-east-2" : "eu-west-1"}" }
X
}
