# For confirm-facts.py. A `child` must be lost when its `parent` is replaced, and a `twin` must clash.
variable "twins" { default = 0 }

locals {
  trust  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }] })
  allow  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
  shared = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "*", Resource = "*", Principal = { AWS = "123456789012" } }] })
}

resource "aws_s3_bucket" "parent" {
  bucket        = "parent"
  force_destroy = true
}
resource "aws_s3_bucket_versioning" "child" {
  bucket = aws_s3_bucket.parent.bucket
  versioning_configuration { status = "Enabled" }
}
resource "aws_s3_bucket_policy" "child" {
  bucket = aws_s3_bucket.parent.bucket
  policy = local.shared
}
resource "aws_s3_object" "child" {
  bucket = aws_s3_bucket.parent.bucket
  key    = "a"
}

resource "aws_iam_role" "parent" {
  name                  = "parent"
  assume_role_policy    = local.trust
  force_detach_policies = true
}
resource "aws_iam_role_policy" "child" {
  role   = aws_iam_role.parent.name
  policy = local.allow
}
resource "aws_iam_policy" "read" {
  name   = "read"
  policy = local.allow
}
resource "aws_iam_role_policy_attachment" "child" {
  role       = aws_iam_role.parent.name
  policy_arn = aws_iam_policy.read.arn
}

resource "aws_cloudwatch_log_group" "parent" { name = "parent" }
resource "aws_cloudwatch_log_stream" "child" {
  name           = "child"
  log_group_name = aws_cloudwatch_log_group.parent.name
}

resource "aws_ecr_repository" "parent" { name = "parent" }
resource "aws_ecr_repository_policy" "child" {
  repository = aws_ecr_repository.parent.name
  policy     = local.shared
}

resource "aws_dynamodb_table" "parent" {
  name         = "parent"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}
resource "aws_dynamodb_table_item" "child" {
  table_name = aws_dynamodb_table.parent.name
  hash_key   = "id"
  item       = jsonencode({ id = { S = "a" } })
}

resource "aws_sns_topic" "parent" { name = "parent" }
resource "aws_sns_topic_policy" "child" {
  arn    = "arn:aws:sns:us-east-1:123456789012:${aws_sns_topic.parent.name}"
  policy = local.shared
}

resource "aws_cognito_user_pool" "pool" { name = "pool" }
resource "aws_cognito_user" "user" {
  user_pool_id = aws_cognito_user_pool.pool.id
  username     = "user"
}
resource "aws_cognito_user_group" "parent" {
  user_pool_id = aws_cognito_user_pool.pool.id
  name         = "parent"
}
resource "aws_cognito_user_in_group" "child" {
  user_pool_id = aws_cognito_user_pool.pool.id
  group_name   = aws_cognito_user_group.parent.name
  username     = aws_cognito_user.user.username
}

resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "twin" {
  count      = 1 + var.twins
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}
resource "aws_security_group" "twin" {
  count  = 1 + var.twins
  name   = "twin"
  vpc_id = aws_vpc.main.id
}
resource "aws_security_group" "office" { vpc_id = aws_vpc.main.id }
resource "aws_security_group_rule" "twin" {
  count             = 1 + var.twins
  security_group_id = aws_security_group.office.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.40.0.0/17", "10.5${count.index}.0.0/17"]
}
resource "aws_iam_role" "twin" {
  count              = 1 + var.twins
  name               = "twin"
  assume_role_policy = local.trust
}
resource "aws_iam_policy" "twin" {
  count  = 1 + var.twins
  name   = "twin"
  policy = local.allow
}
resource "aws_cloudwatch_log_group" "twin" {
  count = 1 + var.twins
  name  = "twin"
}
resource "aws_ecr_repository" "twin" {
  count = 1 + var.twins
  name  = "twin"
}
resource "aws_secretsmanager_secret" "twin" {
  count = 1 + var.twins
  name  = "twin"
}
resource "aws_launch_template" "twin" {
  count = 1 + var.twins
  name  = "twin"
}
