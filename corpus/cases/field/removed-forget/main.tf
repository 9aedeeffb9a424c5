resource "terraform_data" "a" {
  count = 2
}

resource "terraform_data" "b" {
  triggers_replace = terraform_data.a[0].id
}

module "m" {
  source   = "./m"
  for_each = toset(["x", "y"])
}

resource "terraform_data" "c" {}
