terraform {
  required_providers {
    acme = { source = "corp/acme", version = "~> 2.0" }
  }
}

resource "acme_zone" "main" {}
