import type { Match } from '../../../../domain/price/tariff.js';

const GOVERNMENT = /^us ?(?:gov|dod)/i;

/** The `armRegionName` of meters that have one price for a whole cloud. */
export function zoneOf(regionOrCloud: string): string {
  return GOVERNMENT.test(regionOrCloud) ? 'US Gov' : 'Global';
}

export function inRegionOrZone(region: string, match: Match): Match[] {
  return [region, zoneOf(region)].map((armRegionName) => ({ ...match, armRegionName }));
}

/** For a resource with no region: the cloud's own price, else one reference region's, else what the rest agree on. */
export function anywhereIn(zone: string): Match[] {
  const regions = GOVERNMENT.test(zone) ? ['usgovvirginia', GOVERNMENT] : ['westus2', /^(?!us ?(?:gov|dod))/i];
  return [zone, ...regions].map((armRegionName) => ({ armRegionName }));
}
