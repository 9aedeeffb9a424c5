variable "name" {}
variable "disks" {}

resource "terraform_data" "disk" {
  count            = length(var.disks)
  triggers_replace = "${var.name}-${var.disks[count.index]}"
}
