// The template functions that names, conditions and settings are commonly made with. Any other gives an unknown value.
import { isDeepStrictEqual } from 'node:util';
import { embeddedJson, isObject, keysOf, type Json } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import {
  access,
  barAmong,
  isKnown,
  isNull,
  itemsOf,
  jsonOf,
  lazy,
  listOf,
  namesOf,
  objectOf,
  partOf,
  scalar,
  unknown,
  valueOf,
  wordsOf,
  type Lazy,
  type Value,
} from './values.js';

const text = (json: Json | undefined): string => (typeof json === 'string' ? json : JSON.stringify(json));
const lower = (json: Json | undefined): string => text(json).toLowerCase();
const sequence = (json: Json): string | Json[] => (Array.isArray(json) ? json : text(json));

const MOST_ITEMS = 10_000;

function contains(holder: Json, item: Json): boolean {
  if (Array.isArray(holder)) return holder.some((other) => isDeepStrictEqual(other, item));
  return isObject(holder) ? keysOf(holder).map(lower).includes(lower(item)) : text(holder).includes(text(item));
}

/** These need all their arguments to be known. */
const PLAIN: Partial<Record<string, (...args: Json[]) => Json | undefined>> = {
  true: () => true,
  false: () => false,
  null: () => null,
  not: (value) => !value,
  equals: (a, b) => isDeepStrictEqual(a, b),
  differs: (a, b) => !isDeepStrictEqual(a, b),
  resembles: (a, b) => lower(a) === lower(b),
  contrasts: (a, b) => lower(a) !== lower(b),
  less: (a, b) => Number(a) < Number(b),
  lessorequals: (a, b) => Number(a) <= Number(b),
  greater: (a, b) => Number(a) > Number(b),
  greaterorequals: (a, b) => Number(a) >= Number(b),
  add: (a, b) => Number(a) + Number(b),
  sub: (a, b) => Number(a) - Number(b),
  mul: (a, b) => Number(a) * Number(b),
  div: (a, b) => Math.trunc(Number(a) / Number(b)),
  mod: (a, b) => Number(a) % Number(b),
  negate: (value) => -Number(value),
  min: (...values) => Math.min(...values.flat().map(Number)),
  max: (...values) => Math.max(...values.flat().map(Number)),
  int: Number,
  bool: (value) => ['true', '1'].includes(lower(value)),
  string: (value) => (typeof value === 'boolean' ? undefined : text(value)),
  json: (value) => [embeddedJson(`[${text(value)}]`)].flat()[0],
  contains,
  empty: (value) => isEmpty(value),
  length: (value) => (isObject(value) ? keysOf(value).length : sequence(value).length),
  range: (start, count) => Array.from({ length: Math.min(Number(count), MOST_ITEMS) }, (_, n) => Number(start) + n),
  take: (whole, count) => sequence(whole).slice(0, Math.max(0, Number(count))),
  skip: (whole, count) => sequence(whole).slice(Math.max(0, Number(count))),
  substring: (whole, start, length = Infinity) => text(whole).slice(Number(start)).slice(0, Number(length)),
  first: (whole) => sequence(whole).at(0),
  last: (whole) => sequence(whole).at(-1),
  split: (whole, by) => (typeof by === 'string' ? text(whole).split(by) : undefined),
  join: (items, by) => [items].flat().map(text).join(text(by)),
  replace: (whole, from, to) => text(whole).split(text(from)).join(text(to)),
  trim: (whole) => text(whole).trim(),
  toupper: (whole) => text(whole).toUpperCase(),
  padleft: (whole, length, filler = ' ') => text(whole).padStart(Number(length), text(filler)),
  startswith: (whole, part) => lower(whole).startsWith(lower(part)),
  endswith: (whole, part) => lower(whole).endsWith(lower(part)),
};

/** What the first argument would have to be, for the result to be `wanted`. */
const INVERSES: Partial<Record<string, (wanted: Json, other: Json | undefined) => Json>> = {
  not: (wanted) => !wanted,
  int: (wanted) => text(wanted),
  json: (wanted) => text(wanted),
  add: (wanted, other) => Number(wanted) - Number(other),
  sub: (wanted, other) => Number(wanted) + Number(other),
  mul: (wanted, other) => Math.trunc(Number(wanted) / Number(other)),
};

const fieldsOf = (object: Value): [string, Lazy][] =>
  namesOf(object).map((name) => [name, () => partOf(object, name) ?? scalar(null)]);

const isPlainObject = (value: Value): boolean => value.kind === 'object' && value.others === undefined;

/** A later operand wins. The trail leads to all of them, since a key could be added to any. */
export function merged(operands: Value[], isDeep: boolean): Value | undefined {
  const objects = operands.filter((operand) => !isNull(operand));
  if (!objects.every(isPlainObject)) return undefined;
  const field = (name: string): Value => {
    const parts = objects.flatMap((object) => partOf(object, name) ?? []);
    const nested = parts.slice(parts.findLastIndex((part) => !isPlainObject(part)) + 1);
    return (isDeep && nested.length > 1 ? merged(nested, true) : parts.at(-1)) ?? scalar(null);
  };
  const object = objectOf(objects.flatMap(namesOf).map((name) => [name, lazy(() => field(name))]));
  return { ...object, trail: operands.toReversed().flatMap(({ trail }) => trail) };
}

const membersOf = (items: Value[]): Value => listOf(items.map((item) => () => item));

export function joined(
  parts: Value[],
  keeps: (item: Value, index: number, all: Value[]) => boolean = () => true,
): Value | undefined {
  return parts.every(({ kind }) => kind === 'array')
    ? { ...membersOf(parts.flatMap(itemsOf).filter(keeps)), parts }
    : undefined;
}

const isFirstOfItsValue = (item: Value, index: number, all: Value[]): boolean =>
  all.findIndex((other) => isDeepStrictEqual(jsonOf(other), jsonOf(item))) === index;

/** Adding nothing to a value that is not known leaves that same value. */
function withoutEmpty(name: string, operands: Value[]): Value {
  const rest = operands.filter((operand) => !isEmpty(jsonOf(operand)));
  return rest.length === 1 && rest[0] ? rest[0] : unknown(name, rest);
}

function format(parts: Value[]): Value {
  const texts = parts.map(wordsOf);
  const solve = (wanted: Json): [Value, Json][] =>
    parts.flatMap((part, index): [Value, Json][] => {
      const before = texts.slice(0, index).join('');
      const after = texts.slice(index + 1).join('');
      if (part.trail.length < 2 || typeof wanted !== 'string') return [];
      if (!wanted.startsWith(before) || !wanted.slice(before.length).endsWith(after)) return [];
      const middle = wanted.slice(before.length, wanted.length - after.length);
      return [[part, typeof jsonOf(part) === 'number' && /^\d+$/.test(middle) ? Number(middle) : middle]];
    });
  return { ...valueOf(texts.join('')), bar: barAmong(parts), solve };
}

/** `decisive` is the value of one operand that settles the result. */
function logical(operands: Value[], decisive: boolean): Value | undefined {
  const values = operands.map(jsonOf);
  const open = operands.filter(({ kind }) => kind === 'unknown');
  if (!values.includes(decisive) && open.length) return open.length === 1 ? open[0] : undefined;
  return { ...scalar(values.includes(decisive) === decisive), solve: (wanted) => operands.map((own) => [own, wanted]) };
}

function coalesce(operands: Value[]): Value | undefined {
  const index = operands.findIndex((operand) => !isNull(operand));
  const chosen = operands.at(index);
  if (chosen?.kind === 'unknown' && index < operands.length - 1) {
    return { ...unknown('coalesce', operands.slice(index)), trail: chosen.trail, origin: chosen.origin };
  }
  const tried = index < 0 ? operands : operands.slice(0, index + 1);
  return chosen && { ...chosen, trail: tried.flatMap(({ trail }) => trail) };
}

/** These keep the trails of their arguments, or need only a part of them to be known. */
const TRACED: Partial<Record<string, (first: Value, all: Value[]) => Value | undefined>> = {
  any: (value) => value,
  array: (value) => (value.kind === 'array' ? value : value.kind === 'unknown' ? undefined : membersOf([value])),
  format: (_, parts) => format(parts),
  and: (_, operands) => logical(operands, false),
  or: (_, operands) => logical(operands, true),
  coalesce: (_, operands) => coalesce(operands),
  union: (_, all) => merged(all, true) ?? joined(all, isFirstOfItsValue) ?? withoutEmpty('union', all),
  shallowmerge: (list) => (list.kind === 'array' ? merged(itemsOf(list), false) : undefined),
  flatten: (list) => (list.kind === 'array' ? joined(itemsOf(list)) : undefined),
  concat: (_, all) =>
    joined(all) ?? (all.some(({ kind }) => kind === 'array') ? withoutEmpty('concat', all) : format(all)),
  first: (list) => (list.kind === 'array' ? access(list, 0) : undefined),
  last: (list) => (list.kind === 'array' ? access(list, list.items.length - 1) : undefined),
  length: (list) => (list.kind === 'array' ? scalar(list.items.length) : undefined),
  empty: (value) => (value.kind === 'array' || isPlainObject(value) ? scalar(isEmpty(jsonOf(value))) : undefined),
  contains: (holder, [, key]) =>
    isPlainObject(holder) && key?.kind === 'scalar' ? scalar(!!partOf(holder, String(key.value))) : undefined,
  tolower: (value) => ({
    ...valueOf(wordsOf(value).toLowerCase()),
    bar: barAmong([value]),
    solve: (wanted) => [[value, wanted]],
  }),
  objectkeys: (object) => (isPlainObject(object) ? valueOf(namesOf(object).sort()) : undefined),
  items: (object) => {
    const entry = ([key]: [string, Lazy]): Value =>
      objectOf([
        ['key', () => scalar(key)],
        ['value', () => access(object, key)],
      ]);
    const sorted = fieldsOf(object).sort(([a], [b]) => a.localeCompare(b, 'en'));
    return isPlainObject(object)
      ? membersOf(sorted.map((own) => ({ ...entry(own), item: access(object, own[0]) })))
      : undefined;
  },
  readenvironmentvariable: (_, all) => ({ ...unknown('variable', all), bar: 'variable' }),
  getsecret: (_, all) => ({ ...unknown('secret', all), bar: 'secure' }),
};

/** `name` is in lower case. */
export function applyFunction(name: string, args: Value[]): Value {
  const [first] = args;
  const traced = first && Object.hasOwn(TRACED, name) ? TRACED[name]?.(first, args) : undefined;
  if (traced) return traced;
  const inputs = args.map(jsonOf);
  const result = Object.hasOwn(PLAIN, name) && isKnown(inputs) ? PLAIN[name]?.(...inputs) : undefined;
  if (result === undefined) return unknown(name, args);
  const inverse = INVERSES[name];
  const solve = first && inverse && ((wanted: Json): [Value, Json][] => [[first, inverse(wanted, inputs[1])]]);
  return { ...valueOf(result), bar: barAmong(args), solve };
}
