variable "s" { default = 1 }
locals { z = { prod = "c", dev = "b" } }
resource "terraform_data" "d" { triggers_replace = local.z[terraform.workspace] }
