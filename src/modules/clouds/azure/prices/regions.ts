import type { Match } from '../../../../domain/price/price-list.js';

const GOVERNMENT = /^us ?(?:gov|dod)/i;

/** The `armRegionName` of meters that have one price for a whole cloud. */
export function zoneOf(regionOrCloud: string): string {
  return GOVERNMENT.test(regionOrCloud) ? 'US Gov' : 'Global';
}

export function inRegionOrZone(region: string, match: Match): Match[] {
  return [region, zoneOf(region)].map((armRegionName) => ({ ...match, armRegionName }));
}

/**
 * A resource with no region gets the cloud-wide price, or else a reference region's, or else the price that all regions
 * share.
 */
export function anywhereIn(zone: string): Match[] {
  const regions = GOVERNMENT.test(zone) ? ['usgovvirginia', GOVERNMENT] : ['westus2', /^(?!us ?(?:gov|dod))/i];
  return [zone, ...regions].map((armRegionName) => ({ armRegionName }));
}
