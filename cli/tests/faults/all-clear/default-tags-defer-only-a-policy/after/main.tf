provider "aws" {
  default_tags { tags = { Env = "b" } }
}

resource "aws_s3_bucket" "logs" { bucket = "logs" }

data "aws_iam_policy_document" "read" {
  statement { resources = [aws_s3_bucket.logs.arn] }
}

resource "aws_iam_policy" "read" {
  name   = "read"
  policy = data.aws_iam_policy_document.read.json
}
