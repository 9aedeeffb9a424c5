variable "on" {
  default = false
}

resource "random_password" "p" {
  length = 8
}

locals {
  users = { a = random_password.p.result }
}

resource "terraform_data" "ok" {
  for_each         = local.users
  triggers_replace = each.value
}
