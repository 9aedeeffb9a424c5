resource "terraform_data" "a" {}

resource "terraform_data" "b" {
  triggers_replace = terraform_data.a.id
}

resource "terraform_data" "c" {
  triggers_replace = terraform_data.b.id
}

resource "terraform_data" "d" {}
