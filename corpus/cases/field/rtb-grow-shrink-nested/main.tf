variable "m" {
  default = { a = "1", b = "1" }
}

resource "terraform_data" "src" {
  for_each = var.m
  input    = { v = each.value, w = "k" }
}

resource "terraform_data" "all" {
  lifecycle {
    replace_triggered_by = [terraform_data.src]
  }
}

resource "terraform_data" "v" {
  for_each = var.m
  lifecycle {
    replace_triggered_by = [terraform_data.src[each.key].input.v]
  }
}

resource "terraform_data" "w" {
  for_each = var.m
  lifecycle {
    replace_triggered_by = [terraform_data.src[each.key].input["w"]]
  }
}
