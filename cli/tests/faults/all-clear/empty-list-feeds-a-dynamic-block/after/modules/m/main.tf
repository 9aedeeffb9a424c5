variable "d" {
  type    = list(object({ size = number }))
  default = []
}
resource "aws_instance" "v" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  dynamic "ebs_block_device" {
    for_each = var.d
    content {
      device_name = "/dev/sdc"
      volume_size = ebs_block_device.value.size
    }
  }
}
