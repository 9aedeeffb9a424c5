terraform {
  required_version = "~> 1.5.0"
}

variable "hosts" {
  default = ["a"]
}

locals {
  first = length(var.hosts) > 0 ? { name = var.hosts[0] } : null
}

resource "terraform_data" "alarm" {
  input = local.first == null || local.first.name == "a"
}
