resource "aws_kms_key" "disk" {}

resource "aws_instance" "web" {
  ami           = "ami-1"
  instance_type = "t3.micro"

  ebs_block_device {
    device_name = "/dev/xvda"
    encrypted   = true
    kms_key_id  = aws_kms_key.disk.arn
  }
}
