terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "names" {
  type = list(string)
}

variable "versioning" {
  type = string
}

resource "aws_s3_bucket" "store" {
  count = length(var.names)

  bucket = var.names[count.index]
}

resource "aws_s3_bucket_versioning" "store" {
  count = length(var.names)

  bucket = aws_s3_bucket.store[count.index].id

  versioning_configuration {
    status = var.versioning
  }
}
