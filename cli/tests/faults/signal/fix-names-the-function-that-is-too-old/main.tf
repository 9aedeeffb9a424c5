locals {
  hosts = ["a", "b"]
}

resource "terraform_data" "host" {
  count            = length(local.hosts)
  input            = map("role", "web")
  triggers_replace = local.hosts[count.index]
}
