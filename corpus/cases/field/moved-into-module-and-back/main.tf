resource "terraform_data" "r" {
  triggers_replace = "x"
}

module "m" {
  source = "./m"
  count  = 0
}

resource "terraform_data" "u" {
  triggers_replace = terraform_data.r.id
}
