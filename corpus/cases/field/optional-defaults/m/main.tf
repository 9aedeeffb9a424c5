variable "z" {
  type     = string
  default  = "dflt"
  nullable = false
}

resource "terraform_data" "r" {
  triggers_replace = var.z
}
