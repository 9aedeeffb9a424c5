locals { z = { default = "a", prod = "b" } }
output "z" { value = local.z[terraform.workspace] }
