variable "zones" {
  type    = list(string)
  default = []
}
resource "aws_ebs_volume" "v" {
  availability_zone = length(var.zones) > 0 ? var.zones[0] : "eu-west-1a"
  size              = 1
}
