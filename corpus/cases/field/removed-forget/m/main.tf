variable "v" {
  default = "x"
}

resource "terraform_data" "r" {
  triggers_replace = var.v
}

output "id" {
  value = terraform_data.r.id
}
