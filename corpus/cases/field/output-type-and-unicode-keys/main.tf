variable "ks" {
  default = ["caf\u00e9", "a.b", "q\"x"]
}

module "m" {
  source   = "./m"
  for_each = toset(var.ks)
  v        = each.key
}

resource "terraform_data" "u" {
  for_each         = module.m
  triggers_replace = each.value.id
}
