resource "terraform_data" "r1" {}

resource "terraform_data" "r2" {
  triggers_replace = { parents = [terraform_data.r1.id] }
  lifecycle {
    create_before_destroy = true
  }
}
