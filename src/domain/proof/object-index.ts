import type { CloudRules } from '../cloud-rules.js';
import { groupBy } from '../lists.js';
import type { ComparedResource, ResourceChange } from '../plan/plan.js';
import { idsOf, isSameObject, lookupId, type ObjectIds } from './object-ids.js';

/** What it takes to find an object again in a later plan. Ids that are compared must all be raw, or all be hashed. */
export interface Identified {
  /** The finding key of the object's address. */
  key: string;
  type: string;
  ids: ObjectIds;
  /** The ids that the state had before the refresh. Either set identifies the object. */
  storedIds?: ObjectIds;
}

export interface PlannedObject<Change extends ComparedResource = ResourceChange> extends Identified {
  change: Change;
}

/** Finds the objects of an earlier plan among those of a later plan, also after a `moved` block or `state mv`. */
export class ObjectIndex<T extends Identified> {
  private readonly byKey: Map<string, T>;
  private readonly byId: Map<string, T[]>;

  constructor(
    readonly objects: T[],
    private readonly rules: CloudRules,
  ) {
    this.byKey = new Map(objects.map((object) => [object.key, object]));
    this.byId = groupBy(objects, ({ ids }) => lookupId(ids));
  }

  /** The same object, at the same address or under the same type elsewhere. With no ids, it is whatever has the address. */
  find(wanted: Identified): T | undefined {
    return this.findInPlace(wanted) ?? this.namesakes(wanted).find((object) => this.isSame(wanted, object));
  }

  findInPlace(wanted: Identified): T | undefined {
    const object = this.byKey.get(wanted.key);
    return object && this.isSame(wanted, object) ? object : undefined;
  }

  /** The objects with the same type and `id`. Where that id is a name, a replacement of the object is among them. */
  namesakes({ type, ids }: Identified): T[] {
    const id = lookupId(ids);
    return id ? (this.byId.get(id) ?? []).filter((object) => object.type === type) : [];
  }

  /** Removes and returns an object that has the same ids and that `accepts` allows, so that it stands for no other. */
  take(wanted: Identified, accepts: (object: T) => boolean): T | undefined {
    const candidates = this.byId.get(lookupId(wanted.ids)) ?? [];
    const position = candidates.findIndex((object) => accepts(object) && this.isSame(wanted, object));
    return position < 0 ? undefined : candidates.splice(position, 1)[0];
  }

  /** The objects that no earlier object has in place. Ids are not always unique, so only these can have moved. */
  arrivalsSince(earlier: Identified[]): ObjectIndex<T> {
    const stayed = new Set(earlier.map((object) => this.findInPlace(object)));
    const arrivals = this.objects.filter((object) => !stayed.has(object));
    return new ObjectIndex(arrivals, this.rules);
  }

  private isSame({ ids }: Identified, object: T): boolean {
    return [object.ids, object.storedIds].some((known) => known && isSameObject(ids, known, this.rules));
  }
}

/** The objects that exist when a plan is made. `changes` is by finding key. */
export function indexPlannedObjects<Change extends ComparedResource>(
  { changes, rules }: { changes: ReadonlyMap<string, Change>; rules: CloudRules },
  hash = (ids: ObjectIds): ObjectIds => ids,
): ObjectIndex<PlannedObject<Change>> {
  const objects = [...changes]
    .filter(([, { before }]) => before !== null)
    .map(([key, change]) => ({ key, type: change.type, ids: hash(idsOf(change.type, change.before, rules)), change }));
  return new ObjectIndex(objects, rules);
}
