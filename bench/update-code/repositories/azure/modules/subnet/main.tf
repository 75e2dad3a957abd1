variable "name" {
  type = string
}

variable "network" {
  type = object({ name = string, resource_group_name = string, location = string })
}

variable "prefix" {
  type = string
}

variable "service_endpoints" {
  type    = list(string)
  default = []
}

variable "rules" {
  type = map(object({
    priority = number
    port     = string
    source   = optional(string, "*")
    access   = optional(string, "Allow")
  }))
}

resource "azurerm_subnet" "this" {
  name                 = "snet-${var.name}"
  resource_group_name  = var.network.resource_group_name
  virtual_network_name = var.network.name
  address_prefixes     = [var.prefix]
  service_endpoints    = var.service_endpoints
}

resource "azurerm_network_security_group" "this" {
  name                = "nsg-${var.name}"
  resource_group_name = var.network.resource_group_name
  location            = var.network.location
}

resource "azurerm_network_security_rule" "this" {
  for_each = var.rules

  name                        = each.key
  resource_group_name         = var.network.resource_group_name
  network_security_group_name = azurerm_network_security_group.this.name
  priority                    = each.value.priority
  direction                   = "Inbound"
  access                      = each.value.access
  protocol                    = "Tcp"
  source_port_range           = "*"
  destination_port_range      = each.value.port
  source_address_prefix       = each.value.source
  destination_address_prefix  = "*"
}

output "id" {
  value = azurerm_subnet.this.id
}
