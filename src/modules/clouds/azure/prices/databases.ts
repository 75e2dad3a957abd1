import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';

const POSTGRESQL = 'Azure Database for PostgreSQL';
const MYSQL = 'Azure Database for MySQL';

const TIERS: Record<string, string> = { GP: 'General Purpose', MO: '(?:Memory Optimized|Business Critical)' };

/** A standby has the same compute and storage as its primary. */
const serversOf = (values: Values): number => (values.blocks('high_availability').length ? 2 : 1);

function compute(serviceName: string): Tariff['items'][string] {
  return (values, armRegionName): Charge[] => {
    const name = values.text('sku_name');
    const query = { serviceName, armRegionName };
    const [, tier = '', family = '', cores = '', features = '', version = ''] =
      /^(B|GP|MO)_Standard_([A-Z]+)(\d+)([a-z]*)(?:_(v\d+))?$/.exec(name) ?? [];
    if (tier === 'B') {
      const match = { productName: /Flexible Server Burstable/, skuName: family + cores + features + version };
      return [{ name, meter: meter(query, match), quantity: serversOf(values), per: 'server' }];
    }
    const tierName = TIERS[tier];
    if (!tierName) throw new NotPriced(`${name} has no price rule`);
    const productName = new RegExp(`Flexible Server ${tierName}[ -]+${family}${features}${version}\\b`, 'i');
    // Some series list each size, and others one price for a vCore.
    const choices = [
      { match: { productName, skuName: `${cores} vCore` }, covers: Number(cores) },
      { match: { productName, skuName: /^(?:1 )?vCore$/ } },
    ];
    return [{ name, meter: { query, choices }, quantity: Number(cores) * serversOf(values), per: 'vCore' }];
  };
}

function storage(serviceName: string, gigabytes: (values: Values) => number): Tariff['items'][string] {
  const match = { productName: /Flex(?:ible)? Server Storage$/, meterName: 'Storage Data Stored' };
  return (values, armRegionName) => [
    {
      name: 'storage',
      meter: meter({ serviceName, armRegionName }, match),
      quantity: gigabytes(values) * serversOf(values),
      per: 'GB',
    },
  ];
}

function mysqlIops(values: Values, armRegionName: string): Charge[] {
  const disk = values.block('storage');
  if (disk.flag('io_scaling_enabled')) return [];
  const included = 300 + 3 * disk.size('size_gb');
  const match = { productName: /Flexible Server Storage$/, skuName: 'Additional IOPS' };
  return [
    {
      name: 'additional IOPS',
      meter: meter({ serviceName: MYSQL, armRegionName }, match),
      quantity: ((disk.orDefault.optionalNumber('iops') ?? included) - included) * serversOf(values),
      per: 'IOPS',
    },
  ];
}

const BACKUPS = ['backup_retention_days', 'geo_redundant_backup_enabled'];

export const DATABASE_TARIFFS: Record<string, Tariff> = {
  azurerm_postgresql_flexible_server: {
    items: {
      compute: compute(POSTGRESQL),
      storage: storage(POSTGRESQL, (values) => values.size('storage_mb') / 1024),
    },
    alsoBilled: [...BACKUPS, 'storage_tier'],
  },
  azurerm_mysql_flexible_server: {
    items: {
      compute: compute(MYSQL),
      storage: storage(MYSQL, (values) => values.block('storage').size('size_gb')),
      IOPS: mysqlIops,
    },
    alsoBilled: BACKUPS,
  },
};
