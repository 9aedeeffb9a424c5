resource "aws_ebs_volume" "disk" {
  for_each          = { logs = "eu-west-1b", data = "eu-west-1a" }
  availability_zone = each.value
  size              = 10
  tags              = { Name = each.key }
}
