locals { z = { default = "a", prod = "a" } }
output "z" { value = local.z[terraform.workspace] }
