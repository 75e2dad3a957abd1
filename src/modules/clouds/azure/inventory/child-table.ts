import { typeOf } from '../resource-id.js';

/** The name of one kind of member: its block in azurerm, or a name in that style. */
export type MemberAttribute =
  | 'security_rule'
  | 'route'
  | 'subnet'
  | 'peering'
  | 'firewall_rule'
  | 'virtual_network_rule'
  | 'outbound_firewall_rule'
  | 'access_policy'
  | 'role_assignment'
  | 'sql_role_assignment';

/** A collection under a resource that a group's resource list leaves out. */
export interface Children {
  path: string;
  apiVersion: string;
  /** The parent's block in which Terraform can manage these children, instead of as separate resources. */
  inline?: string;
  rarelyInline?: true;
  /** Set if a child that no code declares counts as drift. */
  member?: MemberAttribute;
  holdsData?: true;
  /** Members that Azure makes itself. */
  builtIn?: RegExp;
}

export const NETWORK_API = '2023-09-01';
export const ROLE_ASSIGNMENTS: Children = {
  path: 'providers/Microsoft.Authorization/roleAssignments',
  apiVersion: '2022-04-01',
};
export const LOCKS: Children = { path: 'providers/Microsoft.Authorization/locks', apiVersion: '2016-09-01' };

const APEX_RECORDS = /\/(?:soa|ns)\/@$/i;
const data = (path: string, apiVersion: string, builtIn?: RegExp): Children => ({
  path,
  apiVersion,
  holdsData: true,
  builtIn,
});

const firewallRules = (apiVersion: string): Children => ({
  path: 'firewallRules',
  apiVersion,
  member: 'firewall_rule',
});
const networkRules = (apiVersion: string): Children[] => [
  firewallRules(apiVersion),
  { path: 'virtualNetworkRules', apiVersion, member: 'virtual_network_rule' },
];

/** These types have other children too, which the table lacks. */
const PARTLY_KNOWN = new Map<string, Children[]>(
  Object.entries({
    'microsoft.dbforpostgresql/servers': networkRules('2017-12-01'),
    'microsoft.dbforpostgresql/servergroupsv2': [firewallRules('2022-11-08')],
    'microsoft.dbformysql/servers': networkRules('2017-12-01'),
    'microsoft.dbformariadb/servers': networkRules('2018-06-01'),
    'microsoft.documentdb/mongoclusters': [firewallRules('2025-09-01')],
    'microsoft.cache/redis': [firewallRules('2024-03-01')],
    'microsoft.synapse/workspaces': [firewallRules('2021-06-01')],
  }),
);

const CHILDREN = new Map<string, Children[]>(
  Object.entries({
    'microsoft.network/virtualnetworks': [
      { path: 'subnets', apiVersion: NETWORK_API, inline: 'subnet', rarelyInline: true, member: 'subnet' },
      { path: 'virtualNetworkPeerings', apiVersion: NETWORK_API, member: 'peering' },
    ],
    'microsoft.network/networksecuritygroups': [
      { path: 'securityRules', apiVersion: NETWORK_API, inline: 'security_rule', member: 'security_rule' },
    ],
    'microsoft.network/routetables': [{ path: 'routes', apiVersion: NETWORK_API, inline: 'route', member: 'route' }],
    'microsoft.network/dnszones': [{ path: 'recordsets', apiVersion: '2018-05-01', builtIn: APEX_RECORDS }],
    'microsoft.network/privatednszones': [{ path: 'ALL', apiVersion: '2020-06-01', builtIn: APEX_RECORDS }],
    'microsoft.storage/storageaccounts': [
      data('blobServices/default/containers', '2023-01-01'),
      data('fileServices/default/shares', '2023-01-01'),
    ],
    'microsoft.keyvault/vaults': [data('secrets', '2023-07-01'), data('keys', '2023-07-01')],
    'microsoft.dbforpostgresql/flexibleservers': [
      data('databases', '2022-12-01', /\/(?:postgres|azure_sys|azure_maintenance)$/i),
      firewallRules('2022-12-01'),
    ],
    'microsoft.dbformysql/flexibleservers': [
      data('databases', '2023-12-30', /\/(?:mysql|sys|information_schema|performance_schema)$/i),
      firewallRules('2023-12-30'),
    ],
    'microsoft.sql/servers': [
      ...networkRules('2021-11-01'),
      { path: 'outboundFirewallRules', apiVersion: '2021-11-01', member: 'outbound_firewall_rule' },
    ],
    'microsoft.documentdb/databaseaccounts': [
      data('sqlDatabases', '2023-04-15'),
      { path: 'sqlRoleAssignments', apiVersion: '2023-04-15', member: 'sql_role_assignment' },
    ],
    'microsoft.servicebus/namespaces': [data('queues', '2021-11-01'), data('topics', '2021-11-01')],
    'microsoft.eventhub/namespaces': [data('eventhubs', '2021-11-01')],
  }),
);

export function childrenOf(id: string): Children[] {
  const type = typeOf(id).toLowerCase();
  return CHILDREN.get(type) ?? PARTLY_KNOWN.get(type) ?? [];
}

const LEAF_TYPES =
  /^microsoft\.(?:resources\/resourcegroups|authorization\/\w+|network\/(?:publicipaddresses|natgateways|networkinterfaces|\w+\/\w+)|compute\/(?:disks|snapshots|virtualmachines(?:\/\w+)?)|insights\/diagnosticsettings)$/i;

/** Whether every child of a resource is covered by the table or by its resource group's list. */
export function hasKnownChildren(id: string): boolean {
  return CHILDREN.has(typeOf(id).toLowerCase()) || LEAF_TYPES.test(typeOf(id));
}
