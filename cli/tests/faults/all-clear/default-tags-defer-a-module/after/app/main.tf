data "aws_caller_identity" "me" {}
resource "aws_s3_bucket" "b" { bucket = "x-${data.aws_caller_identity.me.account_id}" }
