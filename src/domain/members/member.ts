import type { NamedResource, Tracked } from '../estate/tracked.js';
import type { ImportTarget } from '../fixes/draft.js';
import type { Json } from '../json.js';

/** One rule, route, policy or setting that a managed resource has live, whoever made it. Raw. */
export interface LiveMember {
  /** The same wherever it is named. It goes by meaning, since a cloud merges and splits rules. */
  key: string;
  /** What a person would call it within its collection, such as `tcp 22 from 0.0.0.0/0`. */
  label: string;
  value: Json;
  /** Its own id in the cloud, if it has one. */
  id?: string;
  /** How much it admits. Of two members of one collection, the one with the greater reach is the wider. */
  reach?: number;
  /** Why it is the cloud's own, and no drift. */
  builtIn?: string;
  /** Why it seems to be a controller's. Anybody can write a name or a description, so this never excuses an exposure. */
  byController?: string;
  /** The engine has shown that the code declares it, or already reports it as a difference. */
  isInPlan?: true;
  /** The key of a second parent, which reports it if any watched state manages that parent. */
  otherParent?: string;
  /** The member as a resource of its own. Risk is judged on this where the parent has no attribute that holds it. */
  asResource?: { type: string; values: Json };
  /** How to import it. Undefined if no resource can manage it alone. */
  target?: ImportTarget;
  /** It is an ordinary attribute of the parent, which the plan leaves alone. */
  isAttribute?: true;
}

/** All the live members of one kind that one parent has. Raw. */
export interface Collection {
  /** The parent's id in the cloud, with the attribute. */
  key: string;
  /** The parent's attribute that holds them, or a name in that style where it has none. */
  attribute: string;
  members: LiveMember[];
  /** The provider takes an unset argument for an empty one, so a plan removes whatever the code does not declare. */
  isExclusive?: true;
  /** It holds at most one member, which is the attribute's whole value. */
  isSingle?: true;
  /** Its member is a safeguard that is off. That opens nothing by itself, and old resources never had it on. */
  isSafeguard?: true;
  /** Its key is unique only within one account. */
  isPerAccount?: true;
  /** Why they could not be listed. */
  notChecked?: string;
}

export interface ParentCollection extends Collection {
  parent: Tracked & Partial<Pick<NamedResource, 'names'>>;
}

/** A member that a resource of its own manages. One whose `key` is its collection's stands for all of that collection. */
export interface OwnedMember extends Pick<LiveMember, 'key' | 'label' | 'reach'> {
  collection: string;
  isPerAccount?: true;
}

/** What one cloud's resources say of members by their values alone. */
export interface MemberRules {
  /** The collections that the provider refreshes into a parent, as `values` has them. */
  collectionsIn(type: string, values: Json): Collection[];
  ownedBy(resource: Pick<Tracked, 'type' | 'values'>): OwnedMember[];
}

/** Lists the collections that no plan refreshes. It throws only when aborted: a failure becomes `notChecked`. */
export type MemberLister = (state: NamedResource[], signal?: AbortSignal) => Promise<ParentCollection[]>;

/** What a finding says of the member that it is about. The finding's address and type are the parent's. */
export interface MemberFacts {
  /** The attribute and the member, such as `ingress tcp 22 from 0.0.0.0/0`. */
  name: string;
  id?: string;
  /** Keyed hashes of the member's key and of its collection's. */
  key: string;
  collection: string;
  /** It was there before the environment's first check. */
  predates?: true;
  importable?: true;
  /** The resources that declare members of the same collection which were deleted live. */
  replaces?: string[];
  /** It admits more than those did. */
  widens?: true;
}
