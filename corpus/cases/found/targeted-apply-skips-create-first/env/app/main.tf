variable "ids_0" {}

resource "terraform_data" "r1" {
  triggers_replace = [0, var.ids_0]
  lifecycle {
    create_before_destroy = true
  }
}
