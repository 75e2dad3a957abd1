import type { AzureCloud } from '../../../sandbox/azure/cloud.js';
import { field, isObject, type Json, type JsonObject } from '../../../src/domain/json.js';

export interface HandEdit {
  title: string;
  /** Matches the end of the edited resource's id. No two edits of a scenario are of one resource. */
  resource: RegExp;
  make: (cloud: AzureCloud, id: string) => Promise<unknown>;
}

export interface BicepScenario {
  name: string;
  /** The folder beside this file that holds the repository. */
  folder: string;
  /** Saved with a byte order mark and CRLF, and with a comment in each JSON parameter file. */
  isFromWindows?: true;
  /** The settings of each environment. The first is the one that is edited. */
  environments: Record<string, { parameterFile?: string; resourceGroup?: string; location?: string }>;
  edits: HandEdit[];
}

type Make = HandEdit['make'];

/** A step is a key, or the name of a list's member. Objects that are missing on the way are made. */
function at(resource: JsonObject, steps: string[]): Json {
  return steps.reduce<Json>((holder, step) => {
    if (Array.isArray(holder)) return holder.find((member) => field(member, 'name') === step) ?? null;
    if (!isObject(holder)) throw new Error(`Nothing holds ${step}.`);
    return (holder[step] ??= {});
  }, resource);
}

const change =
  (path: string, mutate: (value: JsonObject & Json[]) => unknown): Make =>
  (cloud, id) =>
    cloud.edit('oncall', id, (resource) => mutate(at(resource, path.split('.')) as JsonObject & Json[]));

const set = (path: string, values: JsonObject): Make => change(path, (holder) => Object.assign(holder, values));
const unset = (path: string, key: string): Make => change(path, (holder) => Reflect.deleteProperty(holder, key));
const add = (path: string, member: Json): Make => change(path, (list) => list.push(member));
const remove: Make = (cloud, id) => cloud.delete('oncall', id);
const edit = (title: string, resource: RegExp, make: Make): HandEdit => ({ title, resource, make });

const rule = (name: string, priority: number, sourceAddressPrefix: string, destinationPortRange: string): Json => ({
  name,
  properties: {
    priority,
    direction: 'Inbound',
    access: 'Allow',
    protocol: 'Tcp',
    sourceAddressPrefix,
    sourcePortRange: '*',
    destinationAddressPrefix: '*',
    destinationPortRange,
  },
});

const SHOP: HandEdit[] = [
  edit("a parameter's default", /log-shop-prod/, set('properties', { retentionInDays: 90 })),
  edit('a value that @allowed does not list', /asp-shop-prod/, set('sku', { name: 'P1v3' })),
  edit("a part of a string, from a loop's item", /stmediaprod\w+/, set('sku', { name: 'Standard_GZRS' })),
  edit('a literal in a module that a loop calls', /stordersprod\w+/, set('properties', { accessTier: 'Cool' })),
  edit(
    "a module's default, for one item of a loop",
    /stexportsprod\w+\/blobServices\/default/,
    set('properties.deleteRetentionPolicy', { days: 30 }),
  ),
  edit(
    'a property that is not written, for one item of a loop',
    /stauditprod\w+/,
    set('properties', { allowSharedKeyAccess: false }),
  ),
  edit('a tag added, where a union has a parameter for it', /rg-shop-prod/, set('tags', { owner: 'payments' })),
  edit(
    'a tag added to one of many resources, with awkward text',
    /appi-shop-prod/,
    set('tags', { "Bob's note": "[see ${ticket}] it's C:\\temp]" }),
  ),
  edit('a shared tag removed from one resource', /sb-shop-prod/, unset('tags', 'cost-center')),
  edit('an imported variable that two resources use', /errors-prod/, set('properties', { severity: 0 })),
  edit('a text that looks like an expression', /latency-prod/, set('properties', { description: "[concat('a')]" })),
  edit("an item's value in a typed list", /queues\/placed/, set('properties', { maxDeliveryCount: 8 })),
  edit("an item's optional value, which is not set", /queues\/shipped/, set('properties', { maxDeliveryCount: 3 })),
  edit("a loop's item deleted", /queues\/refunded/, remove),
  edit('a condition on a parameter', /kv-shop-prod/, set('properties', { publicNetworkAccess: 'Enabled' })),
  edit('a branch of a condition, two modules down', /databases\/orders/, set('sku', { name: 'S4' })),
  edit(
    'a literal in a child resource, two modules down',
    /firewallRules\/office/,
    set('properties', { endIpAddress: '198.51.100.40' }),
  ),
  edit(
    'a rule added to a list that a loop makes',
    /nsg-web-prod/,
    add('properties.securityRules', rule('partner', 210, '203.0.113.7', '8443')),
  ),
  edit(
    'a rule added to a shared list',
    /nsg-data-prod/,
    add('properties.securityRules', rule('reports', 110, '10.0.9.0/24', '1433')),
  ),
  edit('a route removed from a shared list', /rt-prod/, (cloud, id) => remove(cloud, `${id}/routes/legacy`)),
  edit('a conditional resource deleted', /ng-prod/, remove),
  edit('a literal in a loop over a range', /pip-prod-1/, set('properties', { idleTimeoutInMinutes: 15 })),
  edit("a literal in a registry module's call", /redis-sessions-prod/, set('properties.sku', { capacity: 2 })),
  edit(
    "a registry module's default",
    /redis-catalog-prod/,
    set('properties.redisConfiguration', { 'maxmemory-policy': 'allkeys-lru' }),
  ),
];

const HUB: HandEdit[] = [
  edit('a tag removed, one changed and a prefix added', /vnet-hub-prod/, (cloud, id) =>
    cloud.edit('oncall', id, (vnet) => {
      vnet.tags = { owner: '[platform]' };
      (at(vnet, ['properties', 'addressSpace', 'addressPrefixes']) as Json[]).push('10.11.0.0/16');
    }),
  ),
  edit(
    "a child resource's value, from a list",
    /subnets\/shared/,
    set('properties', { addressPrefix: '10.10.4.0/23' }),
  ),
  edit(
    'a fallback behind contains()',
    /subnets\/endpoints/,
    set('properties', { privateEndpointNetworkPolicies: 'Disabled' }),
  ),
  edit('a table of sizes by environment', /bas-prod/, set('properties', { scaleUnits: 8 })),
  edit(
    "a key of an object's default, used twice",
    /vgw-prod/,
    set('properties.sku', { name: 'VpnGw2', tier: 'VpnGw2' }),
  ),
  edit('defaults in a union with overrides', /crhubprod/, set('properties', { zoneRedundancy: 'Enabled' })),
  edit(
    'a literal and a member of a shared list of strings',
    /afwp-prod/,
    set('properties', { threatIntelMode: 'Deny', dnsSettings: { servers: ['10.0.0.10', '10.0.0.12'] } }),
  ),
  edit('a string added to a shared list', /ipg-partners-prod/, add('properties.ipAddresses', '192.0.2.0/28')),
  edit('tags on a resource that has none', /id-hub-prod/, set('tags', { purpose: 'dns' })),
  edit('a resource deleted that every environment has', /ddos-prod/, remove),
  edit(
    'a value in a loaded JSON file',
    /bv-prod/,
    set('properties.securitySettings.softDeleteSettings', { retentionDurationInDays: 30 }),
  ),
  edit(
    'a literal in a module that a loop over strings calls',
    /corp\.internal\/virtualNetworkLinks\/hub/,
    set('properties', { registrationEnabled: true }),
  ),
];

const TOOLS: HandEdit[] = [
  edit('a product of a parameter', /vmss-agents/, set('sku', { capacity: 7 })),
  edit('a value of a map that items() loops over', /shares\/cache/, set('properties', { shareQuota: 250 })),
  edit('one of two resources with computed names', /storageAccounts\/st\w+/, set('tags', { backup: 'daily' })),
];

export const BICEP_SCENARIOS: BicepScenario[] = [
  {
    name: 'bicep-shop',
    folder: 'shop',
    environments: {
      prod: { parameterFile: 'prod.bicepparam', location: 'eastus2' },
      dev: { parameterFile: 'dev.bicepparam', location: 'eastus2' },
    },
    edits: SHOP,
  },
  {
    name: 'bicep-hub',
    folder: 'hub',
    isFromWindows: true,
    environments: {
      prod: { parameterFile: 'prod.parameters.json', resourceGroup: 'rg-hub-prod' },
      test: { parameterFile: 'test.parameters.json', resourceGroup: 'rg-hub-test' },
    },
    edits: HUB,
  },
  { name: 'bicep-tools', folder: 'tools', environments: { tools: { resourceGroup: 'rg-tools' } }, edits: TOOLS },
];
