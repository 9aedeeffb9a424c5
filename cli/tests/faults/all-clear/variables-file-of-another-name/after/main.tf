variable "z" { default = "eu-west-1a" }
resource "aws_ebs_volume" "v" {
  availability_zone = var.z
  size              = 10
}
