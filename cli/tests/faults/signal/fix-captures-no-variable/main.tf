locals {
  hosts = ["web", "db"]
}

resource "terraform_data" "host" {
  count            = length(local.hosts)
  triggers_replace = local.hosts[count.index]
  input            = { web = 1, db = 2 }
}

output "ports" {
  value = { for host in local.hosts : host => terraform_data.host[*].output[host] }
}
