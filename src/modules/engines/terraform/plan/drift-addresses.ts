// Terraform 1.0.0 gives a drift entry its module, type and name, but no address, and may leave out its instance's key.
import { isDeepStrictEqual } from 'node:util';
import { CheckFailure } from '../../../../domain/errors.js';
import { field, keysOf } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import type { DriftEntry, PlanJson, ResourceChange } from './plan-schema.js';

function blockOf({ module_address: module, mode, type, name }: DriftEntry): string {
  return [module, mode === 'data' && 'data', type, name].filter(Boolean).join('.');
}

/** A change starts from the object as the refresh found it. One that is gone is created with the settings that it had. */
function isSameObject({ change: drift }: DriftEntry, { change: planned }: ResourceChange): boolean {
  if (drift.after) return isDeepStrictEqual(drift.after, planned.before);
  const isKept = (key: string): boolean => {
    const value = field(planned.after, key);
    return typeof value === 'object' || value === field(drift.before, key);
  };
  return planned.actions === 'create' && keysOf(planned.after).every(isKept);
}

/** Undefined if the entry could be of more than one instance, or of none that the plan names. */
function addressOf(entry: DriftEntry, instances: ResourceChange[]): string | undefined {
  const block = blockOf(entry);
  if (entry.index !== undefined) return `${block}[${JSON.stringify(entry.index)}]`;
  if (instances.every(({ address }) => address === block)) return block;
  const [match, ...others] = instances.filter((instance) => isSameObject(entry, instance));
  return others.length ? undefined : match?.address;
}

/** The plan's drift, each entry with its address. No instance is guessed, since a wrong one would get a wrong cause. */
export function addressedDrift(plan: PlanJson, name: string): ResourceChange[] {
  const drift = plan.resource_drift ?? [];
  if (drift.every((entry): entry is ResourceChange => entry.address !== undefined)) return drift;
  const current = (plan.resource_changes ?? []).filter(({ deposed }) => !deposed);
  const instances = groupBy(current, blockOf);
  const taken = new Set<string>();
  return drift.map((entry) => {
    const address = entry.address ?? addressOf(entry, instances.get(blockOf(entry)) ?? []);
    if (address === undefined || taken.has(address))
      throw new CheckFailure(
        'input',
        `${name} does not say which instance of ${blockOf(entry)} drifted, and its values do not tell. Plan again with a later Terraform.`,
      );
    taken.add(address);
    return { ...entry, address };
  });
}
