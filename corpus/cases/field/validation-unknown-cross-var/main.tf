variable "lim" {
  default = 5
}

resource "terraform_data" "a" {
  input = 3
}

module "m" {
  source = "./m"
  n      = terraform_data.a.output
  lim    = var.lim
}
