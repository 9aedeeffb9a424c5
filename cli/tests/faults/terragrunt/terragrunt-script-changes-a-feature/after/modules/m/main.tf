variable "on" { default = true }
variable "az" { default = "a" }
variable "size" { default = 10 }
resource "aws_ebs_volume" "v" {
  count             = var.on ? 1 : 0
  availability_zone = var.az
  size              = var.size
}
