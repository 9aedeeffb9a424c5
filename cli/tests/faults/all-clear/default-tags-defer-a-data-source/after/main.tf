provider "aws" {
  region = "eu-west-1"
  default_tags { tags = { Env = "b" } }
}
resource "aws_vpc" "v" {
  cidr_block = "10.0.0.0/16"
}
data "aws_subnet" "s" { vpc_id = aws_vpc.v.id }
resource "aws_instance" "i" {
  ami           = "ami-1"
  instance_type = "t3.micro"
  subnet_id     = data.aws_subnet.s.id
}
