variable "domains" {
  type = list(string)
}

resource "terraform_data" "zone" {
  count            = length(var.domains)
  triggers_replace = var.domains[count.index]
}
