variable "names" {
  type = list(string)
}

variable "servers" {
  type = number
}

resource "terraform_data" "server" {
  count            = var.servers
  triggers_replace = element(var.names, count.index)
}

resource "terraform_data" "disk" {
  count            = var.servers
  triggers_replace = terraform_data.server[count.index].id
}

output "first" {
  value = terraform_data.server[0].id
}
