import type { Tracked } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { isArmType, isExpression, type Declared } from '../what-if.js';
import { property } from '../audit/property-table.js';
import { keyOf } from '../resource-id.js';
import { ACCESS_POLICIES, kindsOf, memberId, policyOperationOf, type MemberKind, type Place } from './kinds.js';
import { flattened, textsIn } from './values.js';

// A template and azapi both declare a resource as the body of its request, which may hold its members.

export interface BodyMember extends Place {
  id: string;
  value: JsonObject;
}

/** Undefined for a resource of azurerm. */
export function bodyOf({ type, values }: Pick<Tracked, 'type' | 'values'>): Json | undefined {
  if (isArmType(type)) return values;
  const body = type.startsWith('azapi_') ? field(values, 'body') : undefined;
  // It is JSON text in azapi 1. A saved state keeps a dynamic value beside its type.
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

/** Those that the body of the resource `id` declares. */
export function membersInBody(id: string, body: Json | undefined): BodyMember[] {
  const operation = policyOperationOf(id);
  if (operation?.verb === 'remove') return [];
  if (operation) return membersOfList(operation.vault, ACCESS_POLICIES, listIn(body, ACCESS_POLICIES));
  return kindsOf(id).flatMap((kind) => membersOfList(id, kind, listIn(body, kind)));
}

/** Whether a what-if has worked out which member it is. */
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
      // ARM compares entries that have no name by their place, so one more shows as a change of another's fields.
      if (inside) return kind.isEntry ? [[listIn(whatIf.live, kind) ?? []].flat()[Number(index)] ?? null] : undefined;
      if (index) return [before];
      return list ? before : matched && property(before, kind.path);
    });
    return lists.flatMap((list) => membersOfList(address, kind, list)).map(({ id }) => keyOf(id));
  });
}
