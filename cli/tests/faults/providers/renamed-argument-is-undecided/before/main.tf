terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "3.62.1" }
  }
}

resource "azurerm_servicebus_queue" "jobs" {
  name                = "jobs"
  namespace_id        = "/subscriptions/0/namespaces/shop"
  enable_partitioning = true
}
