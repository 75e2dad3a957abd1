import type { NamedResource, Tracked } from '../estate/tracked.js';
import type { ImportTarget } from '../fixes/draft.js';
import type { Json } from '../json.js';

/**
 * A rule, route, policy or setting that a managed resource has live, whoever created it. Its values are not redacted.
 */
export interface LiveMember {
  /**
   * Identifies the member wherever it appears. It is built from the member's meaning, because a cloud merges and splits
   * rules.
   */
  key: string;
  /** What a person would call the member within its collection, such as `tcp 22 from 0.0.0.0/0`. */
  label: string;
  value: Json;
  /** The member's own id in the cloud, if it has an id. */
  id?: string;
  /** How much traffic or access the member allows. Within a collection, a greater reach means a wider rule. */
  reach?: number;
  /** Set if the cloud itself provides the member, so that it is not drift. The text is the reason. */
  builtIn?: string;
  /**
   * Why a controller seems to manage the member. Anybody can write a name or a description, so this never suppresses an
   * exposure.
   */
  byController?: string;
  /** The engine has shown that the code declares it, or already reports it as a difference. */
  isInPlan?: true;
  /** The key of a second parent. If any watched state manages that parent, the member is reported there instead. */
  otherParent?: string;
  /** The member as a resource of its own. Risk is judged on this where the parent has no attribute that holds it. */
  asResource?: { type: string; values: Json };
  /** How to import the member. Undefined if no resource type can manage it alone. */
  target?: ImportTarget;
  /** The member is an ordinary attribute of the parent, which an apply would not change. */
  isAttribute?: true;
}

/** All the live members of one kind that one parent has. The values are not redacted. */
export interface Collection {
  /** The parent's id in the cloud, with the attribute. */
  key: string;
  /** The parent's attribute that holds the members. If there is no such attribute, a name in the same style. */
  attribute: string;
  members: LiveMember[];
  /** The provider treats an unset argument as empty, so a plan removes whatever the code does not declare. */
  isExclusive?: true;
  /** The collection has at most one member, which is the attribute's whole value. */
  isSingle?: true;
  /** The member is a safeguard that is turned off. That opens nothing by itself, and old resources never had it on. */
  isSafeguard?: true;
  /** The collection's key is unique only within one account. */
  isPerAccount?: true;
  /** Why the members could not be listed. */
  notChecked?: string;
  /** Set if the cloud was asked for them. An outage may pass by itself, and a refusal does not. */
  failure?: 'outage' | 'refusal';
}

export interface ParentCollection extends Collection {
  parent: Tracked & Partial<Pick<NamedResource, 'names'>>;
  /** The members were read out of the parent's values, and not listed from the cloud. */
  isRefreshed?: true;
}

/**
 * A member that a separate resource manages. If `key` is the collection's key, that resource manages the whole
 * collection.
 */
export interface OwnedMember extends Pick<LiveMember, 'key' | 'label' | 'reach'> {
  collection: string;
  isPerAccount?: true;
}

/** One cloud's rules for reading members out of a resource's values, without calling the cloud. */
export interface MemberRules {
  /** The collections that the provider refreshes into a parent, as `values` has them. */
  collectionsIn(type: string, values: Json): Collection[];
  ownedBy(resource: Pick<Tracked, 'type' | 'values'>): OwnedMember[];
}

/** Lists the collections that no plan refreshes. It throws only when aborted: a failure becomes `notChecked`. */
export type MemberLister = (state: NamedResource[], signal?: AbortSignal) => Promise<ParentCollection[]>;
