resource "aws_vpc" "v" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "a" }
}
resource "aws_s3_bucket" "b" { bucket = lookup(aws_vpc.v, "tags_all")["Name"] }
