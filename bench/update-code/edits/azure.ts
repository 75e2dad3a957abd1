import { objectOr } from '../../../sandbox/azure/store.js';
import type { Json, JsonObject } from '../../../src/domain/json.js';
import type { Subscription } from '../account.js';
import { edit, STAGING, type HandEdit, type Scenario } from '../scenario.js';

type AzureEdit = HandEdit<Subscription>;

function inPortal(
  name: string,
  address: string,
  mutate: (resource: JsonObject, azure: Subscription) => void,
): AzureEdit {
  return edit<Subscription>(name, address, (azure) =>
    azure.edit(address, (resource) => {
      mutate(resource, azure);
    }),
  );
}

function setting(name: string, address: string, properties: JsonObject): AzureEdit {
  return inPortal(name, address, (resource) => Object.assign(objectOr(resource.properties), properties));
}

function tagging(name: string, address: string, tags: JsonObject): AzureEdit {
  return inPortal(name, address, (resource) => (resource.tags = { ...objectOr(resource.tags), ...tags }));
}

const deleting = (name: string, address: string): AzureEdit =>
  edit<Subscription>(name, address, (azure) => azure.delete(address));

const listIn = (resource: JsonObject, name: string): Json[] => objectOr(resource.properties)[name] as Json[];
const firstIn = (resource: JsonObject, name: string): JsonObject =>
  objectOr(objectOr(listIn(resource, name)[0]).properties);

export const azure: Scenario = {
  name: 'azure',
  group: 'azurerm',
  cloud: 'azure',
  settings: { engine: 'terraform', directory: '.', varFiles: ['env/prod.tfvars'] },
  twin: STAGING,
  edits: [
    tagging('tag the resource group', 'azurerm_resource_group.main', { 'cost-centre': '4711' }),
    tagging('change a shared tag on one resource', 'azurerm_user_assigned_identity.web', { owner: 'web-team' }),
    setting('change a retention that is looked up by environment', 'azurerm_log_analytics_workspace.main', {
      retentionInDays: 180,
    }),
    inPortal('scale a plan up, against a shared default', 'azurerm_service_plan.web', (plan) => {
      plan.sku = { ...objectOr(plan.sku), name: 'P1v3' };
    }),
    setting('grow a disk in tfvars', 'azurerm_managed_disk.this["data"]', { diskSizeGB: 256 }),
    inPortal("change a disk's type, an optional field", 'azurerm_managed_disk.this["index"]', (disk) => {
      disk.sku = { name: 'Premium_LRS' };
    }),
    inPortal('add a receiver to an action group', 'azurerm_monitor_action_group.oncall', (group) =>
      listIn(group, 'emailReceivers').push({
        name: 'dba',
        emailAddress: 'dba@example.com',
        useCommonAlertSchema: true,
      }),
    ),
    setting('add an address range beside a variable', 'azurerm_virtual_network.main', {
      addressSpace: { addressPrefixes: ['10.10.0.0/16', '10.30.0.0/20'] },
    }),
    setting('add a service endpoint, an input that is not set', 'module.data.azurerm_subnet.this', {
      serviceEndpoints: [{ service: 'Microsoft.Storage' }],
    }),
    setting('turn on network policies, which the module has no input for', 'module.web.azurerm_subnet.this', {
      privateEndpointNetworkPolicies: 'Enabled',
    }),
    setting("narrow a rule's source, an optional field", 'module.web.azurerm_network_security_rule.this["https"]', {
      sourceAddressPrefix: 'AzureFrontDoor.Backend',
    }),
    setting("move a module's rule to another port", 'module.data.azurerm_network_security_rule.this["postgres"]', {
      destinationPortRange: '6432',
    }),
    deleting("delete one of a module's rules", 'module.data.azurerm_network_security_rule.this["redis"]'),
    inPortal('add an address to a rule, a list in tfvars', 'azurerm_network_security_group.admin', (group) =>
      (firstIn(group, 'securityRules').sourceAddressPrefixes as Json[]).push('198.51.100.7/32'),
    ),
    inPortal('open a port beside a written rule', 'azurerm_network_security_group.build', (group) =>
      listIn(group, 'securityRules').push({
        name: 'rdp',
        properties: {
          priority: 110,
          direction: 'Inbound',
          access: 'Allow',
          protocol: 'Tcp',
          sourcePortRange: '*',
          destinationPortRange: '3389',
          sourceAddressPrefix: '198.51.100.7',
          destinationAddressPrefix: '*',
        },
      }),
    ),
    inPortal('fail a route over, from an address that is worked out', 'azurerm_route_table.egress', (table) => {
      firstIn(table, 'routes').nextHopIpAddress = '10.10.0.5';
    }),
    setting("lengthen a timeout that is the provider's default", 'azurerm_public_ip.jump', {
      idleTimeoutInMinutes: 15,
    }),
    inPortal("attach this root's public address", 'azurerm_network_interface.jump', (card, azure) => {
      firstIn(card, 'ipConfigurations').publicIPAddress = { id: azure.idOf('azurerm_public_ip.jump') };
    }),
    setting('lower the TTL of one record of three', 'azurerm_private_dns_a_record.this["db"]', { ttl: 30 }),
    setting('point a record at another address', 'azurerm_private_dns_a_record.this["cache"]', {
      aRecords: [{ ipv4Address: '10.20.0.15' }],
    }),
    deleting('delete a record', 'azurerm_private_dns_a_record.this["legacy"]'),
  ],
};
