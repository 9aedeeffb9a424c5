resource "terraform_data" "r0" {
  count = 2
}

resource "terraform_data" "r1" {
  triggers_replace = { parents = [terraform_data.r0[0].id] }
}
