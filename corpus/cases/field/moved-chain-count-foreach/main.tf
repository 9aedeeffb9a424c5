resource "terraform_data" "a" {
  count            = 2
  triggers_replace = count.index
}

resource "terraform_data" "u" {
  triggers_replace = terraform_data.a[1].id
}
