locals {
  names = "ash,bay,cob"
  hosts = split(",", local.names)
}

resource "terraform_data" "host" {
  count            = length(local.hosts)
  triggers_replace = local.hosts[count.index]
}
