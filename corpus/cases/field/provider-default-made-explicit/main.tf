resource "tls_private_key" "k" {
  algorithm = "ECDSA"
}

resource "random_string" "s" {
  length = 8
}

resource "random_pet" "p" {}

resource "random_password" "w" {
  length  = 8
  special = true
}
