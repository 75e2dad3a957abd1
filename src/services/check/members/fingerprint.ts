import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import type { Fleet } from '../../../domain/estate/resource-index.js';
import type { RefreshedState } from '../../../domain/estate/tracked.js';
import { exactText } from '../../../domain/plan/meaning.js';
import { refreshedAttributes } from '../../../domain/members/refresh-only.js';
import type { ParentCollection } from '../../../domain/members/member.js';
import { Owners } from '../../../domain/members/owners.js';
import { isParent, refreshedCollections } from '../../../domain/members/subtract.js';

/**
 * All that is live and can change what a check says of members, read from the saved plan's own state. While it stays
 * the same, so does the report, and `show` is not needed. Raw.
 */
export function liveFingerprint(
  { resources, lineage, serial }: RefreshedState,
  listed: ParentCollection[],
  others: Fleet,
): string {
  const parents = resources.filter(isParent);
  const owners = new Owners(resources, CLOUD_RULES, (key) => others.managersOf(key));
  const lines = [...refreshedCollections(parents, CLOUD_RULES), ...listed].flatMap((collection) => {
    const isElsewhere = (key: string): boolean => owners.elsewhere(key, collection, collection.parent).length > 0;
    const unowned = collection.members.filter(({ key }) => owners.inState(key).length === 0);
    return [
      `${collection.key} ${collection.notChecked ?? ''} ${collection.members.length}`,
      ...unowned.map(
        ({ key, value }) => `${key} ${exactText(value)} ${String(isElsewhere(key) || isElsewhere(collection.key))}`,
      ),
    ];
  });
  const changed = refreshedAttributes(parents, CLOUD_RULES).map(
    ({ resource, attribute, live }) => `${resource.address} ${attribute} ${exactText(live)}`,
  );
  return [`${lineage} ${serial}`, ...lines.sort(), ...changed].join('\n');
}
