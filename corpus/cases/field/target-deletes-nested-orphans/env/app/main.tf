variable "v" {
  default = ""
}

resource "terraform_data" "r" {
  triggers_replace = var.v
}
