variable "s" {
  type    = map(object({ size = optional(number, 1), disk = optional(object({ gb = optional(number, 10), tags = optional(set(string), []) }), {}), z = optional(string) }))
  default = { a = {} }
}

module "m" {
  source   = "./m"
  for_each = var.s
  z        = each.value.z
}

resource "terraform_data" "v" {
  for_each         = var.s
  triggers_replace = each.value.disk
  input            = each.value.size
}
