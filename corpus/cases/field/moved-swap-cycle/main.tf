resource "terraform_data" "a" {
  for_each         = toset(["x", "y"])
  triggers_replace = each.key
}
