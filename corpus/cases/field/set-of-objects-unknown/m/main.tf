variable "r" {
  type = set(object({ name = string, id = string }))
}

resource "terraform_data" "all" {
  triggers_replace = length(var.r) > 0
}

resource "terraform_data" "has" {
  triggers_replace = contains([for r in var.r : r.name], "n1")
}

resource "terraform_data" "one" {
  triggers_replace = [for r in var.r : r.id if r.name == "n1"]
}
