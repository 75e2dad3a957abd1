import type { Tracked } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { property } from '../audit/property-table.js';
import { keyOf } from '../resource-id.js';
import { isArmType, isExpression, type Declared } from '../what-if.js';
import { ACCESS_POLICIES, kindsOf, memberId, policyOperationOf, type MemberKind, type Place } from './kinds.js';
import { flattened, textsIn } from './values.js';

// A template and azapi both declare a resource as the body of its request, which may hold its members.

export interface BodyMember extends Place {
  id: string;
  value: JsonObject;
}

/** The request body that a template or an azapi resource declares. An azurerm resource has none. */
export function bodyOf({ type, values }: Pick<Tracked, 'type' | 'values'>): Json | undefined {
  if (isArmType(type)) return values;
  const body = type.startsWith('azapi_') ? field(values, 'body') : undefined;
  // In azapi 1 the body is JSON text. A saved state wraps a dynamic value together with its type.
  return keysOf(body).join() === 'type,value' ? field(body, 'value') : (embeddedJson(body) ?? body);
}

export function listIn(body: Json | undefined, { path }: MemberKind): Json | undefined {
  return property(property(body, 'properties'), path);
}

export function membersOfList(parent: string, kind: MemberKind, list: Json | undefined): BodyMember[] {
  return (Array.isArray(list) ? list : [])
    .map(flattened)
    .map((value) => ({ parent: keyOf(parent), kind, id: memberId(parent, kind, value), value }));
}

/** The members that the body of the resource `id` declares. */
export function membersInBody(id: string, body: Json | undefined): BodyMember[] {
  const operation = policyOperationOf(id);
  if (operation?.verb === 'remove') return [];
  if (operation) return membersOfList(operation.vault, ACCESS_POLICIES, listIn(body, ACCESS_POLICIES));
  return kindsOf(id).flatMap((kind) => membersOfList(id, kind, listIn(body, kind)));
}

/** Whether the what-if evaluated enough of a member to identify it. */
export function isIdentified({ value }: BodyMember): boolean {
  return !textsIn(value, 'name', 'objectId', 'applicationId').some(isExpression);
}

export function keysInBody(id: string, body: Json | undefined): string[] {
  return membersInBody(id, body)
    .filter(isIdentified)
    .map((member) => keyOf(member.id));
}

/** The live members that a what-if reports as differences of their parent. */
export function reportedKeys({ address, whatIf }: Declared): string[] {
  return kindsOf(address).flatMap((kind) => {
    const pattern = new RegExp(`^properties(?:\\.(${kind.path})(?:\\.(\\d+)(\\..+)?)?)?$`, 'i');
    const lists = whatIf.reported.map(({ path, before }): Json | undefined => {
      const [matched, list, index, inside] = pattern.exec(path) ?? [];
      // ARM compares unnamed entries by position, so an added entry shows as a change to another entry's fields.
      if (inside) return kind.isEntry ? [[listIn(whatIf.live, kind) ?? []].flat()[Number(index)] ?? null] : undefined;
      if (index) return [before];
      return list ? before : matched && property(before, kind.path);
    });
    return lists.flatMap((list) => membersOfList(address, kind, list)).map(({ id }) => keyOf(id));
  });
}
