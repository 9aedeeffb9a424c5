variable "t" {
  type    = map(string)
  default = { a = "1" }
}

resource "null_resource" "x" {
  triggers = var.t
  lifecycle {
    ignore_changes = [triggers["k"]]
  }
}

resource "null_resource" "all" {
  triggers = var.t
  lifecycle {
    ignore_changes = all
  }
}

resource "terraform_data" "y" {
  triggers_replace = lookup(coalesce(null_resource.x.triggers, {}), "k", "none")
}

resource "terraform_data" "z" {
  triggers_replace = null_resource.all.triggers
}
