terraform {
  backend "s3" {
    bucket = "b"
    key    = "net"
    region = "eu-west-1"
  }
}
locals { z = { default = "eu-west-1a", prod = "eu-west-1b" } }
output "z" { value = local.z[terraform.workspace] }
