//! Generates a root module like a company's: one network, and many services of ten resources each.

const NETWORK: &str = r#"
variable "zones" { default = { a = "10.0.0.0/20", b = "10.0.16.0/20", c = "10.0.32.0/20" } }
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "private" {
  for_each          = var.zones
  vpc_id            = aws_vpc.main.id
  cidr_block        = each.value
  availability_zone = "eu-west-1${each.key}"
}
"#;

const SERVICE: &str = r#"
variable "NAME_hosts" { default = { one = "a", two = "b" } }
variable "NAME_queues" { default = ["in", "out"] }
variable "NAME_image" { default = "ami-0a1b2c3d" }
locals {
  NAME_tags = { service = "NAME", team = "platform" }
}
resource "aws_security_group" "NAME" {
  name_prefix = "NAME-"
  vpc_id      = aws_vpc.main.id
  tags        = local.NAME_tags
}
resource "aws_vpc_security_group_ingress_rule" "NAME" {
  security_group_id = aws_security_group.NAME.id
  cidr_ipv4         = aws_vpc.main.cidr_block
  ip_protocol       = "tcp"
}
resource "aws_iam_role" "NAME" {
  name               = "NAME"
  assume_role_policy = jsonencode({ Statement = [{ Principal = { Service = "ec2.amazonaws.com" } }] })
}
resource "aws_iam_instance_profile" "NAME" { role = aws_iam_role.NAME.name }
resource "aws_iam_role_policy" "NAME" {
  role   = aws_iam_role.NAME.id
  policy = jsonencode({ Statement = [{ Resource = [for it in aws_sqs_queue.NAME : it.arn] }] })
}
resource "aws_sqs_queue" "NAME" {
  for_each = toset(var.NAME_queues)
  name     = "NAME-${each.key}"
}
resource "aws_instance" "NAME" {
  for_each               = var.NAME_hosts
  ami                    = var.NAME_image
  instance_type          = "t3.small"
  subnet_id              = aws_subnet.private[each.value].id
  iam_instance_profile   = aws_iam_instance_profile.NAME.name
  vpc_security_group_ids = [aws_security_group.NAME.id]
  tags                   = merge(local.NAME_tags, { Name = each.key })
}
resource "aws_ebs_volume" "NAME" {
  for_each          = var.NAME_hosts
  availability_zone = "eu-west-1${each.value}"
  size              = 100
}
resource "aws_volume_attachment" "NAME" {
  for_each    = var.NAME_hosts
  device_name = "/dev/sdf"
  instance_id = aws_instance.NAME[each.key].id
  volume_id   = aws_ebs_volume.NAME[each.key].id
}
resource "aws_cloudwatch_log_group" "NAME" { name = "/services/NAME" }
"#;

/// The code of a root module with about this many resource blocks.
pub fn code(resources: usize) -> String {
    let services = (0..resources / 10).map(|at| SERVICE.replace("NAME", &format!("s{at}")));
    NETWORK.to_owned() + &services.collect::<String>()
}
