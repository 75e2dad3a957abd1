import type { Json } from '../../../../../domain/json.js';
import { byText } from '../../../../../domain/lists.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import { text, TEXT_FUNCTIONS, type Traced } from './text-functions.js';
import {
  entriesOf,
  fails,
  fromJson,
  isAbsent,
  isListable,
  memberOf,
  membersOf,
  MISSING,
  Opaque,
  opaque,
  originsOf,
  scalarOf,
  termOf,
  toJson,
  withOrigins,
  type Origin,
  type Value,
} from './value.js';

/** The engine's own limit. */
const LONGEST_RANGE = 1024;

function joined(parts: Value[], data: Value['data']): Value {
  const unknown = parts.map((part) => (part.data instanceof Opaque ? termOf(part) : (part.rest ?? '')));
  return { data, origins: [{ kind: 'parts', parts }], rest: unknown.join('') };
}

export function merged(...parts: Value[]): Value {
  return joined(parts, new Map(parts.flatMap(entriesOf).map(([key, member]) => [String(key), member])));
}

const concatenated = (...parts: Value[]): Value => joined(parts, parts.flatMap(membersOf));

function flattened(list: Value): Value {
  const items = membersOf(list).map((item) => (Array.isArray(item.data) ? flattened(item) : item));
  const isList = ({ data }: Value): boolean => Array.isArray(data) || data instanceof Opaque;
  const parts = items.filter(isList);
  return joined(
    parts.length && isListable(list) ? [...parts, list] : [list],
    items.flatMap((item) => (isList(item) ? membersOf(item) : [item])),
  );
}

function rearranged(list: Value, arrange: (items: Value[]) => Value[], isSet = false): Value | undefined {
  if (list.data instanceof Opaque || isAbsent(list)) return list;
  return Array.isArray(list.data)
    ? { ...joined([list], arrange(membersOf(list))), isSet, convert: list.convert }
    : undefined;
}

const distinct = (items: Value[]): Value[] => [...new Map(items.map((item) => [termOf(item), item])).values()];
const sorted = (items: Value[]): Value[] => items.toSorted(byText((item) => String(scalarOf(item) ?? '')));

export function asSet(list: Value): Value | undefined {
  return rearranged(list, (items) => sorted(distinct(items)), true);
}

/** The first option that has a value. The result can also be changed by giving a value to an earlier option. */
function firstOf(options: Value[], isSkipped: (option: Value) => boolean): Value {
  const position = options.findIndex((option) => !isSkipped(option));
  const taken = options[position] ?? MISSING;
  const gaps = (position < 0 ? options : options.slice(0, position)).map(
    (value) => ({ kind: 'instead', value }) as const,
  );
  // A document is a text that is there, even where some of what it says is not known.
  if (!(taken.data instanceof Opaque) || originsOf(taken, 'encoded').length)
    return { ...taken, origins: [...gaps, ...taken.origins] };
  return { ...withOrigins(opaque('first', options), ...gaps), computed: taken.computed };
}

function keyed(collection: Value, key: Value | undefined, pick: (key: string | number) => Value): Value | undefined {
  const name = key && scalarOf(key);
  if (name === undefined) return undefined;
  return isAbsent(collection) ? memberOf(collection, String(name)) : pick(String(name));
}

function converted(value: Value, convert: (scalar: string | number | boolean) => Value['data']): Value {
  const scalar = scalarOf(value);
  return scalar === undefined ? value : { ...value, data: convert(scalar) };
}

function withoutSome(
  list: Value,
  others: Value[],
  isKept: (isInAll: boolean, isInAny: boolean) => boolean,
): Value | undefined {
  if ([list, ...others].some((set) => toJson(set) === undefined)) return undefined;
  const terms = others.map((other) => new Set(membersOf(other).map(termOf)));
  const isStaying = (item: Value): boolean => {
    const found = terms.map((set) => set.has(termOf(item)));
    return isKept(found.every(Boolean), found.some(Boolean));
  };
  return rearranged(list, (items) => sorted(distinct(items)).filter(isStaying), true);
}

function zipped(keys: Value, values: Value = MISSING): Value | undefined {
  const names = toJson(keys);
  if (!Array.isArray(names) || !isListable(values)) return undefined;
  return { data: new Map(names.map((name, index) => [text(name), memberOf(values, index)])), origins: [] };
}

function product(...lists: Value[]): Value | undefined {
  if (!lists.every(isListable)) return undefined;
  const rows = lists.reduce<Value[][]>(
    (all, list) => all.flatMap((row) => membersOf(list).map((item) => [...row, item])),
    [[]],
  );
  return { data: rows.map((data) => ({ data, origins: [] })), origins: [] };
}

function valuesOf(source: Value): Value | undefined {
  if (!isListable(source)) return undefined;
  const data = membersOf(source).map((item) => withOrigins(item, { kind: 'made-from', source, item }));
  return { data, origins: [{ kind: 'loop', source, shape: (_, value) => ({ value }) }] };
}

function lengthOf(value: Value): Value | undefined {
  const origins: Origin[] = [{ kind: 'length', value: originsOf(value, 'keys')[0]?.value ?? value }];
  if (isAbsent(value)) return { data: undefined, origins };
  if (typeof value.data === 'string') return { data: [...new Intl.Segmenter().segment(value.data)].length, origins };
  return isListable(value) ? { data: membersOf(value).length, origins } : undefined;
}

function keysOf(value: Value): Value | undefined {
  const origins: Origin[] = [{ kind: 'keys', value }];
  if (isAbsent(value) || Array.isArray(value.data)) return { data: undefined, origins };
  return isListable(value) ? { ...fromJson(entriesOf(value).map(([key]) => key)), origins } : undefined;
}

/**
 * These functions pass on the origins of their inputs, so that a part of the result can be edited where it is written.
 */
const TRACED: Record<string, Traced> = {
  ...TEXT_FUNCTIONS,
  merge: merged,
  concat: concatenated,
  setunion: (...parts) => asSet(concatenated(...parts)),
  setsubtract: (list, ...others) => withoutSome(list, others, (_, isInAny) => !isInAny),
  setintersection: (list, ...others) => withoutSome(list, others, (isInAll) => isInAll),
  setproduct: product,
  zipmap: zipped,
  flatten: (list) =>
    Array.isArray(list.data) ? flattened(list) : isAbsent(list) ? { ...list, data: undefined } : undefined,
  reverse: (list) => (isListable(list) ? rearranged(list, (items) => items.toReversed()) : undefined),
  slice: (list, ...bounds) => {
    const [start, end] = bounds.map(scalarOf);
    const isKnown = isListable(list) && start !== undefined && end !== undefined;
    return isKnown ? rearranged(list, (items) => items.slice(Number(start), Number(end))) : undefined;
  },
  toset: asSet,
  tolist: (list) => rearranged(list, (items) => items),
  distinct: (list) => rearranged(list, distinct),
  sort: (list) => rearranged(list, sorted),
  compact: (list) => rearranged(list, (items) => items.filter((item) => !isAbsent(item) && item.data !== '')),
  tomap: (map) => map,
  sensitive: (value) => value,
  nonsensitive: (value) => value,
  tostring: (value) => converted(value, String),
  tonumber: (value) => converted(value, (scalar) => (Number.isNaN(Number(scalar)) ? undefined : Number(scalar))),
  tobool: (value) =>
    converted(value, (scalar) => (/^(?:true|false)$/.test(String(scalar)) ? String(scalar) === 'true' : undefined)),
  try: (...options) => firstOf(options, fails),
  can: (value) =>
    value.data instanceof Opaque ? undefined : { data: !fails(value), origins: [{ kind: 'null-test', value }] },
  coalesce: (...options) => firstOf(options, (option) => isAbsent(option) || option.data === ''),
  coalescelist: (...options) =>
    firstOf(options, (option) => isAbsent(option) || (isListable(option) && membersOf(option).length === 0)),
  lookup: (map, key, ...fallback) =>
    keyed(map, key, (name) => firstOf([memberOf(map, name), ...fallback], ({ data }) => data === undefined)),
  element: (list, index) =>
    isListable(list) ? keyed(list, index, (at) => memberOf(list, Number(at) % membersOf(list).length)) : undefined,
  one: (list) => (isListable(list) ? (membersOf(list)[0] ?? fromJson(null)) : undefined),
  values: valuesOf,
  keys: keysOf,
  length: lengthOf,
};

const numbers = (inputs: Json[]): number[] => inputs.flat().map(Number);
const isAmong = (list: Json | undefined, item: Json): boolean =>
  [list ?? []].flat().map(exactText).includes(exactText(item));

/** These functions keep no origins. They are worked out only because keys and conditions depend on them. */
const PLAIN: Record<string, (...inputs: Json[]) => Json | undefined> = {
  startswith: (value, start) => text(value).startsWith(text(start)),
  endswith: (value, end) => text(value).endsWith(text(end)),
  strcontains: (value, part) => text(value).includes(text(part)),
  contains: isAmong,
  alltrue: (list) => [list].flat().every((item) => text(item) === 'true'),
  anytrue: (list) => [list].flat().some((item) => text(item) === 'true'),
  max: (...inputs) => Math.max(...numbers(inputs)),
  min: (...inputs) => Math.min(...numbers(inputs)),
  sum: (list) => numbers([list]).reduce((total, item) => total + item, 0),
  ceil: (number) => Math.ceil(Number(number)),
  floor: (number) => Math.floor(Number(number)),
  range: (...inputs) => {
    const [end = 0, start = 0, ...others] = numbers(inputs).toReversed();
    const isPlain = others.length === 0 && start <= end && end - start <= LONGEST_RANGE;
    return isPlain ? Array.from({ length: Math.ceil(end - start) }, (_, index) => start + index) : undefined;
  },
};

export function called(name: string, inputs: Value[]): Value {
  const [first = MISSING, ...others] = inputs;
  // An empty collection gives the answer, whatever is looked for in it.
  if (name === 'contains' && termOf(first) === '[]') return fromJson(false);
  if (name === 'lookup' && termOf(first) === '{}' && others[0]?.data instanceof Opaque && others[1]) return others[1];
  if (Object.hasOwn(TRACED, name)) {
    const result = TRACED[name]?.(first, ...others) ?? opaque(name, inputs);
    if (name === 'try' || name === 'can' || !inputs.some(fails)) return result;
    // The origins of a failure say what to give for it to succeed.
    return fails(result)
      ? result
      : { data: undefined, origins: result.origins.filter(({ kind }) => kind !== 'encoded') };
  }
  if (inputs.some(fails)) return MISSING;
  const known = inputs.map(toJson);
  const result =
    Object.hasOwn(PLAIN, name) && !known.includes(undefined) ? PLAIN[name]?.(...(known as Json[])) : undefined;
  return result === undefined ? opaque(name, inputs) : fromJson(result);
}
