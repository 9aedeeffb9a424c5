terraform {
  backend "s3" {
    bucket = "b"
    key    = "a"
    region = "eu-west-1"
  }
}
variable "z" { default = "eu-west-1a" }
resource "aws_ebs_volume" "v" {
  availability_zone = var.z
  size              = 10
}
module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "5.0.0"
  name    = "x"
}
resource "aws_instance" "i" {
  ami           = "a"
  instance_type = "t3.micro"
  subnet_id     = module.vpc.private_subnets[0]
}
