variable "names" {
  type = list(string)
}

resource "terraform_data" "host" {
  count            = length(var.names)
  triggers_replace = var.names[count.index]
}
