import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import type { Values } from '../../../../domain/price/values.js';
import { diskCharges } from './disks.js';

interface MachineKind {
  size: string;
  isWindows: (values: Values) => boolean;
  count: (values: Values) => number;
}

const PRODUCTS = {
  Linux: /^(?!.*(?:Windows|Cloud ?Services|Dedicated ?Host))/i,
  Windows: /^(?!.*(?:Cloud ?Services|Dedicated ?Host)).*Windows$/i,
};

function compute({ size, isWindows, count }: MachineKind): Tariff['items'][string] {
  return (values, region): Charge[] => {
    const armSkuName = values.text(size);
    const isSpot = values.optionalText('priority') === 'Spot';
    // With Hybrid Benefit a Windows machine is billed at the Linux rate.
    const hasOwnLicence = /^Windows_/i.test(values.orDefault.optionalText('license_type') ?? '');
    const system = isWindows(values) && !hasOwnLicence ? 'Windows' : 'Linux';
    const match = {
      productName: PRODUCTS[system],
      skuName: isSpot ? /Spot$/ : /^(?!.*(?:Spot|Low Priority)$)/,
      meterName: /^(?!.*(?:Expired|Free)$)/,
    };
    return [
      {
        name: [armSkuName, hasOwnLicence ? 'Hybrid Benefit' : system, ...(isSpot ? ['Spot'] : [])].join(', '),
        meter: meter({ serviceName: 'Virtual Machines', armRegionName: region, armSkuName }, match),
        quantity: count(values),
        per: 'machine',
      },
    ];
  };
}

function machines(kind: MachineKind): Tariff {
  return {
    items: {
      compute: compute(kind),
      'OS disk': (values, region) => {
        const disk = values.block('os_disk');
        return disk.has('diff_disk_settings') ? [] : diskCharges(disk, region, kind.count(values));
      },
      'data disks': (values, region) =>
        values.blocks('data_disk').flatMap((disk) => diskCharges(disk, region, kind.count(values))),
    },
    // On Linux, license_type turns a paid subscription on or off.
    alsoBilled: ['plan', 'dedicated_host_id', 'priority_mix', ...(kind.isWindows === never ? ['license_type'] : [])],
  };
}

const never = (): boolean => false;
const always = (): boolean => true;
const single = (): number => 1;
const instances = (values: Values): number => values.number('instances');

export const MACHINE_TARIFFS: Record<string, Tariff> = {
  azurerm_linux_virtual_machine: machines({ size: 'size', isWindows: never, count: single }),
  azurerm_windows_virtual_machine: machines({ size: 'size', isWindows: always, count: single }),
  azurerm_linux_virtual_machine_scale_set: machines({ size: 'sku', isWindows: never, count: instances }),
  azurerm_windows_virtual_machine_scale_set: machines({ size: 'sku', isWindows: always, count: instances }),
  azurerm_orchestrated_virtual_machine_scale_set: machines({
    size: 'sku_name',
    isWindows: (values) => values.block('os_profile').has('windows_configuration'),
    count: instances,
  }),
  azurerm_virtual_machine: {
    items: {
      compute: compute({
        size: 'vm_size',
        isWindows: (values) =>
          values.has('os_profile_windows_config') ||
          (!values.has('os_profile_linux_config') &&
            /^windows$/i.test(values.block('storage_os_disk').text('os_type'))),
        count: single,
      }),
      'OS disk': (values, region) => diskCharges(values.block('storage_os_disk'), region, 1, 'managed_disk_type'),
    },
    alsoBilled: ['plan', 'storage_data_disk'],
  },
  azurerm_managed_disk: {
    items: { disk: (values, region) => diskCharges(values, region) },
    alsoBilled: ['on_demand_bursting_enabled', 'max_shares'],
  },
};
