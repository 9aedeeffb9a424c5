variable "s" { default = 1 }
resource "aws_ebs_volume" "v" {
  availability_zone = terraform.env == "production" ? "eu-west-1a" : "eu-west-1b"
  size              = 10
}
