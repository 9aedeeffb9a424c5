variable "zones" {
  default = ["a", "b"]
}

resource "terraform_data" "web" {
  count            = 3
  input            = "web-${count.index}"
  triggers_replace = element(var.zones, count.index)
}
