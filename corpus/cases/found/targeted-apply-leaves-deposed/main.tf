resource "terraform_data" "r0" {}
