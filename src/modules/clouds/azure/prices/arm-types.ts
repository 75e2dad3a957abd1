import { valuesAt } from '../../../../domain/json-paths.js';
import type { Json, JsonObject } from '../../../../domain/json.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import type { ComparedResource } from '../../../../domain/plan/plan.js';
import { isExpression } from '../what-if.js';
import { DEFENDER_TYPE } from './defender.js';

type Read = (path: string) => Json;

/** For each ARM type: the azurerm type that has its tariff, and what that tariff reads. */
const AS_AZURERM = new Map<string, [type: string, values: (read: Read) => JsonObject]>(
  Object.entries({
    'microsoft.compute/virtualmachines': [
      'azurerm_virtual_machine',
      (read) => ({
        vm_size: read('properties.hardwareProfile.vmSize'),
        priority: read('properties.priority'),
        license_type: read('properties.licenseType'),
        os_profile_windows_config: read('properties.osProfile.windowsConfiguration'),
        os_profile_linux_config: read('properties.osProfile.linuxConfiguration'),
        storage_os_disk: [
          {
            os_type: read('properties.storageProfile.osDisk.osType'),
            disk_size_gb: read('properties.storageProfile.osDisk.diskSizeGB'),
            managed_disk_type: read('properties.storageProfile.osDisk.managedDisk.storageAccountType'),
          },
        ],
        storage_data_disk: read('properties.storageProfile.dataDisks'),
        plan: read('plan'),
      }),
    ],
    'microsoft.compute/disks': [
      'azurerm_managed_disk',
      (read) => ({
        storage_account_type: read('sku.name'),
        disk_size_gb: read('properties.diskSizeGB'),
        disk_iops_read_write: read('properties.diskIOPSReadWrite'),
        disk_mbps_read_write: read('properties.diskMBpsReadWrite'),
        tier: read('properties.tier'),
        on_demand_bursting_enabled: read('properties.burstingEnabled'),
        max_shares: read('properties.maxShares'),
      }),
    ],
    'microsoft.containerregistry/registries': ['azurerm_container_registry', (read) => ({ sku: read('sku.name') })],
    'microsoft.network/natgateways': ['azurerm_nat_gateway', () => ({})],
    'microsoft.network/publicipaddresses': [
      'azurerm_public_ip',
      (read) => ({
        sku: read('sku.name'),
        sku_tier: read('sku.tier'),
        allocation_method: read('properties.publicIPAllocationMethod'),
        ip_version: read('properties.publicIPAddressVersion'),
        public_ip_prefix_id: read('properties.publicIPPrefix.id'),
        ddos_protection_mode: read('properties.ddosSettings.protectionMode'),
      }),
    ],
    'microsoft.security/pricings': [
      DEFENDER_TYPE,
      (read) => ({
        resource_type: read('name'),
        tier: read('properties.pricingTier'),
        subplan: read('properties.subPlan'),
        extension: read('properties.extensions'),
      }),
    ],
  }),
);

export function isPricedArmType(type: string): boolean {
  return AS_AZURERM.has(type.toLowerCase());
}

/** A what-if's change in the terms of the tariffs. Any other change is left as it is. */
export function inTariffTerms(change: ComparedResource): ComparedResource {
  const [type, valuesOf] = AS_AZURERM.get(change.type.toLowerCase()) ?? [];
  if (!type || !valuesOf) return change;
  const side = (...payloads: Json[]): Json => {
    const read: Read = (path) => {
      const [value = null] = payloads.flatMap((payload) => valuesAt(payload, path));
      return isExpression(value) ? UNKNOWN : value;
    };
    return { location: read('location'), ...valuesOf(read) };
  };
  const { action, before, after } = change;
  // A value that a template leaves out is usually the service's default, and a deployment does not change it.
  return {
    ...change,
    type,
    before: action === 'create' ? null : side(before),
    after: action === 'delete' ? null : side(after, before),
  };
}
