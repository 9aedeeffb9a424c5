locals {
  cluster = { hosts = ["a", "b", "c"] }
}

resource "aws_ebs_volume" "host" {
  for_each          = toset(local.cluster.hosts)
  availability_zone = "eu-west-1a"
  size              = 1
  snapshot_id       = "${each.key}-${index(local.cluster.hosts, each.key)}"
}
