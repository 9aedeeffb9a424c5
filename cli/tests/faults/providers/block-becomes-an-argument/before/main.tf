terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "2.17.0" }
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
