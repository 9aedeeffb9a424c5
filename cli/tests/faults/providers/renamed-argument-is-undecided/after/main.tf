terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "4.74.0" }
  }
}

resource "azurerm_servicebus_queue" "jobs" {
  name                 = "jobs"
  namespace_id         = "/subscriptions/0/namespaces/shop"
  partitioning_enabled = true
}
