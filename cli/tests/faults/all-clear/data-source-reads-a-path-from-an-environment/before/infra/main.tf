variable "f" {}
data "local_file" "e" { filename = var.f }
resource "terraform_data" "x" { triggers_replace = data.local_file.e.content }
