import type { MemberAttribute } from '../inventory/child-table.js';

// Azure's default rules and its system and propagated routes are in no list that is read, so they need no entry.

/** The members that services add to a customer's own resources, by the names that they give them. */
const CONTROLLERS: [attributes: MemberAttribute[], name: RegExp, reason: string][] = [
  [
    ['security_rule', 'route'],
    /^Microsoft\.Databricks-workspaces_UseOnly_/i,
    'Azure Databricks keeps it for a workspace in a delegated subnet',
  ],
  [
    ['security_rule', 'route'],
    /^Microsoft\.Sql-managedInstances_UseOnly_/i,
    'Azure keeps it for a SQL managed instance in a delegated subnet',
  ],
  [['security_rule', 'route'], /^Microsoft\.[\w-]+_UseOnly_/i, 'the service that a subnet is delegated to keeps it'],
  [
    ['security_rule'],
    /^(?:k8s-azure-lb_|a[\da-f]{31}-(?:.+-)?(?:TCP|UDP|SCTP)-\d+-)/i,
    'Kubernetes keeps it for a service of the type LoadBalancer',
  ],
  [
    ['security_rule'],
    /^(?:SecurityCenter|MicrosoftDefenderForCloud)-JITRule/i,
    'Defender for Cloud keeps it for just-in-time access to a machine',
  ],
  [['route'], /^aks-[a-z\d]+-\d+-(?:vmss[a-z\d]{6}|\d+)(?:____\w+)?$/i, 'AKS keeps it for the pods of a kubenet node'],
  [['peering'], /^RemoteVnetToHubPeering_/i, "Virtual WAN keeps it for the network's connection to a hub"],
  [['peering'], /^ANM_/, 'Virtual Network Manager keeps it for a connectivity configuration'],
];

export function findController(attribute: MemberAttribute, name: string): string | undefined {
  return CONTROLLERS.find(([attributes, pattern]) => attributes.includes(attribute) && pattern.test(name))?.[2];
}
