import { findingKey } from '../findings/finding.js';
import { field, type Json } from '../json.js';
import { flatMap } from '../lists.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import type { Plan } from '../plan/plan.js';

/** A resource of the state, or one that the plan is about to import. Its values are not redacted. */
export interface Tracked {
  address: string;
  deposed?: string;
  type: string;
  /** The live values, or the last known ones if the resource is gone. */
  values: Json;
  /** The values that the state had before this plan's refresh. */
  stored: Json;
  /** The arguments that its code sets; undefined once the code is gone. */
  arguments: string[] | undefined;
  importing: boolean;
  /** The resource is in the state, and the refresh found it gone. */
  isDeleted?: boolean;
  /** The resource's account, in a cloud where names repeat between accounts. */
  account?: string;
  /** For an engine without a state: the values that the template gives the resource. */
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
  /** The serial rises with every write of the state. */
  serial: number;
}

/** The names by which a cloud knows a tracked resource. Not redacted. */
export interface LiveNames {
  id: string;
  /** Two states have the same claim only if they manage the same aspect of the same object. */
  claim: string;
  /** The keys that a listing or an audit log may use. The first is the resource's own. The rest are of what it manages. */
  keys: string[];
  /** The keys of children that are not in the state, but that the resource's own plan shows as a live edit. */
  planned?: string[];
  /** The keys under which the cloud's inventory lists the resource and what it made, where those differ from `keys`. */
  listed?: string[];
  /** A write in the audit log concerns the resource if one of these is among the write's targets. */
  mentions: string[];
  /** The audit logs that record writes to the resource. */
  feeds: string[];
}

export type NamedResource = Tracked & { names: LiveNames };

export function trackedIn({ resources, drift, configuration }: Plan): Tracked[] {
  const stored = new Map(drift.map((change) => [findingKey(change), change.before]));
  return flatMap(resources, ({ address, deposed, type, managed, before, importing }) => {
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
