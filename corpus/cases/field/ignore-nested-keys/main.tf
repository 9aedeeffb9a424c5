variable "v" {
  default = { a = "1", b = "1", l = ["1", "1"] }
}

resource "terraform_data" "x" {
  triggers_replace = { tags = { a = var.v.a, b = var.v.b }, l = var.v.l }
  lifecycle {
    ignore_changes = [triggers_replace.tags["a"], triggers_replace.l[0]]
  }
}

resource "terraform_data" "y" {
  triggers_replace = terraform_data.x.triggers_replace.tags.a
}

resource "terraform_data" "z" {
  input = var.v
  lifecycle {
    ignore_changes = [input.a, input.l[1]]
  }
}

resource "terraform_data" "w" {
  triggers_replace = terraform_data.z.output.a
}
