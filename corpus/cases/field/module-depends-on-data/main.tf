variable "v" {
  default = "1"
}

variable "n" {
  default = 1
}

resource "terraform_data" "base" {
  count = var.n
  input = var.v
}

module "m" {
  source     = "./m"
  for_each   = toset(["a"])
  depends_on = [terraform_data.base]
}

resource "terraform_data" "after" {
  triggers_replace = module.m["a"].t
}
