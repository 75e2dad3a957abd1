import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { field, isObject, keysOf, mapFields, type Json } from '../../../src/domain/json.js';
import { objectOr } from '../store.js';
import { member } from './expressions.js';

export const asText = (value: Json | undefined): string => (typeof value === 'string' ? value : JSON.stringify(value));

const digestOf = (values: Json[]): string => createHash('sha256').update(JSON.stringify(values)).digest('hex');

const lengthOf = (value: Json | undefined): number =>
  typeof value === 'string' || Array.isArray(value) ? value.length : keysOf(value).length;

/** Objects are merged at every depth. Of two lists inside them, the later one counts. */
function merged(earlier: Json | undefined, later: Json): Json {
  if (!isObject(earlier) || !isObject(later)) return later;
  return { ...earlier, ...mapFields(later, (value, key) => merged(field(earlier, key), value)) };
}

function union(...values: Json[]): Json {
  if (!Array.isArray(values[0])) return values.map(objectOr).reduce<Json>(merged, {});
  const all = values.flat();
  return all.filter((item, index) => all.findIndex((other) => isDeepStrictEqual(item, other)) === index);
}

function contains(holder: Json, item: Json): boolean {
  if (Array.isArray(holder)) return holder.some((other) => isDeepStrictEqual(item, other));
  return typeof holder === 'string' ? holder.includes(asText(item)) : member(holder, item) !== undefined;
}

/** `type` is like `Microsoft.Network/virtualNetworks/subnets`, with one name for each level. */
export function idIn(scope: string, type: string, names: string[]): string {
  const [namespace = '', ...kinds] = type.split('/');
  if (/^Microsoft\.Resources\/resourceGroups$/i.test(type)) return `${scope}/resourceGroups/${names.join()}`;
  return `${scope}/providers/${namespace}/${kinds.map((kind, index) => `${kind}/${names[index] ?? ''}`).join('/')}`;
}

/** The template functions that need nothing but their arguments. The hashes are not Azure's. */
export const FUNCTIONS: Partial<Record<string, (...args: Json[]) => Json>> = {
  true: () => true,
  false: () => false,
  null: () => null,
  not: (value) => !value,
  and: (...values) => values.every(Boolean),
  or: (...values) => values.some(Boolean),
  equals: (a, b) => isDeepStrictEqual(a, b),
  coalesce: (...values) => values.find((value) => value !== null) ?? null,
  add: (a, b) => Number(a) + Number(b),
  length: lengthOf,
  empty: (value) => lengthOf(value) === 0,
  string: asText,
  tolower: (text) => asText(text).toLowerCase(),
  format: (text, ...values) => asText(text).replace(/\{(\d+)\}/g, (_, index: string) => asText(values[Number(index)])),
  concat: (...values) => (Array.isArray(values[0]) ? values.flat() : values.map(asText).join('')),
  range: (start, length) => Array.from({ length: Number(length) }, (_, index) => Number(start) + index),
  createarray: (...values) => values,
  createobject: (...pairs) =>
    Object.fromEntries(pairs.flatMap((key, index) => (index % 2 ? [] : [[asText(key), pairs[index + 1] ?? null]]))),
  union,
  contains,
  shallowmerge: (objects) => Object.fromEntries([objects].flat().flatMap((object) => Object.entries(objectOr(object)))),
  flatten: (lists) => [lists].flat(2),
  items: (object) => keysOf(object).map((key) => ({ key, value: field(object, key) ?? null })),
  take: (whole, count) => (Array.isArray(whole) ? whole : asText(whole)).slice(0, Number(count)),
  json: (text) => JSON.parse(asText(text)) as Json,
  less: (a, b) => Number(a) < Number(b),
  mul: (a, b) => Number(a) * Number(b),
  tryget: (holder, key) => member(holder, key) ?? null,
  uniquestring: (...values) => digestOf(values).slice(0, 13),
  guid: (...values) => digestOf(values).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'),
  extensionresourceid: (scope, type, ...names) => idIn(asText(scope), asText(type), names.map(asText)),
};
