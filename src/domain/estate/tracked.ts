import { field, type Json } from '../json.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import type { Plan } from '../plan/plan.js';
import { findingKey } from '../findings/finding.js';

/** A resource of the state, or one that the plan is about to import. Its values are raw. */
export interface Tracked {
  address: string;
  deposed?: string;
  type: string;
  /** As it is live, or as it last was. */
  values: Json;
  /** As the state had it before this plan's refresh. */
  stored: Json;
  /** The arguments that its code sets; undefined once the code is gone. */
  arguments: string[] | undefined;
  importing: boolean;
  /** The state has it, and the refresh found it gone. */
  isDeleted?: boolean;
  /** The cloud's account that it is in, where names repeat between accounts. */
  account?: string;
  /** In a what-if: what the template gives it. */
  template?: Json;
  /** The top-level arguments in its `ignore_changes`, or `all`. */
  ignored?: string[];
  /** The arguments that its code is sure to set, whatever its variables hold. */
  certain?: string[];
}

/** A state as a plan refreshed it. */
export interface RefreshedState {
  resources: Tracked[];
  /** Empty for a state that has never been written. */
  lineage: string;
  /** It rises with every write of the state. */
  serial: number;
}

/** How a cloud knows a tracked resource. Raw. */
export interface LiveNames {
  id: string;
  /** The same in two states only if they manage one object in the same respect. */
  claim: string;
  /** What a listing or a creation may call it. The first is its own; the rest are what it manages. */
  keys: string[];
  /** The keys of what is live inside it and not in the state, where its own plan shows that as a live edit. */
  planned?: string[];
  /** A write concerns it if the write has one of these among its targets. */
  mentions: string[];
  /** The logs that hold its writes. */
  feeds: string[];
}

export type NamedResource = Tracked & { names: LiveNames };

export function trackedIn({ resources, drift, configuration }: Plan): Tracked[] {
  const stored = new Map(drift.map((change) => [findingKey(change), change.before]));
  return resources.flatMap(({ address, deposed, type, managed, before, importing }) => {
    const earlier = stored.get(findingKey({ address, deposed })) ?? before;
    if (!managed || earlier === null) return [];
    const configured = configuration.get(withoutInstanceKeys(address));
    const given = configured && [...configured.arguments.keys()];
    // A provider takes an empty text for an unset argument.
    const certain = given?.filter((name) => (configured?.constants.get(name) ?? '') !== '');
    return [
      {
        address,
        deposed,
        type,
        values: before ?? earlier,
        stored: earlier,
        arguments: given,
        certain,
        importing,
        isDeleted: before === null,
      },
    ];
  });
}

/** Empty where the attribute is not a string. */
export function textOf(values: Json | undefined, key: string): string {
  const value = field(values, key);
  return typeof value === 'string' ? value : '';
}
