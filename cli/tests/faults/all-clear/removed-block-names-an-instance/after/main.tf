resource "terraform_data" "v" {
  for_each = toset(["b"])
}
removed {
  from = terraform_data.v["a"]
  lifecycle {
    destroy = false
  }
}
