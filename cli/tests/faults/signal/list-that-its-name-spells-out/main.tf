locals {
  tcp_and_udp = ["tcp", "udp"]
}

resource "terraform_data" "rule" {
  count            = length(local.tcp_and_udp)
  triggers_replace = local.tcp_and_udp[count.index]
}
