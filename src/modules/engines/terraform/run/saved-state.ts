import { unzipSync } from 'fflate';
import { z } from 'zod';
import type { RefreshedState, Tracked } from '../../../../domain/estate/tracked.js';
import { findingKey } from '../../../../domain/findings/finding.js';
import { embeddedJson, isObject, type Json } from '../../../../domain/json.js';

export interface StateMark {
  serial: number;
  lineage: string;
}

/** Terraform and OpenTofu write the serial and lineage at the start of a state, even if it is encrypted. */
export const STATE_START_BYTES = 512;

export function markAtStart(start: string): StateMark | undefined {
  const [, serial, lineage] = /^[^{]*\{[^{]*?"serial":\s*(\d+),\s*"lineage":\s*"([\w-]+)"/.exec(start) ?? [];
  return serial && lineage ? { serial: Number(serial), lineage } : undefined;
}

/** A saved plan is a zip, unless OpenTofu encrypted it. `tfstate` is the state as refreshed, and `tfstate-prev` as stored. */
function statesIn(savedPlan: Uint8Array | undefined, names: string[]): (Buffer | undefined)[] {
  try {
    const files = savedPlan ? unzipSync(savedPlan, { filter: ({ name }) => names.includes(name) }) : {};
    return names.map((name) => files[name] && Buffer.from(files[name]));
  } catch {
    return [];
  }
}

export function markOfPlan(savedPlan: Uint8Array | undefined): StateMark | undefined {
  const [state] = statesIn(savedPlan, ['tfstate']);
  return state && markAtStart(state.subarray(0, STATE_START_BYTES).toString());
}

/**
 * Some backends write an empty state at `init`, as serial 1. A state that was filled and emptied has a higher serial.
 */
export function isNeverApplied(savedPlan: Uint8Array | undefined): boolean {
  return (markOfPlan(savedPlan)?.serial ?? 0) <= 1;
}

const StateFile = z.object({
  version: z.literal(4),
  serial: z.number(),
  lineage: z.string(),
  resources: z.array(
    z.object({
      module: z.string().optional(),
      mode: z.string(),
      type: z.string(),
      name: z.string(),
      instances: z.array(
        z.object({
          index_key: z.union([z.string(), z.number()]).optional(),
          deposed: z.string().optional(),
          attributes: z.custom<Json>(isObject),
        }),
      ),
    }),
  ),
});

function instancesIn({
  resources,
}: z.infer<typeof StateFile>): Pick<Tracked, 'address' | 'deposed' | 'type' | 'values'>[] {
  return resources
    .filter(({ mode }) => mode === 'managed')
    .flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, deposed, attributes }) => ({
        address: `${module ? `${module}.` : ''}${type}.${name}${key === undefined ? '' : `[${JSON.stringify(key)}]`}`,
        deposed,
        type,
        values: attributes,
      })),
    );
}

/** Undefined where the plan is encrypted, or its states are of a shape that this version does not know. Raw. */
export function refreshedStateIn(savedPlan: Uint8Array | undefined): RefreshedState | undefined {
  const [refreshed, previous] = statesIn(savedPlan, ['tfstate', 'tfstate-prev']).map(
    (bytes) => StateFile.safeParse(embeddedJson(bytes?.toString())).data,
  );
  if (!refreshed || !previous) return undefined;
  const stored = new Map(instancesIn(previous).map((instance) => [findingKey(instance), instance.values]));
  return {
    lineage: refreshed.lineage,
    serial: refreshed.serial,
    resources: instancesIn(refreshed).map((instance) => ({
      ...instance,
      stored: stored.get(findingKey(instance)) ?? instance.values,
      arguments: undefined,
      importing: false,
    })),
  };
}
