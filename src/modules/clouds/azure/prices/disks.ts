import { meter, type Charge } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';

/** A tier's number, and the GiB that it holds. */
const TIERS = [1, 2, 3, 4, 6, 10, 15, 20, 30, 40, 50, 60, 70, 80].map((tier, step) => ({ tier, gib: 4 * 2 ** step }));

const TIERED_DISKS: Record<string, { productName: string; letter: string; smallest: number }> = {
  standard: { productName: 'Standard HDD Managed Disks', letter: 'S', smallest: 32 },
  standardssd: { productName: 'Standard SSD Managed Disks', letter: 'E', smallest: 4 },
  premium: { productName: 'Premium SSD Managed Disks', letter: 'P', smallest: 4 },
};

const ultraSize = (gib: number): number =>
  gib > 1024 ? Math.ceil(gib / 1024) * 1024 : Math.max(4, 2 ** Math.ceil(Math.log2(gib)));

/** These disks are billed by size, and by IOPS and throughput above what is included. */
const PROVISIONED_DISKS: Record<
  string,
  { productName: string; billedSize: (gib: number) => number; iops: number; mbps: number }
> = {
  premiumv2: { productName: 'Azure Premium SSD v2', billedSize: (gib) => gib, iops: 3000, mbps: 125 },
  ultrassd: { productName: 'Ultra Disks', billedSize: ultraSize, iops: 0, mbps: 0 },
};

export function diskCharges(disk: Values, region: string, count = 1, typeAttribute = 'storage_account_type'): Charge[] {
  const type = disk.text(typeAttribute);
  const [, kind = '', redundancy = ''] =
    /^(standard|standardssd|premium|premiumv2|ultrassd)_([lz]rs)$/.exec(type.toLowerCase()) ?? [];
  const gib = disk.size('disk_size_gb');
  const place = { serviceName: 'Storage', armRegionName: region };

  const provisioned = PROVISIONED_DISKS[kind];
  if (provisioned) {
    const { productName, billedSize, iops, mbps } = provisioned;
    const charge = (name: string, meterName: RegExp, quantity: number, per: string): Charge => ({
      name: `${type} ${name}`,
      meter: meter(
        { ...place, productName },
        { meterName, skuName: new RegExp(`^(?:Premium|Ultra) ${redundancy}$`, 'i') },
      ),
      quantity: quantity * count,
      per,
    });
    const above = (name: string, included: number): number =>
      included ? (disk.orDefault.optionalNumber(name) ?? included) - included : disk.size(name);
    return [
      charge('capacity', /Provisioned Capacity$/, billedSize(gib), 'GiB'),
      charge('IOPS', /Provisioned IOPS$/, above('disk_iops_read_write', iops), 'IOPS'),
      charge('throughput', /Provisioned Throughput \(MBps\)$/, above('disk_mbps_read_write', mbps), 'MB/s'),
    ];
  }

  const tiered = TIERED_DISKS[kind];
  const bySize = tiered && TIERS.find((tier) => tier.gib >= Math.max(gib, tiered.smallest));
  if (!tiered || !bySize) throw new NotPriced(`a ${type} disk of ${gib} GiB has no price rule`);
  // A Premium disk can be set to a faster tier than its size gives, and is billed as that.
  const setTier = kind === 'premium' ? disk.orDefault.optionalText('tier') : undefined;
  const tier = Math.max(bySize.tier, Number(setTier?.slice(1)) || 0);
  const skuName = `${tiered.letter}${tier} ${redundancy.toUpperCase()}`;
  const query = { ...place, productName: tiered.productName, skuName };
  return [{ name: `disk ${skuName}`, meter: meter(query, { meterName: / Disks?$/ }), quantity: count, per: 'disk' }];
}
