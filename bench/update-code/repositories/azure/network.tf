resource "azurerm_virtual_network" "main" {
  name                = "vnet-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = [var.address_space]
  tags                = local.tags
}

module "web" {
  source = "./modules/subnet"

  name    = "web"
  network = azurerm_virtual_network.main
  prefix  = cidrsubnet(var.address_space, 8, 1)

  rules = {
    https = { priority = 100, port = "443" }
  }
}

module "data" {
  source = "./modules/subnet"

  name    = "data"
  network = azurerm_virtual_network.main
  prefix  = cidrsubnet(var.address_space, 8, 2)

  rules = {
    postgres = { priority = 100, port = "5432", source = "VirtualNetwork" }
    redis    = { priority = 110, port = "6380", source = "VirtualNetwork" }
  }
}

resource "azurerm_network_security_group" "admin" {
  name                = "nsg-${local.suffix}-admin"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  security_rule {
    name                       = "ssh"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_port_range          = "*"
    destination_port_range     = "22"
    source_address_prefixes    = var.office_ranges
    destination_address_prefix = "*"
  }
}

resource "azurerm_network_security_group" "build" {
  name                = "nsg-${local.suffix}-build"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  security_rule {
    name                       = "agents"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_port_range          = "*"
    destination_port_range     = "8080"
    source_address_prefix      = "VirtualNetwork"
    destination_address_prefix = "*"
  }
}

resource "azurerm_route_table" "egress" {
  name                = "rt-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  route {
    name                   = "default"
    address_prefix         = "0.0.0.0/0"
    next_hop_type          = "VirtualAppliance"
    next_hop_in_ip_address = cidrhost(var.address_space, 4)
  }
}

resource "azurerm_public_ip" "jump" {
  name                = "pip-${local.suffix}-jump"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  allocation_method   = "Static"
}

resource "azurerm_network_interface" "jump" {
  name                = "nic-${local.suffix}-jump"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  ip_configuration {
    name                          = "primary"
    subnet_id                     = module.web.id
    private_ip_address_allocation = "Dynamic"
  }
}

resource "azurerm_private_dns_zone" "internal" {
  name                = "${var.environment}.internal"
  resource_group_name = azurerm_resource_group.main.name
}

resource "azurerm_private_dns_a_record" "this" {
  for_each = { db = "10.20.0.4", cache = "10.20.0.5", legacy = "10.20.0.6" }

  name                = each.key
  zone_name           = azurerm_private_dns_zone.internal.name
  resource_group_name = azurerm_resource_group.main.name
  ttl                 = 300
  records             = [each.value]
}
