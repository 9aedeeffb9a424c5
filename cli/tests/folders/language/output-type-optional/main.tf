module "m" {
  source = "./m"
  _ {
    given = null
  }
}

variable "more" {
  default = 0
}

resource "terraform_data" "a" {
  count = coalesce(module.m.sizes.nodes, 1) + var.more
}
