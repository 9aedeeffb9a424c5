terraform {
  backend "s3" {}
}
variable "z" { default = "eu-west-1a" }
output "z" { value = var.z }
