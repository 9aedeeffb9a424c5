provider "aws" {
  region = "eu-west-1"
  default_tags { tags = { Env = "b" } }
}
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
module "app" {
  source     = "./app"
  depends_on = [aws_vpc.v]
}
