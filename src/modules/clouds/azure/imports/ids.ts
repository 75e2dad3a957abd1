import { isUnder, keyOf, typeOf } from '../resource-id.js';

/** Each record type, as an id has it. A private zone has no CAA or NS records. */
const RECORDS = ['A', 'AAAA', 'CNAME', 'MX', 'PTR', 'SRV', 'TXT'];

const records = (zone: string, prefix: string, kinds: string[]): Record<string, string> =>
  Object.fromEntries(kinds.map((kind) => [`${zone}/${kind}`, `${prefix}_${kind.toLowerCase()}_record`]));

/**
 * ARM types, in the letter case that azurerm's id parsers want, and their azurerm types. Where there are several, each
 * refuses to import a resource of another's kind, so they can be tried in turn.
 */
const TYPES: Record<string, string | string[]> = {
  'App/containerApps': 'container_app',
  'App/managedEnvironments': 'container_app_environment',
  'AppConfiguration/configurationStores': 'app_configuration',
  'Authorization/locks': 'management_lock',
  'Authorization/roleAssignments': 'role_assignment',
  'Automation/automationAccounts': 'automation_account',
  'Cache/redis': 'redis_cache',
  'Cache/redis/firewallRules': 'redis_firewall_rule',
  'CognitiveServices/accounts': 'cognitive_account',
  'Compute/availabilitySets': 'availability_set',
  'Compute/disks': 'managed_disk',
  'Compute/snapshots': 'snapshot',
  'Compute/virtualMachines': ['linux_virtual_machine', 'windows_virtual_machine'],
  'Compute/virtualMachines/extensions': 'virtual_machine_extension',
  'Compute/virtualMachineScaleSets': ['linux_virtual_machine_scale_set', 'windows_virtual_machine_scale_set'],
  'ContainerInstance/containerGroups': 'container_group',
  'ContainerRegistry/registries': 'container_registry',
  'ContainerService/managedClusters': 'kubernetes_cluster',
  'ContainerService/managedClusters/agentPools': 'kubernetes_cluster_node_pool',
  'DataFactory/factories': 'data_factory',
  'DBforMariaDB/servers/firewallRules': 'mariadb_firewall_rule',
  'DBforMariaDB/servers/virtualNetworkRules': 'mariadb_virtual_network_rule',
  'DBforMySQL/flexibleServers': 'mysql_flexible_server',
  'DBforMySQL/flexibleServers/databases': 'mysql_flexible_database',
  'DBforMySQL/flexibleServers/firewallRules': 'mysql_flexible_server_firewall_rule',
  'DBforMySQL/servers/firewallRules': 'mysql_firewall_rule',
  'DBforMySQL/servers/virtualNetworkRules': 'mysql_virtual_network_rule',
  'DBforPostgreSQL/flexibleServers': 'postgresql_flexible_server',
  'DBforPostgreSQL/flexibleServers/databases': 'postgresql_flexible_server_database',
  'DBforPostgreSQL/flexibleServers/firewallRules': 'postgresql_flexible_server_firewall_rule',
  'DBforPostgreSQL/serverGroupsv2/firewallRules': 'cosmosdb_postgresql_firewall_rule',
  'DBforPostgreSQL/servers/firewallRules': 'postgresql_firewall_rule',
  'DBforPostgreSQL/servers/virtualNetworkRules': 'postgresql_virtual_network_rule',
  'DocumentDB/databaseAccounts': 'cosmosdb_account',
  'DocumentDB/databaseAccounts/sqlDatabases': 'cosmosdb_sql_database',
  'DocumentDB/databaseAccounts/sqlRoleAssignments': 'cosmosdb_sql_role_assignment',
  'DocumentDB/mongoClusters/firewallRules': 'mongo_cluster_firewall_rule',
  'EventGrid/topics': 'eventgrid_topic',
  'EventHub/namespaces': 'eventhub_namespace',
  'EventHub/namespaces/eventhubs': 'eventhub',
  'Insights/actionGroups': 'monitor_action_group',
  'Insights/components': 'application_insights',
  'Insights/diagnosticSettings': 'monitor_diagnostic_setting',
  'Insights/metricAlerts': 'monitor_metric_alert',
  'KeyVault/vaults': 'key_vault',
  // An access policy and a hub's route have ids only in azurerm.
  'KeyVault/vaults/objectId': 'key_vault_access_policy',
  'KeyVault/vaults/objectId/applicationId': 'key_vault_access_policy',
  'Logic/workflows': 'logic_app_workflow',
  'ManagedIdentity/userAssignedIdentities': 'user_assigned_identity',
  'Network/applicationGateways': 'application_gateway',
  'Network/applicationSecurityGroups': 'application_security_group',
  'Network/azureFirewalls': 'firewall',
  'Network/bastionHosts': 'bastion_host',
  'Network/dnsZones': 'dns_zone',
  ...records('Network/dnsZones', 'dns', [...RECORDS, 'CAA', 'NS']),
  'Network/loadBalancers': 'lb',
  'Network/natGateways': 'nat_gateway',
  'Network/networkInterfaces': 'network_interface',
  'Network/networkSecurityGroups': 'network_security_group',
  'Network/networkSecurityGroups/securityRules': 'network_security_rule',
  'Network/privateDnsZones': 'private_dns_zone',
  ...records('Network/privateDnsZones', 'private_dns', RECORDS),
  'Network/privateDnsZones/virtualNetworkLinks': 'private_dns_zone_virtual_network_link',
  'Network/privateEndpoints': 'private_endpoint',
  'Network/publicIPAddresses': 'public_ip',
  'Network/publicIPPrefixes': 'public_ip_prefix',
  'Network/routeTables': 'route_table',
  'Network/routeTables/routes': 'route',
  'Network/virtualHubs/hubRouteTables/routes': 'virtual_hub_route_table_route',
  'Network/virtualNetworkGateways': 'virtual_network_gateway',
  'Network/virtualNetworks': 'virtual_network',
  'Network/virtualNetworks/subnets': 'subnet',
  'Network/virtualNetworks/virtualNetworkPeerings': 'virtual_network_peering',
  'OperationalInsights/workspaces': 'log_analytics_workspace',
  'RecoveryServices/vaults': 'recovery_services_vault',
  'Resources/resourceGroups': 'resource_group',
  'Search/searchServices': 'search_service',
  'ServiceBus/namespaces': 'servicebus_namespace',
  'ServiceBus/namespaces/queues': 'servicebus_queue',
  'ServiceBus/namespaces/topics': 'servicebus_topic',
  'Sql/servers': 'mssql_server',
  'Sql/servers/databases': 'mssql_database',
  'Sql/servers/firewallRules': 'mssql_firewall_rule',
  'Sql/servers/outboundFirewallRules': 'mssql_outbound_firewall_rule',
  'Sql/servers/virtualNetworkRules': 'mssql_virtual_network_rule',
  'Storage/storageAccounts': 'storage_account',
  'Storage/storageAccounts/blobServices/containers': 'storage_container',
  'Storage/storageAccounts/fileServices/shares': 'storage_share',
  'Synapse/workspaces/firewallRules': 'synapse_firewall_rule',
  'Web/serverFarms': 'service_plan',
};

export interface ArmType {
  armType: string;
  types: string[];
}

/** By ARM type in lower case. */
const ARM_TYPES = new Map(
  Object.entries(TYPES).map(([name, types]): [string, ArmType] => [
    `microsoft.${name.toLowerCase()}`,
    { armType: `Microsoft.${name}`, types: [types].flat().map((type) => `azurerm_${type}`) },
  ]),
);

export function azurermTypesOf(id: string): string[] {
  return ARM_TYPES.get(typeOf(keyOf(id)).toLowerCase())?.types ?? [];
}

/** ARM gives the fixed words of an id in any letter case, and azurerm accepts only its own. */
function withFixedWords(id: string): string {
  const [, scope, rest = ''] = /^(.+)\/providers\/(.+)$/is.exec(id) ?? [];
  if (scope === undefined)
    return id.replace(/^\/subscriptions\//i, '/subscriptions/').replace(/\/resourcegroups\//i, '/resourceGroups/');
  const [namespace, ...kinds] = (ARM_TYPES.get(typeOf(id).toLowerCase())?.armType ?? typeOf(id)).split('/');
  const names = rest.split('/').filter((_, index) => index > 0 && index % 2 === 0);
  return [withFixedWords(scope), 'providers', namespace, ...kinds.flatMap((kind, at) => [kind, names[at]])].join('/');
}

/** azurerm takes a resource's group and parent from its id, so their names are spelt as the state has them. */
function withKnownNames(id: string, knownIds: string[]): string {
  const [nearest = ''] = knownIds.filter((known) => isUnder(id, known)).sort((a, b) => b.length - a.length);
  return nearest + id.slice(nearest.length);
}

export function armImportId(id: string, knownIds: string[]): string {
  const exact = withFixedWords(withKnownNames(id.replace(/\/+$/, ''), knownIds));
  return exact.replace(/\/providers\/Microsoft\.Insights\/diagnosticSettings\/(?=[^/]+$)/, '|');
}
