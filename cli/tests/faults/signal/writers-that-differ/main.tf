resource "aws_s3_bucket" "store" {
  bucket = "store"
  versioning {
    enabled = true
  }
}

resource "aws_s3_bucket_versioning" "store" {
  bucket = aws_s3_bucket.store.id
  versioning_configuration {
    status = "Suspended"
  }
}
