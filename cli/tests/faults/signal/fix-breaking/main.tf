variable "disks" {
  type    = list(object({ name = string, size = number }))
  default = []
}

resource "terraform_data" "disk" {
  count            = length(var.disks)
  triggers_replace = var.disks[count.index].name
  input            = var.disks[count.index].size
}

output "ids" {
  value = terraform_data.disk[*].id
}
