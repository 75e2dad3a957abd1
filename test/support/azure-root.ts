import { SUBSCRIPTION_SCOPE } from '../../sandbox/azure/identities.js';
import { azureProvider } from './roots.js';

export const groupOf = (name) => `${SUBSCRIPTION_SCOPE}/resourceGroups/rg-${name}`;
export const inGroupOf = (name, path) => `${groupOf(name)}/providers/Microsoft.${path}`;
export const nsgOf = (name) => inGroupOf(name, 'Network/networkSecurityGroups/web');

export const SSH = {
  properties: {
    priority: 200,
    direction: 'Inbound',
    access: 'Allow',
    protocol: 'Tcp',
    sourceAddressPrefix: '*',
    sourcePortRange: '*',
    destinationAddressPrefix: '*',
    destinationPortRange: '22',
  },
};

/** One root for many environments: each gives its own name and state. Its rule is in a dynamic block, which a plan's JSON leaves out. */
export const azureRoot = (providerSettings = '') => `${azureProvider(providerSettings)}
terraform {
  backend "local" {}
}
variable "name" {}
resource "azurerm_resource_group" "main" {
  name     = "rg-\${var.name}"
  location = "centralus"
}
resource "azurerm_network_security_group" "web" {
  name                = "web"
  location            = "centralus"
  resource_group_name = azurerm_resource_group.main.name
  dynamic "security_rule" {
    for_each = ["443"]
    content {
      name                       = "https"
      priority                   = 100
      direction                  = "Inbound"
      access                     = "Allow"
      protocol                   = "Tcp"
      source_address_prefix      = "10.0.0.0/8"
      source_port_range          = "*"
      destination_address_prefix = "*"
      destination_port_range     = security_rule.value
    }
  }
}
`;

export const stateOf = (stack, name) => `${stack.folder}/${name}.tfstate`;

export const pipelineFor = (stack, name) => ({
  env: { ...stack.azure.variables('pipeline'), TF_VAR_name: name },
  flags: [`-state=${stateOf(stack, name)}`],
});

export const settingsFor = (stack, name) => ({
  repo: './infra',
  backendConfig: { path: stateOf(stack, name) },
  env: { TF_VAR_name: name },
});
