import type { JsonObject } from '../../src/domain/json.js';
import type { AzureCloud } from './cloud.js';
import { SUBSCRIPTION_SCOPE, TENANT } from './identities.js';

const GROUPS = `${SUBSCRIPTION_SCOPE}/resourceGroups`;
const NETWORK = `${GROUPS}/rg-staging-lab/providers/Microsoft.Network`;
const ZONE = `${NETWORK}/privateDnsZones/lab-staging.private.postgres.database.azure.com`;
const VNET = `${NETWORK}/virtualNetworks/vnet-lab-staging`;
const CLUSTER = `${GROUPS}/rg-staging-lab/providers/Microsoft.ContainerService/managedClusters/aks-staging-lab`;
const location = 'centralus';

const SYSTEM_POOL = {
  count: 2,
  vmSize: 'Standard_D2s_v5',
  mode: 'System',
  type: 'VirtualMachineScaleSets',
  maxPods: 30,
  osType: 'Linux',
  osSKU: 'Ubuntu',
  osDiskSizeGB: 128,
  osDiskType: 'Managed',
  kubeletDiskType: 'OS',
  orchestratorVersion: '1.33',
  currentOrchestratorVersion: '1.33.5',
  scaleDownMode: 'Delete',
  enableAutoScaling: false,
  enableNodePublicIP: false,
  enableFIPS: false,
  upgradeSettings: { maxSurge: '10%' },
  vnetSubnetID: `${VNET}/subnets/aks`,
};

const CLUSTER_BODY = {
  location,
  sku: { name: 'Base', tier: 'Free' },
  identity: { type: 'SystemAssigned', principalId: '44444444-4444-4444-4444-444444444444', tenantId: TENANT },
  tags: { purpose: 'lab' },
  properties: {
    kubernetesVersion: '1.33',
    currentKubernetesVersion: '1.33.5',
    supportPlan: 'KubernetesOfficial',
    dnsPrefix: 'aks-staging-lab',
    fqdn: 'aks-staging-lab.cluster.invalid',
    enableRBAC: true,
    nodeResourceGroup: 'MC_rg-staging-lab_aks-staging-lab_centralus',
    agentPoolProfiles: [{ name: 'system', ...SYSTEM_POOL }],
    servicePrincipalProfile: { clientId: 'msi' },
    autoUpgradeProfile: { nodeOSUpgradeChannel: 'NodeImage' },
    oidcIssuerProfile: { enabled: false },
    networkProfile: {
      networkPlugin: 'azure',
      networkDataplane: 'azure',
      networkPolicy: 'none',
      ipFamilies: ['IPv4'],
      serviceCidr: '10.0.0.0/16',
      serviceCidrs: ['10.0.0.0/16'],
      dnsServiceIP: '10.0.0.10',
      loadBalancerSku: 'standard',
      outboundType: 'userAssignedNATGateway',
    },
  },
};

/** Of all kinds of account, the provider reads one that holds only file shares through Resource Manager alone. */
const ACCOUNT_BODY = {
  location,
  kind: 'FileStorage',
  sku: { name: 'Premium_LRS', tier: 'Premium' },
  properties: {
    minimumTlsVersion: 'TLS1_2',
    supportsHttpsTrafficOnly: true,
    allowBlobPublicAccess: false,
    largeFileSharesState: 'Enabled',
    publicNetworkAccess: 'Enabled',
    allowCrossTenantReplication: false,
    primaryLocation: location,
    primaryEndpoints: { file: 'https://examplelabusers.file.storage.invalid/' },
    networkAcls: { bypass: 'AzureServices', defaultAction: 'Allow', ipRules: [], virtualNetworkRules: [] },
    encryption: { keySource: 'Microsoft.Storage', services: { file: { enabled: true, keyType: 'Account' } } },
  },
};

const IN_LAB: Record<string, JsonObject> = {
  [CLUSTER]: CLUSTER_BODY,
  [ZONE]: {
    location: 'global',
    properties: { maxNumberOfRecordSets: 25_000, numberOfRecordSets: 1, maxNumberOfVirtualNetworkLinks: 1000 },
  },
  [`${ZONE}/virtualNetworkLinks/lab-link`]: {
    location: 'global',
    properties: { registrationEnabled: false, virtualNetwork: { id: VNET }, virtualNetworkLinkState: 'Completed' },
  },
  [`${GROUPS}/RG-STAGING-LAB/providers/Microsoft.Storage/storageAccounts/examplelabusers`]: ACCOUNT_BODY,
};

/** What the azure-orphans code never knew of, in its group `rg-staging-lab`. */
export const UNTRACKED_IN_LAB = Object.keys(IN_LAB);

/** A group whose name merely starts like the lab's. */
const NEIGHBOURS: Record<string, JsonObject> = {
  [`${GROUPS}/rg-staging-lab2`]: { location },
  [`${GROUPS}/rg-staging-lab2/providers/Microsoft.Storage/storageAccounts/exampleneighbour`]: { location },
};

/** Adds to the azure-orphans estate, once its `before` code is applied, what was made by hand. */
export async function createUntracked(cloud: AzureCloud): Promise<void> {
  for (const [id, body] of Object.entries({ ...IN_LAB, ...NEIGHBOURS })) await cloud.put('oncall', id, body);
}
