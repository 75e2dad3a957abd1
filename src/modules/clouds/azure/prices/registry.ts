import { meter, type Charge, type Tariff } from '../../../../domain/price/tariff.js';
import type { Values } from '../../../../domain/price/values.js';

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
