import type { Json } from '../../../../../domain/json.js';
import { byText } from '../../../../../domain/lists.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import {
  documentOf,
  encoded,
  entriesOf,
  fromJson,
  isAbsent,
  isListable,
  memberOf,
  membersOf,
  MISSING,
  Opaque,
  opaque,
  scalarOf,
  termOf,
  toJson,
  withOrigins,
  type Value,
} from './value.js';

/** Undefined where the result is not known. */
type Traced = (first: Value, ...others: Value[]) => Value | undefined;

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
    parts.length && isListable(list) ? parts : [list],
    items.flatMap((item) => (isList(item) ? membersOf(item) : [item])),
  );
}

function rearranged(list: Value, arrange: (items: Value[]) => Value[], isSet = false): Value | undefined {
  if (list.data instanceof Opaque) return list;
  return Array.isArray(list.data) ? { ...joined([list], arrange(membersOf(list))), isSet } : undefined;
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
  const gaps = options.slice(0, position).map((value) => ({ kind: 'instead', value }) as const);
  if (!(taken.data instanceof Opaque)) return { ...taken, origins: [...gaps, ...taken.origins] };
  return { ...withOrigins(opaque('first', options, taken.data.probe), ...gaps), computed: taken.computed };
}

function keyed(collection: Value, key: Value | undefined, pick: (key: string | number) => Value): Value | undefined {
  const name = key && scalarOf(key);
  return name === undefined || isAbsent(collection) ? undefined : pick(String(name));
}

function converted(value: Value, convert: (scalar: string | number | boolean) => string | number): Value {
  const scalar = scalarOf(value);
  return scalar === undefined ? value : { ...value, data: convert(scalar) };
}

/**
 * These functions pass on the origins of their inputs, so that a part of the result can be edited where it is written.
 */
const TRACED: Record<string, Traced> = {
  merge: merged,
  concat: concatenated,
  setunion: (...parts) => asSet(concatenated(...parts)),
  flatten: (list) => (Array.isArray(list.data) ? flattened(list) : undefined),
  toset: asSet,
  tolist: (list) => rearranged(list, (items) => items),
  distinct: (list) => rearranged(list, distinct),
  sort: (list) => rearranged(list, sorted),
  compact: (list) => rearranged(list, (items) => items.filter((item) => !isAbsent(item) && item.data !== '')),
  tomap: (map) => map,
  sensitive: (value) => value,
  nonsensitive: (value) => value,
  tostring: (value) => converted(value, String),
  tonumber: (value) => converted(value, Number),
  try: (...options) => firstOf(options, ({ data }) => data === undefined),
  can: ({ data }) => (data instanceof Opaque ? undefined : fromJson(data !== undefined)),
  coalesce: (...options) => firstOf(options, (option) => isAbsent(option) || option.data === ''),
  coalescelist: (...options) => firstOf(options, (option) => isListable(option) && membersOf(option).length === 0),
  lookup: (map, key, ...fallback) =>
    keyed(map, key, (name) => firstOf([memberOf(map, name), ...fallback], ({ data }) => data === undefined)),
  element: (list, index) =>
    isListable(list) ? keyed(list, index, (at) => memberOf(list, Number(at) % membersOf(list).length)) : undefined,
  one: (list) => (isListable(list) ? (membersOf(list)[0] ?? fromJson(null)) : undefined),
  values: (map) => (isListable(map) ? { data: membersOf(map), origins: [] } : undefined),
  keys: (map) => (isListable(map) ? fromJson(entriesOf(map).map(([key]) => key)) : undefined),
  length: (value) =>
    isListable(value) ? { data: membersOf(value).length, origins: [{ kind: 'length', value }] } : undefined,
  jsondecode: documentOf,
  jsonencode: (document) => {
    const json = toJson(document);
    return encoded(document, json === undefined ? opaque('jsonencode', [document]).data : jsonText(json));
  },
};

/** As `jsonencode` writes it. */
export function jsonText(json: Json): string {
  return exactText(json).replace(
    /[<>&\u2028\u2029]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const text = (json: Json | undefined): string => (typeof json === 'string' ? json : JSON.stringify(json));

/** These functions keep no origins. They are worked out only because keys and conditions depend on them. */
const PLAIN: Record<string, (...inputs: Json[]) => Json | undefined> = {
  lower: (value) => text(value).toLowerCase(),
  upper: (value) => text(value).toUpperCase(),
  trimspace: (value) => text(value).trim(),
  startswith: (value, start) => text(value).startsWith(text(start)),
  endswith: (value, end) => text(value).endsWith(text(end)),
  split: (separator, value) => text(value).split(text(separator)),
  join: (separator, ...lists) => lists.flat().map(text).join(text(separator)),
  contains: (list, item) => [list].flat().map(exactText).includes(exactText(item)),
  max: (...numbers) => Math.max(...numbers.map(Number)),
  min: (...numbers) => Math.min(...numbers.map(Number)),
  format: (pattern, ...inputs) =>
    /%[^sd]/.test(text(pattern)) ? undefined : text(pattern).replace(/%[sd]/g, () => text(inputs.shift())),
};

export function called(name: string, inputs: Value[]): Value {
  const [first = MISSING, ...others] = inputs;
  if (name !== 'try' && name !== 'can' && inputs.some(({ data }) => data === undefined)) return MISSING;
  // An empty collection gives the answer, whatever is looked for in it.
  if (name === 'contains' && termOf(first) === '[]') return fromJson(false);
  if (name === 'lookup' && termOf(first) === '{}' && others[0]?.data instanceof Opaque && others[1]) return others[1];
  if (Object.hasOwn(TRACED, name)) return TRACED[name]?.(first, ...others) ?? opaque(name, inputs);
  const known = inputs.map(toJson);
  const result =
    Object.hasOwn(PLAIN, name) && !known.includes(undefined) ? PLAIN[name]?.(...(known as Json[])) : undefined;
  return result === undefined ? opaque(name, inputs) : fromJson(result);
}

const OPERATORS: Record<string, (a: Json, b: Json) => Json> = {
  '==': (a, b) => exactText(a) === exactText(b),
  '!=': (a, b) => exactText(a) !== exactText(b),
  '&&': (a, b) => text(a) === 'true' && text(b) === 'true',
  '||': (a, b) => text(a) === 'true' || text(b) === 'true',
  '!': (_, b) => text(b) !== 'true',
  '<': (a, b) => Number(a) < Number(b),
  '>': (a, b) => Number(a) > Number(b),
  '<=': (a, b) => Number(a) <= Number(b),
  '>=': (a, b) => Number(a) >= Number(b),
  '+': (a, b) => Number(a) + Number(b),
  '-': (a, b) => Number(a) - Number(b),
  '*': (a, b) => Number(a) * Number(b),
  '/': (a, b) => Number(a) / Number(b),
  '%': (a, b) => Number(a) % Number(b),
};

export function operated(operator: string, operands: Value[]): Value {
  const [right = MISSING, left = fromJson(0)] = operands.toReversed();
  const a = toJson(left);
  const b = toJson(right);
  const data = a === undefined || b === undefined ? undefined : OPERATORS[operator]?.(a, b);
  if (data === undefined) return opaque(operator, operands);
  if (operator === '!') return withOrigins(fromJson(data), { kind: 'negated', value: right });
  if (b === null) return withOrigins(fromJson(data), { kind: 'null-test', value: left });
  // In `var.create && var.logs`, the last operand is the switch to edit, since it concerns only this block.
  if (operator === '&&') return withOrigins(fromJson(data), { kind: 'instead', value: a === false ? left : right });
  return fromJson(data);
}
