import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { embeddedJson, isObject } from '../../../../domain/json.js';
import type { Safeguard, Wrapper } from '../../../../domain/risk/effect.js';
import { AZURE_EXPOSURES } from './exposures.js';
import { judgeGrants } from './grants.js';
import { AZURE_ALLOW_LISTS, judgeFirewallRanges, judgeRoutes, judgeSecurityRules } from './network.js';
import { AZURE_PROTECTIONS } from './protections.js';

const SAFEGUARDS: Safeguard[] = [
  [/^azurerm_(?:subnet_network|network_interface)_security_group_association$/, 'exposure', 'the link to the NSG'],
  [/^azurerm_\w+_network_(?:rules|rule_set|acl)$/, 'exposure', 'the set of network rules'],
  [/^azurerm_management_lock$|^microsoft\.authorization\/locks$/, 'weakens', 'the lock'],
  [/immutability_?polic(?:y|ies)$/, 'weakens', 'the immutability policy'],
  [/diagnostic_?settings?$/, 'weakens', 'the diagnostic setting'],
  [/auditing_?(?:policy|settings)$/, 'weakens', 'the auditing policy'],
  [
    /_customer_managed_key$|transparent_?data_?encryption$|\/encryptionprotector$/,
    'weakens',
    'the encryption configuration',
  ],
  [
    /^azurerm_(?:backup_(?:protected|policy)|data_protection_backup_(?:instance|policy))_|\/(?:protecteditems|backuppolicies|backupinstances)$/,
    'weakens',
    'the backup',
  ],
  [
    /security_?alert_?polic(?:y|ies)$|^azurerm_security_center_(?:subscription_pricing|storage_defender)$/,
    'weakens',
    'the security monitoring',
  ],
  [
    /^azurerm_cdn_frontdoor_security_policy$|cdn\/profiles\/securitypolicies$/,
    'weakens',
    'the link to the web firewall',
  ],
  [/^azurerm_\w*policy_assignment$|^microsoft\.authorization\/policyassignments$/, 'weakens', 'the policy assignment'],
  [/^azurerm_subnet_route_table_association$/, 'weakens', 'the link to the route table'],
];

/** An azapi resource is judged as the ARM resource that its body describes. */
const AZAPI: Wrapper = {
  types: /^azapi_/,
  unwrap({ type, name = null, identity = null, body: written }) {
    if (typeof type !== 'string') return undefined;
    const body = embeddedJson(written) ?? written;
    return { type: type.replace(/@.*/, ''), values: { name, identity, ...(isObject(body) && body) } };
  },
  attributeFor: (key) => (key === 'identity' ? key : 'body'),
};

/** They match azurerm's types and ARM's. */
export const AZURE_DATA_TYPES = [
  /^azurerm_(?:storage_(?:account|container|share|table|queue|blob)|managed_disk|snapshot|container_registry)$/,
  /^azurerm_(?:(?:mssql|postgresql|mysql|mariadb)_(?:\w+_)?(?:server|database|instance)|cosmosdb_\w+|redis_cache)$/,
  /^azurerm_(?:key_vault(?:_(?:key|secret|certificate))?|log_analytics_workspace|recovery_services_vault)$/,
  /^azurerm_(?:(?:linux_|windows_)?virtual_machine|kubernetes_cluster|(?:servicebus|eventhub)_namespace)$/,
  /^microsoft\.(?:storage\/storageaccounts|compute\/(?:disks|snapshots|virtualmachines)|sql\/(?:servers(?:\/databases)?|managedinstances)|dbfor\w+\/\w*servers|documentdb\/\w+|cache\/redis\w*|keyvault\/\w+|containerregistry\/registries|containerservice\/managedclusters|operationalinsights\/workspaces|recoveryservices\/vaults|dataprotection\/backupvaults|(?:servicebus|eventhub)\/namespaces|netapp\/.+|search\/searchservices|kusto\/clusters|synapse\/workspaces)$/i,
];

export const AZURE_RISK: ProviderRules = {
  exposureSettings: AZURE_EXPOSURES,
  protectionSettings: AZURE_PROTECTIONS,
  allowLists: AZURE_ALLOW_LISTS,
  safeguards: SAFEGUARDS,
  judges: [judgeSecurityRules, judgeFirewallRanges, judgeRoutes, judgeGrants],
  wrappers: [AZAPI],
  parameterTypes: [/(?:sql\w*_configuration|mariadb_configuration|\/configurations)$/],
  // Most of Azure's services start with a public endpoint, which is worth reporting only for these.
  strictTypes: [/sql|mariadb|cosmosdb|documentdb|redis|microsoft\.(?:cache|app|containerinstance)\//],
  unjudgedAttributes: ['app_settings', 'defaultSecurityRules'],
  blockLabels: ['category', 'categoryGroup'],

  identityTypes: [
    /^(?:azuread_|microsoft\.(?:authorization\/role|managedidentity\/))/i,
    /_(?:assigned_identity|federated_identity_credential)$/,
  ],
  identityAttributes: [/^(?:azuread_administrator|\w*rbac_authorization\w*)$/],
  identityCollections: [/^(?:properties\.)?(?:role_?assignments?|access_?polic(?:y|ies))$/i],
  labelPaths: [/^properties\.(?:.+\.)?description$/],
  accessTypes: [
    /\/(?:securityRules|firewallRules|routes|accessPolicies|ruleCollectionGroups|role(?:Assignments|Definitions))$/i,
  ],
  accessPaths: [
    /^properties\.(?:.+\.)?(?:securityRules|routes|ipRules|virtualNetworkRules|accessPolicies|ipSecurityRestrictions|ruleCollections|permissions)(?:$|[.[])/i,
  ],

  dataTypes: AZURE_DATA_TYPES,
};
