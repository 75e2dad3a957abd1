import type { Json } from '../../../../domain/json.js';
import {
  childrenOf,
  NETWORK_API,
  ROLE_ASSIGNMENTS,
  type Children,
  type MemberAttribute,
} from '../inventory/child-table.js';
import { assignedScopeOf, keyOf, parentsOf, typeOf } from '../resource-id.js';
import { textIn } from './values.js';

/** One kind of member of one type of parent. */
export interface MemberKind extends Children {
  member: MemberAttribute;
  /**
   * The member is an entry of the parent's property `path`, and not an ARM resource. It has the id that azurerm gives
   * it.
   */
  isEntry?: true;
}

/** Any resource or resource group can have role assignments. */
export const ASSIGNMENTS: MemberKind = { ...ROLE_ASSIGNMENTS, member: 'role_assignment' };

export const ACCESS_POLICIES: MemberKind = {
  path: 'accessPolicies',
  apiVersion: '2023-07-01',
  inline: 'access_policy',
  member: 'access_policy',
  isEntry: true,
};

const ENTRIES = new Map<string, MemberKind>([
  ['microsoft.keyvault/vaults', ACCESS_POLICIES],
  [
    'microsoft.network/virtualhubs/hubroutetables',
    { path: 'routes', apiVersion: NETWORK_API, inline: 'route', member: 'route', isEntry: true },
  ],
]);

/** The kinds of member that a parent can have, other than role assignments. */
export function kindsOf(parent: string): MemberKind[] {
  const entries = ENTRIES.get(typeOf(parent).toLowerCase());
  const children = childrenOf(parent).filter((kind): kind is MemberKind => kind.member !== undefined);
  return entries ? [...children, entries] : children;
}

export function collectionKey(parent: string, { member }: MemberKind): string {
  return `${keyOf(parent)} ${member}`;
}

/** `value` is in ARM's spelling or azurerm's. */
export function memberId(parent: string, kind: MemberKind, value: Json): string {
  if (kind !== ACCESS_POLICIES) return `${parent}/${kind.path}/${textIn(value, 'name')}`;
  const application = textIn(value, 'applicationId');
  return `${parent}/objectId/${textIn(value, 'objectId')}${application && `/applicationId/${application}`}`;
}

export interface Place {
  /** The parent's key. */
  parent: string;
  kind: MemberKind;
}

/** Finds a member's parent and kind. The result is undefined if the id is not a member's. */
export function locateMember(id: string): Place | undefined {
  const scope = assignedScopeOf(id);
  if (scope) return { parent: scope, kind: ASSIGNMENTS };
  const [, vault] = /^(.+\/microsoft\.keyvault\/vaults\/[^/]+)\/objectid\/./.exec(keyOf(id)) ?? [];
  if (vault) return { parent: vault, kind: ACCESS_POLICIES };
  const [parent = ''] = parentsOf(id);
  const kind = kindsOf(parent).find(({ path }) => keyOf(id).startsWith(`${keyOf(`${parent}/${path}`)}/`));
  return kind && kind !== ACCESS_POLICIES ? { parent, kind } : undefined;
}

/** A vault's policies are also written through `accessPolicies/add`, `replace` and `remove`. */
export function policyOperationOf(id: string): { vault: string; verb: string } | undefined {
  const [, vault, verb] = /^(.+\/microsoft\.keyvault\/vaults\/[^/]+)\/accesspolicies\/(\w+)$/.exec(keyOf(id)) ?? [];
  return vault && verb ? { vault, verb } : undefined;
}
