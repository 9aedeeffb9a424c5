variable "ids" {
  type = list(string)
}

resource "terraform_data" "mount" {
  count            = length(var.ids)
  triggers_replace = var.ids[count.index]
}
