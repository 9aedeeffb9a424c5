variable "e" {}
locals { c = fileexists("e/${var.e}.yaml") ? yamldecode(file("e/${var.e}.yaml")) : { z = "a" } }
resource "terraform_data" "d" { triggers_replace = local.c.z }
