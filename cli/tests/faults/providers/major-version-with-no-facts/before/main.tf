terraform {
  required_providers {
    acme = { source = "corp/acme", version = "~> 1.4" }
  }
}

resource "acme_zone" "main" {}
