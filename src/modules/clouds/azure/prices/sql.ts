import { meter, type Charge, type Match, type Meter, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { zoneOf } from './regions.js';

const TIERS: Record<string, string> = { GP: 'General Purpose', BC: 'Business Critical', HS: 'Hyperscale' };

type Sku = { name: string } & (
  { dtuLevel: string } | { tier: string; serverless: boolean; family: string; cores: number }
);

function skuOf(values: Values): Sku {
  const name = values.text('sku_name');
  if (/^(?:Basic|[SP]\d+)$/.test(name)) return { name, dtuLevel: name === 'Basic' ? 'B' : name };
  const [, code = '', serverless, family = '', cores] = /^(GP|BC|HS)_(S_)?(Gen\d)_(\d+)$/.exec(name) ?? [];
  const tier = TIERS[code];
  if (tier) return { name, tier, serverless: Boolean(serverless), family, cores: Number(cores) };
  throw new NotPriced(name === 'ElasticPool' ? 'it is billed with its elastic pool' : `${name} has no price rule`);
}

const sql = (armRegionName: string, match: Match): Meter =>
  meter({ serviceName: 'SQL Database', armRegionName }, match);

/** Whether zone redundancy costs extra. The other tiers include it. */
const paysForZones = (values: Values, tier: string): boolean =>
  tier === TIERS.GP && values.orDefault.flag('zone_redundant');

function compute(values: Values, region: string): Charge[] {
  const sku = skuOf(values);
  if ('dtuLevel' in sku) {
    const match = { productName: /^SQL Database Single/, skuName: sku.dtuLevel, meterName: /DTUs?$/ };
    return [{ name: sku.name, meter: sql(region, match), quantity: 1, per: 'database' }];
  }
  const { name, tier, serverless, family, cores } = sku;
  const productName = new RegExp(`${tier}${serverless ? ' - Serverless' : ''} - Compute ${family}$`, 'i');
  return ['', ...(paysForZones(values, tier) ? [' Zone Redundancy'] : [])].map((extra) => ({
    name: name + extra,
    meter: sql(region, { productName, skuName: `${serverless ? 1 : cores} vCore${extra}`, meterName: /(?<!Free)$/ }),
    ...(serverless ? { quantity: null, per: 'busy vCore' } : { quantity: 1, per: 'database' }),
  }));
}

function licence(values: Values, region: string): Charge[] {
  const sku = skuOf(values);
  if ('dtuLevel' in sku || sku.serverless || sku.tier === TIERS.HS) return [];
  if (values.orDefault.optionalText('license_type') === 'BasePrice') return [];
  const match = { productName: new RegExp(`${sku.tier} - SQL License$`) };
  return [{ name: 'SQL licence', meter: sql(zoneOf(region), match), quantity: sku.cores, per: 'vCore' }];
}

function storage(values: Values, region: string): Charge[] {
  const sku = skuOf(values);
  const charge = (tier: string, skuName: string, quantity: number | null): Charge[] => {
    const match = { productName: new RegExp(`${tier} - Storage$`), skuName, meterName: /Data Stored$/ };
    return [{ name: `${skuName} storage`, meter: sql(region, match), quantity, per: 'GB' }];
  };
  if ('dtuLevel' in sku) {
    if (sku.dtuLevel === 'B') return [];
    const tier = sku.dtuLevel.startsWith('S') ? 'Standard' : 'Premium';
    const included = tier === 'Standard' ? 250 : /^P1[15]$/.test(sku.dtuLevel) ? 4096 : 500;
    return charge(tier, tier, (values.orDefault.optionalNumber('max_size_gb') ?? included) - included);
  }
  const skuName = sku.tier + (paysForZones(values, sku.tier) ? ' Zone Redundancy' : '');
  return charge(sku.tier, skuName, sku.tier === TIERS.HS ? null : values.size('max_size_gb'));
}

export const SQL_DATABASE_TARIFF: Tariff = {
  items: { compute, licence, storage },
  alsoBilled: [
    'read_replica_count',
    'min_capacity',
    'auto_pause_delay_in_minutes',
    'storage_account_type',
    'long_term_retention_policy',
    'short_term_retention_policy',
  ],
};
