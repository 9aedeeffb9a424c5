resource "terraform_data" "r0" {}

resource "terraform_data" "r2" {
  triggers_replace = { parents = [terraform_data.r0.id] }
}
