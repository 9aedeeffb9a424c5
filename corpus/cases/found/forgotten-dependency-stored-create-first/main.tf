resource "terraform_data" "r1" {}

resource "terraform_data" "r2" {
  triggers_replace = [0, [terraform_data.r1.id]]
  lifecycle {
    create_before_destroy = true
  }
}
