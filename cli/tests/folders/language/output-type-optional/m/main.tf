variable "given" {}

output "sizes" {
  type  = object({ nodes = optional(number, 2) })
  value = { nodes = var.given }
}
