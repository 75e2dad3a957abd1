provider "azurerm" {
  features {}
  resource_provider_registrations = "none"
}

locals {
  suffix = "shop-${var.environment}"
  tags   = { environment = var.environment, owner = "platform" }

  log_days = { prod = 90, staging = 30 }
}

resource "azurerm_resource_group" "main" {
  name     = "rg-${local.suffix}"
  location = "centralus"
  tags     = local.tags
}

resource "azurerm_log_analytics_workspace" "main" {
  name                = "log-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  sku                 = "PerGB2018"
  retention_in_days   = local.log_days[var.environment]
  tags                = local.tags
}

resource "azurerm_service_plan" "web" {
  name                = "plan-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Linux"
  sku_name            = var.plan_sku
  tags                = local.tags
}

resource "azurerm_managed_disk" "this" {
  for_each = var.disks

  name                 = "disk-${local.suffix}-${each.key}"
  resource_group_name  = azurerm_resource_group.main.name
  location             = azurerm_resource_group.main.location
  create_option        = "Empty"
  disk_size_gb         = each.value.size
  storage_account_type = each.value.sku
  tags                 = local.tags
}

resource "azurerm_user_assigned_identity" "web" {
  name                = "id-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = merge(local.tags, { purpose = "web" })
}

resource "azurerm_monitor_action_group" "oncall" {
  name                = "ag-${local.suffix}"
  resource_group_name = azurerm_resource_group.main.name
  short_name          = "oncall"

  email_receiver {
    name          = "platform"
    email_address = "platform@example.com"
  }
}
