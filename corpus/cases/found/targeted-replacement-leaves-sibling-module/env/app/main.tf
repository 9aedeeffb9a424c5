resource "terraform_data" "r0" {}

resource "terraform_data" "r1" {}
