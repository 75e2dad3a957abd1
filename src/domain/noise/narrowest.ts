import type { Finding } from '../findings/finding.js';
import { groupBy, unique } from '../lists.js';
import { plainPath, type NoiseRule } from './rules.js';
import { differingPaths, followsOthers } from './unmutable.js';

/** With fewer resources, a rule for each is just as easy to read, and does not cover resources that are added later. */
const FEWEST_FOR_A_TYPE = 3;

export type Reach = Pick<NoiseRule, 'type' | 'address' | 'attribute'>;

/** One place at which a resource differs. */
export interface Spot {
  type: string;
  address: string;
  path: string;
}

/** What has to be muted for these findings to go. */
export function placesToMute(findings: Finding[]): Spot[] {
  return findings
    .filter((finding) => !followsOthers(finding, findings))
    .flatMap((finding) => differingPaths(finding).map((path) => ({ ...finding, path })))
    .map(({ type, address, path }) => ({ type, address, path: path.replace(/^tags_all\b/, 'tags') }));
}

/** `reachesOthers` says whether a rule would mute something that was not approved. */
export function narrowestRules(spots: Spot[], reachesOthers: (reach: Reach) => boolean): Reach[] {
  return [...groupBy(spots, ({ type, path }) => `${type} ${plainPath(path)}`).values()].flatMap((same): Reach[] => {
    const [{ type, path: attribute }] = same as [Spot];
    const addresses = unique(same.map(({ address }) => address));
    return addresses.length >= FEWEST_FOR_A_TYPE && !reachesOthers({ type, attribute })
      ? [{ type, attribute }]
      : addresses.map((address) => ({ address, attribute }));
  });
}
