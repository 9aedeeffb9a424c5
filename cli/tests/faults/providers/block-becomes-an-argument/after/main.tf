terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "3.1.2" }
  }
}

resource "helm_release" "shop" {
  name  = "shop"
  chart = "./chart"

  set {
    name  = "replicas"
    value = "2"
  }
}
