variable "z" { default = "x" }
resource "terraform_data" "d" { triggers_replace = var.z }
