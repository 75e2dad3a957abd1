import { findingKey } from '../findings/finding.js';
import { field, isObject } from '../json.js';
import type { Plan, ResourceChange } from './plan.js';

/** By finding key: the attributes whose live value the code took, and the check that showed it. */
export type KeptValues = Record<string, { checkId: string; paths: string[] }>;

/** One resource as that check's plan had it; `live` is null if it was gone. Raw. */
export interface KeptResource {
  /** The address with none of its keys redacted. */
  address: string;
  live: ResourceChange['before'];
  paths: string[];
}

/**
 * After `update-code` the state stays stale until the next apply. The live value that was verified takes its place, or a
 * later commit would look like a live edit, and a live edit back to the old value like a commit.
 */
export function withKeptValues(plan: Plan, kept: KeptResource[]): Plan {
  const drifts = new Map(plan.drift.map((drift) => [findingKey(drift), drift]));
  const changes = new Map(plan.resources.map((change) => [findingKey(change), change]));
  for (const { address, live, paths } of kept) {
    const drift = drifts.get(address);
    const change = changes.get(address);
    const stored = drift?.before ?? change?.before;
    if (live === null) drifts.delete(address);
    else if (change && isObject(stored) && change.before !== null) {
      const verified = paths.flatMap((path) => (path === 'tags' ? [path, 'tags_all'] : [path]));
      const values = verified
        .filter((path) => path in stored)
        .map((path) => [path, field(live, path) ?? null] as const);
      const refreshed = {
        ...change,
        after: change.before,
        afterSensitive: change.beforeSensitive,
        afterUnknown: false,
      };
      drifts.set(address, {
        ...(drift ?? refreshed),
        action: 'update',
        before: { ...stored, ...Object.fromEntries(values) },
      });
    }
  }
  return { ...plan, drift: [...drifts.values()] };
}
