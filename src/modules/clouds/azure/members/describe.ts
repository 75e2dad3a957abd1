import { isIPv4 } from 'node:net';
import type { Json } from '../../../../domain/json.js';
import type { LiveMember } from '../../../../domain/members/member.js';
import { listSome } from '../../../../domain/text.js';
import { POWERFUL_ROLES } from '../identity/roles.js';
import type { MemberAttribute } from '../inventory/child-table.js';
import { keyOf, nameOf, parentsOf, typeOf } from '../resource-id.js';
import type { MemberKind } from './kinds.js';
import { permissionsOf, textIn, textsIn } from './values.js';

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

function findController(attribute: MemberAttribute, name: string): string | undefined {
  return CONTROLLERS.find(([attributes, pattern]) => attributes.includes(attribute) && pattern.test(name))?.[2];
}

type Description = Pick<LiveMember, 'label' | 'reach'>;

const EVERY_ADDRESS = 2 ** 32;
const EVERY_PORT = 2 ** 16;
/** A wildcard counts for more than any list of single permissions. */
const EVERY_PERMISSION = 100;

const sum = (counts: (number | undefined)[]): number | undefined =>
  counts.length && !counts.includes(undefined) ? (counts as number[]).reduce((a, b) => a + b) : undefined;

/** Counts the addresses in a prefix. The count is undefined for a service tag, whose size only Azure knows. */
function addressesIn(prefix: string): number | undefined {
  if (/^(?:\*|internet|any|::\/0)$/i.test(prefix)) return EVERY_ADDRESS;
  const [address = '', length = '32'] = prefix.split('/');
  return isIPv4(address) ? 2 ** (32 - Number(length)) : undefined;
}

function portsIn(range: string): number | undefined {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
  return range === '*' ? EVERY_PORT : first === undefined ? undefined : Number(last) - Number(first) + 1;
}

const numberOf = (address: string): number => address.split('.').reduce((total, part) => total * 256 + Number(part), 0);

function securityRule(rule: Json, name: string): Description {
  const isInbound = textIn(rule, 'direction').toLowerCase() !== 'outbound';
  const side = isInbound ? 'source' : 'destination';
  const prefixes = textsIn(rule, `${side}AddressPrefix`, `${side}AddressPrefixes`);
  const groups = textsIn(rule, `${side}ApplicationSecurityGroups`, `${side}ApplicationSecurityGroupIds`).map(nameOf);
  const ports = textsIn(rule, 'destinationPortRange', 'destinationPortRanges');
  const access = textIn(rule, 'access').toLowerCase();
  const protocol = textIn(rule, 'protocol').toLowerCase();
  const peers = `${isInbound ? 'from' : 'to'} ${listSome([...prefixes, ...groups])}`;
  const words = [access, protocol === '*' ? 'any protocol' : protocol, listSome(ports), peers].filter(Boolean);
  const addresses = sum(prefixes.map(addressesIn));
  const portCount = sum(ports.map(portsIn));
  const reach = access === 'allow' && addresses && portCount ? addresses * portCount : undefined;
  return { label: `${name} (${words.join(' ')})`, reach };
}

function route(value: Json, name: string): Description {
  const prefixes = textsIn(value, 'addressPrefix', 'destinations');
  const hop = textIn(value, 'nextHopIpAddress', 'nextHopInIpAddress') || nameOf(textIn(value, 'nextHop'));
  const label = `${name} (${listSome(prefixes)} to ${hop || textIn(value, 'nextHopType')})`;
  return { label, reach: sum(prefixes.map(addressesIn)) };
}

function firewallRule(rule: Json, name: string): Description {
  const first = textIn(rule, 'startIpAddress', 'startIp');
  const last = textIn(rule, 'endIpAddress', 'endIp');
  // This range stands for every address of Azure, in any tenant.
  if (first === '0.0.0.0' && last === first) return { label: `${name} (all of Azure)`, reach: EVERY_ADDRESS / 2 };
  const reach = isIPv4(first) && isIPv4(last) ? numberOf(last) - numberOf(first) + 1 : undefined;
  return { label: `${name} (${first === last ? first : `${first} to ${last}`})`, reach };
}

function accessPolicy(policy: Json): Description {
  const application = textIn(policy, 'applicationId');
  return {
    label: `for ${textIn(policy, 'objectId')}${application && ` through the application ${application}`}`,
    reach: sum(permissionsOf(policy).map((permission) => (permission.endsWith(' all') ? EVERY_PERMISSION : 1))),
  };
}

export const roleIdOf = (assignment: Json): string => nameOf(keyOf(textIn(assignment, 'roleDefinitionId')));

export function describeAssignment(assignment: Json, roleName?: string): Description {
  const id = roleIdOf(assignment);
  const powerful = POWERFUL_ROLES.get(id);
  const role = (powerful ?? roleName ?? textIn(assignment, 'roleDefinitionName')) || `role ${id}`;
  const reach = powerful === 'Owner' ? 3 : powerful ? 2 : 1;
  return { label: `${role} for ${textIn(assignment, 'principalId')}`, reach };
}

const subnetName = (id: string): string => [...parentsOf(id).map(nameOf), nameOf(id)].join('/');

const DESCRIBE: Record<MemberAttribute, (value: Json, name: string) => Description> = {
  security_rule: securityRule,
  route,
  subnet: (subnet, name) => ({ label: `${name} (${listSome(textsIn(subnet, 'addressPrefix', 'addressPrefixes'))})` }),
  peering: (peering, name) => ({
    label: `${name} (with ${nameOf(textIn(peering, 'remoteVirtualNetwork', 'remoteVirtualNetworkId'))})`,
  }),
  firewall_rule: firewallRule,
  virtual_network_rule: (rule, name) => ({
    label: `${name} (from ${subnetName(textIn(rule, 'virtualNetworkSubnetId', 'subnetId'))})`,
  }),
  outbound_firewall_rule: (_rule, name) => ({ label: `to ${name}` }),
  access_policy: accessPolicy,
  role_assignment: (assignment) => describeAssignment(assignment),
  sql_role_assignment: (assignment) => describeAssignment(assignment),
};

/** `value` is a block or a resource of azurerm, or a flattened resource of ARM. */
export function describeMember(id: string, { member }: MemberKind, value: Json): LiveMember & { id: string } {
  const name = nameOf(id);
  return {
    key: keyOf(id),
    id,
    value,
    ...DESCRIBE[member](value, name),
    byController: findController(member, name),
    target: { id, type: typeOf(id), name },
  };
}
