variable "v" {
  default = "ok"
}

resource "terraform_data" "a" {
  input = var.v
  lifecycle {
    postcondition {
      condition     = self.output == "ok"
      error_message = "no"
    }
  }
}

resource "terraform_data" "b" {
  triggers_replace = terraform_data.a.output
}
