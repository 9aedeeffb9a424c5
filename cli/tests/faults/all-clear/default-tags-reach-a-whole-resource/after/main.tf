provider "aws" {
  region = "eu-west-1"
  default_tags { tags = { Env = "b" } }
}
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "terraform_data" "x" { triggers_replace = aws_vpc.v }
