locals {
  pools = {
    batch = { types = ["c5.large", "c6i.large"] }
    web   = { types = ["m5.large", "m6i.large"] }
  }
}

resource "terraform_data" "pool" {
  for_each         = jsondecode(jsonencode(local.pools))
  triggers_replace = each.value.types
}
