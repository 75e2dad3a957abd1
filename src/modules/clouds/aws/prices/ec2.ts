import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { usageType } from './product.js';

const TENANCIES: Record<string, string> = { default: 'Shared', dedicated: 'Dedicated' };

function instance(values: Values, regionCode: string): Charge[] {
  const instanceType = values.text('instance_type');
  const tenancy = TENANCIES[values.orDefault.optionalText('tenancy') ?? 'default'];
  if (!tenancy) throw new NotPriced('it is billed with its dedicated host');
  if (values.has('instance_market_options')) throw new NotPriced('only on-demand instances have a list price');
  // The plan names an image but not its operating system. Only Windows instances have a password to fetch.
  const operatingSystem = values.flag('get_password_data') ? 'Windows' : 'Linux';
  const query = {
    ServiceCode: 'AmazonEC2',
    regionCode,
    instanceType,
    operatingSystem,
    tenancy,
    preInstalledSw: 'NA',
    capacitystatus: 'Used',
  };
  const match = { licenseModel: 'No License required', usagetype: /(?:Box|Dedicated)Usage/ };
  const name = tenancy === 'Shared' ? instanceType : `${instanceType}, dedicated`;
  return [{ name, meter: meter(query, match), quantity: 1, per: 'instance', assumes: `${operatingSystem}, on demand` }];
}

/** Each band of IOPS is a product of its own. */
const IOPS_BANDS: Record<string, [usage: string, above: number, upTo: number][]> = {
  gp3: [['gp3', 3000, Infinity]],
  io1: [['piops', 0, Infinity]],
  io2: [
    ['io2', 0, 32_000],
    ['io2.tier2', 32_000, 64_000],
    ['io2.tier3', 64_000, Infinity],
  ],
};
const INCLUDED_THROUGHPUT = 125;

function volume(values: Values, regionCode: string, prefix = 'volume_'): Charge[] {
  const type = values.text(`${prefix}type`);
  const charge = (name: string, usagetype: RegExp, quantity: number, per: string): Charge => ({
    name: `${type} ${name}`,
    meter: meter({ ServiceCode: 'AmazonEC2', regionCode, volumeApiName: type }, { usagetype }),
    quantity,
    per,
  });
  const storage = charge('storage', /EBS:VolumeUsage(?:\.\w+)?$/, values.size(`${prefix}size`), 'GB');
  const bands = IOPS_BANDS[type];
  if (!bands) return [storage];
  const iops = type === 'gp3' ? (values.orDefault.optionalNumber('iops') ?? 0) : values.size('iops');
  const throughput = type === 'gp3' ? (values.orDefault.optionalNumber('throughput') ?? 0) : 0;
  return [
    storage,
    ...bands.map(([usage, above, upTo]) =>
      charge(
        above ? `IOPS above ${above}` : 'IOPS',
        usageType(`EBS:VolumeP-IOPS.${usage}`),
        Math.min(iops, upTo) - above,
        'IOPS',
      ),
    ),
    charge('throughput', usageType('EBS:VolumeP-Throughput.gp3'), throughput - INCLUDED_THROUGHPUT, 'MiB/s'),
  ];
}

export const EC2_TARIFFS: Record<string, Tariff> = {
  aws_instance: {
    items: {
      instance,
      'root volume': (values, region) => values.blocks('root_block_device').flatMap((disk) => volume(disk, region)),
      // The list also has volumes that other resources own, and those outlive the instance.
      'other volumes': (values, region) =>
        values.orDefault
          .blocks('ebs_block_device')
          .filter((disk) => disk.flag('delete_on_termination'))
          .flatMap((disk) => volume(disk, region)),
    },
    alsoBilled: ['monitoring', 'credit_specification', 'associate_public_ip_address'],
  },
  aws_ebs_volume: { items: { volume: (values, region) => volume(values, region, '') } },
};
