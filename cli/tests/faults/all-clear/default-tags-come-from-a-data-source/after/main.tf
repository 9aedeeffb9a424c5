provider "aws" {
  region = "eu-west-1"
  default_tags { tags = { Env = "b" } }
}
data "aws_default_tags" "d" {}
resource "aws_s3_bucket" "b" { bucket = "logs-${data.aws_default_tags.d.tags["Env"]}" }
