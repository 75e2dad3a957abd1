import { SUBSCRIPTION_SCOPE, TENANT } from '../../sandbox/azure/identities.js';
import type { JsonObject } from '../../src/domain/json.js';

// The portal and the Activity Log are free with the letter case of an id's fixed words.
const GROUP = `${SUBSCRIPTION_SCOPE}/resourcegroups/rg-by-hand`;
const idOf = (path: string): string => `${SUBSCRIPTION_SCOPE}/resourceGroups/rg-by-hand/providers/Microsoft.${path}`;

const placed = (properties: JsonObject, rest: JsonObject = {}): JsonObject => ({
  location: 'centralus',
  properties,
  ...rest,
});
const everywhere = (properties: JsonObject): JsonObject => ({ location: 'global', properties });

const RULE = {
  priority: 100,
  direction: 'Inbound',
  access: 'Allow',
  protocol: 'Tcp',
  description: 'Says "${hello}"',
  sourcePortRange: '*',
  destinationPortRange: '22',
  sourceAddressPrefix: '10.0.0.0/8',
  destinationAddressPrefix: '*',
};

const IN_GROUP: Record<string, JsonObject> = {
  'Network/virtualNetworks/vnet-debug': placed({
    addressSpace: { addressPrefixes: ['10.9.0.0/16'] },
    privateEndpointVNetPolicies: 'Disabled',
  }),
  'Network/virtualNetworks/vnet-debug/subnets/default': {
    properties: {
      addressPrefix: '10.9.1.0/24',
      defaultOutboundAccess: true,
      privateEndpointNetworkPolicies: 'Disabled',
      privateLinkServiceNetworkPolicies: 'Enabled',
    },
  },
  'Network/networkSecurityGroups/nsg-debug': placed({}),
  'Network/networkSecurityGroups/nsg-debug/securityRules/ssh': { properties: RULE },
  'Network/applicationSecurityGroups/asg-debug': placed({}, { tags: { 'cost center': '42' } }),
  'Network/routeTables/rt-debug': placed({ disableBgpRoutePropagation: false }),
  'Network/routeTables/rt-debug/routes/out': { properties: { addressPrefix: '0.0.0.0/0', nextHopType: 'Internet' } },
  'Network/publicIPAddresses/pip-debug': placed(
    { publicIPAllocationMethod: 'Static', publicIPAddressVersion: 'IPv4', idleTimeoutInMinutes: 4 },
    { sku: { name: 'Standard', tier: 'Regional' } },
  ),
  'Network/natGateways/nat-debug': placed({ idleTimeoutInMinutes: 4 }, { sku: { name: 'Standard' } }),
  'Network/networkInterfaces/nic-debug': placed({
    enableAcceleratedNetworking: false,
    enableIPForwarding: false,
    dnsSettings: { dnsServers: [] },
    ipConfigurations: [
      {
        name: 'ipconfig1',
        properties: {
          primary: true,
          privateIPAddress: '10.9.1.4',
          privateIPAllocationMethod: 'Dynamic',
          privateIPAddressVersion: 'IPv4',
          subnet: { id: idOf('Network/virtualNetworks/vnet-debug/subnets/default') },
        },
      },
    ],
  }),
  'Network/loadBalancers/lb-debug': placed({}, { sku: { name: 'Standard', tier: 'Regional' } }),
  'Network/privateDnsZones/debug.internal': everywhere({ maxNumberOfRecordSets: 25_000, numberOfRecordSets: 2 }),
  'Network/privateDnsZones/debug.internal/A/db': { properties: { ttl: 60, aRecords: [{ ipv4Address: '10.9.1.4' }] } },
  'Compute/disks/disk-debug': placed(
    {
      creationData: { createOption: 'Empty' },
      diskSizeGB: 32,
      diskIOPSReadWrite: 120,
      diskMBpsReadWrite: 25,
      networkAccessPolicy: 'AllowAll',
      publicNetworkAccess: 'Enabled',
      tier: 'P4',
    },
    { sku: { name: 'Premium_LRS' } },
  ),
  'Compute/availabilitySets/avail-debug': placed(
    { platformFaultDomainCount: 2, platformUpdateDomainCount: 5 },
    { sku: { name: 'Aligned' } },
  ),
  'ManagedIdentity/userAssignedIdentities/id-debug': placed({
    tenantId: TENANT,
    clientId: '55555555-5555-5555-5555-555555555555',
    principalId: '66666666-6666-6666-6666-666666666666',
  }),
  'Insights/actionGroups/ag-debug': everywhere({
    groupShortName: 'debug',
    enabled: true,
    emailReceivers: [{ name: 'on call', emailAddress: 'oncall@example.com', useCommonAlertSchema: true }],
  }),
  'Web/serverfarms/plan-debug': placed(
    { reserved: true, perSiteScaling: false, zoneRedundant: false, maximumElasticWorkerCount: 1 },
    { kind: 'linux', sku: { name: 'B1', tier: 'Basic', capacity: 1 } },
  ),
};

/** What a person makes in a group of their own, each parent before its children. */
export const BY_HAND: Record<string, JsonObject> = {
  [GROUP]: { location: 'centralus' },
  ...Object.fromEntries(Object.entries(IN_GROUP).map(([path, body]) => [`${GROUP}/providers/Microsoft.${path}`, body])),
};
