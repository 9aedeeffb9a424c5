variable "hosts" { type = list(string) }
resource "aws_ebs_volume" "h" {
  count             = length(var.hosts)
  availability_zone = var.hosts[count.index]
}
