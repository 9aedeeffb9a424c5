variable "z" { default = "a" }
resource "terraform_data" "d" { triggers_replace = var.z }
