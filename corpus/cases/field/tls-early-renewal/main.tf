variable "early" {
  default = 0
}

resource "tls_private_key" "k" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "c" {
  private_key_pem       = tls_private_key.k.private_key_pem
  validity_period_hours = 10
  early_renewal_hours   = var.early
  allowed_uses          = []
}
