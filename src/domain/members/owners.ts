import type { StateAddress } from '../estate/facts.js';
import type { Tracked } from '../estate/tracked.js';
import { flatMap, groupBy } from '../lists.js';
import type { Collection, MemberRules, OwnedMember } from './member.js';

export type Owner = OwnedMember & { resource: Tracked };

/**
 * A member's key in the index that all environments share. It may include the account, because a role named "app" is a
 * different role in each account.
 */
export function fleetKey(
  key: string,
  { isPerAccount }: Pick<Collection, 'isPerAccount'>,
  { account = '' }: Tracked,
): string {
  return isPerAccount ? `${account} ${key}` : key;
}

export function fleetKeysOwnedBy(resource: Tracked, rules: MemberRules): string[] {
  return rules.ownedBy(resource).map((owned) => fleetKey(owned.key, owned, resource));
}

/** Finds the resources that manage a member, in this state and in the other watched states. */
export class Owners {
  /** The members that a resource of this state manages, and that somebody has deleted. */
  readonly deleted: Owner[];
  private readonly byKey: Map<string, Owner[]>;

  constructor(
    state: Tracked[],
    rules: MemberRules,
    private readonly managersElsewhere: (key: string) => StateAddress[] = () => [],
  ) {
    const all = flatMap(state, (resource) => rules.ownedBy(resource).map((owned) => ({ ...owned, resource })));
    this.byKey = groupBy(all, ({ key }) => key);
    this.deleted = all.filter(({ resource }) => resource.isDeleted);
  }

  inState(key: string): Tracked[] {
    return this.here(key).filter(({ importing }) => !importing);
  }

  elsewhere(key: string, collection: Collection, parent: Tracked): StateAddress[] {
    return this.managersElsewhere(fleetKey(key, collection, parent));
  }

  isManagedElsewhere(resourceKey: string): boolean {
    return this.managersElsewhere(resourceKey).length > 0;
  }

  private here(key: string): Tracked[] {
    return (this.byKey.get(key) ?? []).map(({ resource }) => resource);
  }
}
