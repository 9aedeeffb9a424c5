terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 3.0" }
  }
}

resource "azurerm_public_ip" "out" {
  name                = "out"
  resource_group_name = "web"
  location            = "westeurope"
  allocation_method   = "Static"
}
