variable "disks" {
  type    = list(object({ name = optional(string), zone = string }))
  default = null
}

resource "terraform_data" "disk" {
  count            = var.disks == null ? 0 : length(var.disks)
  triggers_replace = var.disks[count.index].zone
}
