variable "n" {
  default = 2
}

resource "terraform_data" "s" {
  count = var.n
}

module "m" {
  source = "./m"
  r      = [for i, s in terraform_data.s : { name = "n${i}", id = s.id }]
}
