import { textOf, type Tracked } from '../../../../domain/estate/tracked.js';
import { field, type Json } from '../../../../domain/json.js';
import type { Collection, MemberRules, OwnedMember } from '../../../../domain/members/member.js';
import { armIdentityOf, isAzureResource } from '../inventory/names.js';
import { bodyOf, isIdentified, membersInBody, membersOfList } from './bodies.js';
import { describeMember } from './describe.js';
import { collectionKey, kindsOf, locateMember, policyOperationOf, type Place } from './kinds.js';
import { flattened } from './values.js';

/** For these types, azurerm refreshes every member into a block, whoever created it. */
const REFRESHES_MEMBERS = new Set([
  'azurerm_network_security_group',
  'azurerm_route_table',
  'azurerm_virtual_network',
  'azurerm_key_vault',
  'azurerm_virtual_hub_route_table',
]);

/** These types change a resource that something else has created. */
const ONLY_WRITES = /^azapi_(?:update_resource|resource_action)$/;

export function refreshesMembers(type: string): boolean {
  return REFRESHES_MEMBERS.has(type);
}

/**
 * The ARM id that a resource creates and deletes. An association has none, because its id belongs to another resource.
 */
export function managedIdOf({ type, values }: Pick<Tracked, 'type' | 'values'>): string | undefined {
  const identity = isAzureResource({ type }) && !ONLY_WRITES.test(type) ? armIdentityOf(type, values) : undefined;
  // The id of an assignment in another tenant ends with that tenant, as an association's does with its other half.
  return identity?.links && type !== 'azurerm_role_assignment' ? undefined : identity?.id;
}

function collectionsIn(type: string, values: Json): Collection[] {
  if (!refreshesMembers(type)) return [];
  const parent = textOf(values, 'id');
  return kindsOf(parent).flatMap((kind) => {
    if (!kind.inline) return [];
    const blocks = membersOfList(parent, kind, field(values, kind.inline));
    const members = blocks.map(({ id, value }) => describeMember(id, kind, value));
    return [{ key: collectionKey(parent, kind), attribute: kind.inline, members }];
  });
}

function owned(id: string, { parent, kind }: Place, value: Json): OwnedMember {
  const { key, label, reach } = describeMember(id, kind, value);
  return { key, label, reach, collection: collectionKey(parent, kind) };
}

/** Finds the members that a resource manages from its id, so this works whatever a provider version calls the type. */
function ownedBy(resource: Pick<Tracked, 'type' | 'values'>): OwnedMember[] {
  const body = bodyOf(resource);
  const id = managedIdOf(resource);
  const place = id && locateMember(id);
  if (place) return [owned(id, place, body === undefined ? resource.values : flattened(body))];
  // azapi refreshes a parent's body, which then is no longer what its code declares.
  const written = id ?? textOf(resource.values, 'id');
  const isDeclaration = !resource.type.startsWith('azapi_') || policyOperationOf(written) !== undefined;
  const inside = isDeclaration && body !== undefined ? membersInBody(written, body) : [];
  return inside.filter(isIdentified).map((member) => owned(member.id, member, member.value));
}

export const AZURE_MEMBERS: MemberRules = { collectionsIn, ownedBy };
