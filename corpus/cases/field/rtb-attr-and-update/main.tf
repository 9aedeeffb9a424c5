variable "a" {
  default = "1"
}

variable "b" {
  default = "1"
}

resource "terraform_data" "src" {
  input            = var.a
  triggers_replace = var.b
}

resource "terraform_data" "whole" {
  lifecycle {
    replace_triggered_by = [terraform_data.src]
  }
}

resource "terraform_data" "id" {
  lifecycle {
    replace_triggered_by = [terraform_data.src.id]
  }
}

resource "terraform_data" "out" {
  lifecycle {
    replace_triggered_by = [terraform_data.src.output]
  }
}

resource "terraform_data" "in" {
  lifecycle {
    replace_triggered_by = [terraform_data.src.input]
  }
}

resource "terraform_data" "chain" {
  lifecycle {
    replace_triggered_by = [terraform_data.in]
  }
}
