import type { Expression } from '../../../../../infra/hcl/editing/tree.js';
import { evaluate, type Scope } from './evaluate.js';
import { asSet, called } from './functions.js';
import { fromJson, isAbsent, isListable, MISSING, toJson, type Value } from './value.js';

function asObject(value: Value, given: Map<string, Value>, fields: Expression<'object'>, scope: Scope): Value {
  const data = new Map<string, Value>();
  for (const { key, value: type } of fields.entries) {
    const name = key.kind === 'literal' ? String(key.value) : '';
    const isOptional = type.kind === 'call' && type.name === 'optional';
    const [inner, fallback] = isOptional ? type.items : [type];
    const own = given.get(name);
    if (!own && !isOptional) return MISSING;
    // The type's default is every caller's, so the trail leads to this caller's value alone.
    const filled = {
      ...fromJson((fallback && toJson(evaluate(fallback, scope))) ?? null),
      origins: own?.origins ?? [],
    };
    data.set(name, withType(own && !isAbsent(own) ? own : filled, inner, scope));
  }
  return { ...value, data };
}

/** A value as a variable's type leaves it: optional fields filled in, undeclared ones dropped, sets sorted. */
export function withType(value: Value, type: Expression | undefined, scope: Scope): Value {
  const { data } = value;
  if (isAbsent(value)) return value;
  if (type?.kind === 'name')
    return type.name === 'string' || type.name === 'number' ? called(`to${type.name}`, [value]) : value;
  if (type?.kind !== 'call' || type.name === 'tuple' || !isListable(value)) return value;
  const [inner] = type.items;
  if (data instanceof Map) {
    if (inner?.kind === 'object') return asObject(value, data, inner, scope);
    return { ...value, data: new Map([...data].map(([key, item]) => [key, withType(item, inner, scope)])) };
  }
  const list = { ...value, isSet: false, data: (data as Value[]).map((item) => withType(item, inner, scope)) };
  return type.name === 'set' ? (asSet(list) ?? list) : list;
}
