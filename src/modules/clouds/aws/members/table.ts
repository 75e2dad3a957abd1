import { field, type Json } from '../../../../domain/json.js';
import type { Collection, OwnedMember } from '../../../../domain/members/member.js';
import { textsOf as textsIn } from '../../../../domain/risk/blocks.js';

/** By resource type: the collections that a parent holds, and the members that a resource of its own manages. */
export interface MemberTable {
  parents: Record<string, (values: Json) => Collection[]>;
  owners: Record<string, (values: Json) => OwnedMember[]>;
}

export function itemsOf(values: Json, key: string): Json[] {
  const items = field(values, key);
  return Array.isArray(items) ? items : [];
}

export function textsOf(values: Json, key: string): string[] {
  return textsIn(field(values, key));
}
