resource "aws_ebs_volume" "disk" {
  for_each          = { logs = "eu-west-1a", data = "eu-west-1b" }
  availability_zone = each.value
  size              = 10
  tags              = { Name = each.key }
}
