import { meter, type PriceQuery, type Tariff } from '../../../../domain/price/price-list.js';
import { usageType } from './product.js';

/** A charge that depends on nothing but the region. */
function flatCharge(
  query: PriceQuery,
  usage: string,
  name: string,
  quantity: number | null,
  per: string,
): Tariff['items'] {
  return {
    [name]: (_values, regionCode) => [
      { name, meter: meter({ ...query, regionCode }, { usagetype: usageType(usage) }), quantity, per },
    ],
  };
}

const NAT = { ServiceCode: 'AmazonEC2', productFamily: 'NAT Gateway' };

export const SERVICE_TARIFFS: Record<string, Tariff> = {
  aws_nat_gateway: {
    items: {
      ...flatCharge(NAT, 'NatGateway-Hours', 'NAT gateway', 1, 'gateway'),
      ...flatCharge(NAT, 'NatGateway-Bytes', 'data processed', null, 'GB'),
    },
    alsoBilled: ['availability_mode', 'availability_zone_address'],
  },
  aws_eip: {
    items: flatCharge({ ServiceCode: 'AmazonVPC' }, 'PublicIPv4:InUseAddress', 'public IPv4 address', 1, 'address'),
    alsoBilled: ['public_ipv4_pool'],
  },
  aws_ecr_repository: {
    items: flatCharge({ ServiceCode: 'AmazonECR' }, 'TimedStorage-ByteHrs', 'image storage', null, 'GB'),
  },
};
