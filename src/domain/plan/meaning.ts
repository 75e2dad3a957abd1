import { embeddedJson, field, isObject, mapFields, type Json, type JsonObject } from '../json.js';
import { oncePerName } from '../lists.js';

/** Stands in for a value that is known only after an apply. */
export const UNKNOWN = '\u0000unknown';

export function withUnknowns(value: Json | undefined, mask: Json | undefined): Json {
  if (mask === true) return UNKNOWN;
  if (Array.isArray(mask) && Array.isArray(value)) {
    return Array.from({ length: Math.max(mask.length, value.length) }, (_, i) => withUnknowns(value[i], mask[i]));
  }
  if (!isObject(mask) || !isObject(value)) return value ?? null;
  return { ...value, ...mapFields(mask, (inner, key) => withUnknowns(field(value, key), inner)) };
}

export function isEmpty(value: Json | undefined): boolean {
  if (value === undefined || value === null || value === '') return true;
  return typeof value === 'object' && (Array.isArray(value) ? value : Object.keys(value)).length === 0;
}

export function isPolicy(document: Json | undefined): document is JsonObject {
  return field(document, 'Statement') !== undefined;
}

const POLICY_LISTS = new Set(['Statement', 'Action', 'NotAction', 'Resource', 'NotResource']);

/** IAM reads one value as a list of one, and gives the order of a list no meaning. */
function normalisePolicy(value: Json, keys: string[] = []): Json {
  const isList =
    POLICY_LISTS.has(keys.at(-1) ?? '') || /^(Not)?Principal$/.test(keys.at(-2) ?? '') || keys.at(-3) === 'Condition';
  const normalise = (item: Json): Json =>
    isObject(item) ? mapFields(item, (inner, key) => normalisePolicy(inner, [...keys, key])) : item;
  if (!isList && !Array.isArray(value)) return normalise(value);
  const items = new Map([value].flat().map((item) => [exactText(normalise(item)), normalise(item)]));
  return [...items.keys()].sort().map((text) => items.get(text) ?? null);
}

/** The JSON document in a string, with a policy in its normal form. */
export function documentIn(value: Json | undefined): Json | undefined {
  const document = embeddedJson(value);
  return isPolicy(document) ? normalisePolicy(document) : document;
}

const quoted = oncePerName((name) => JSON.stringify(name));

function serialise(value: Json, inner: (value: Json | undefined) => string): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(inner).join()}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${quoted(key)}:${inner(value[key])}`).join()}}`;
}

/** Whether two values have the same `exactText`, without writing it. */
export function isExactly(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isExactly(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isExactly(a[key], field(b, key)));
}

/** Equal only for equal JSON, whatever the order of keys. */
export function exactText(value: Json | undefined): string {
  return value === undefined ? 'absent' : serialise(value, exactText);
}

/** Whether two values have the same `meaningText`. */
export function meansTheSame(a: Json | undefined, b: Json | undefined): boolean {
  return isExactly(a, b) || meaningText(a) === meaningText(b);
}

/**
 * Equal for values that a provider treats alike: null, "", [] and {} are one value, and a policy is read by
 * meaning. A map entry that holds "" still differs from a missing one.
 */
export function meaningText(value: Json | undefined): string {
  if (value === undefined) return 'absent';
  if (isEmpty(value)) return 'null';
  const document = documentIn(value);
  return isPolicy(document) ? `policy:${exactText(document)}` : serialise(value, meaningText);
}
