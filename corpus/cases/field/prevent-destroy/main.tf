variable "n" {
  default = 2
}

resource "terraform_data" "a" {
  count = var.n
  lifecycle {
    prevent_destroy = true
  }
}

resource "terraform_data" "b" {
  lifecycle {
    prevent_destroy = true
  }
}
