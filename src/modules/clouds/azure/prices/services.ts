import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { inRegionOrZone } from './regions.js';

/** Standard and StandardV2 gateways share these meters. */
function nat(name: string, meterName: string, quantity: number | null, per: string): Tariff['items'][string] {
  return (_values, region) => [
    { name, meter: meter({ serviceName: 'NAT Gateway' }, ...inRegionOrZone(region, { meterName })), quantity, per },
  ];
}

function address(values: Values, armRegionName: string): Charge[] {
  if (values.optionalText('ip_version') === 'IPv6') throw new NotPriced('an IPv6 address has no price rule');
  if (values.optionalText('public_ip_prefix_id')) throw new NotPriced('it is billed with its prefix');
  const sku = values.optionalText('sku_tier') === 'Global' ? 'Global' : values.text('sku');
  const meterName = `${sku} IPv4 ${values.text('allocation_method')} Public IP`;
  const query = { serviceName: 'Virtual Network', productName: 'IP Addresses', armRegionName };
  return [{ name: meterName, meter: meter(query, { meterName }), quantity: 1, per: 'address' }];
}

export const NETWORK_TARIFFS: Record<string, Tariff> = {
  azurerm_nat_gateway: {
    items: {
      gateway: nat('NAT gateway', 'Standard Gateway', 1, 'gateway'),
      data: nat('data processed', 'Standard Data Processed', null, 'GB'),
    },
  },
  azurerm_public_ip: { items: { address }, alsoBilled: ['ddos_protection_mode'] },
};

function registry(values: Values, armRegionName: string): Charge[] {
  const sku = values.text('sku');
  const replicas = values.blocks('georeplications').length;
  return [
    {
      name: `${sku} registry`,
      meter: meter({ serviceName: 'Container Registry', armRegionName }, { meterName: `${sku} Registry Unit` }),
      quantity: 1 + replicas,
      per: 'region',
      ...(replicas > 0 && { assumes: 'that a replica costs as much as the registry' }),
    },
  ];
}

export const REGISTRY_TARIFF: Tariff = { items: { registry } };
