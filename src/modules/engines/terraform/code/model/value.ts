import { createHash } from 'node:crypto';
import { embeddedJson, isObject, type Json } from '../../../../../domain/json.js';
import { byText } from '../../../../../domain/lists.js';
import { UNKNOWN } from '../../../../../domain/plan/meaning.js';
import type { Block, Expression, Place, Scalar } from '../../../../../infra/hcl/syntax.js';

/** A value that only the engine can work out. `term` is a hash of its inputs, so it changes whenever an input does. */
export class Opaque {
  constructor(readonly term: string) {}
}

/** Where a value comes from, and so where it can be changed. */
export type Origin =
  | { kind: 'written'; at: Expression<'literal' | 'tuple' | 'object'> }
  /** The whole right side of an assignment, which a call can be put around. */
  | { kind: 'assigned'; at: Expression }
  | { kind: 'item'; of: Expression<'tuple' | 'object'>; index: number }
  | { kind: 'entry'; parent: Value; key: string }
  /** A default, in use because `block` has no such argument. */
  | { kind: 'unset'; block: Block | Expression<'object'>; name: string; current: Json }
  /** A fallback, in use because `value` is missing or null. `isLate`: to edit the fallback is the better way. */
  | { kind: 'instead'; value: Value; isLate?: boolean }
  | { kind: 'parts'; parts: Value[] }
  /** A loop over `source`. `shape` gives what the loop would make of another item. */
  | { kind: 'loop'; source: Value; shape: (key: Value, item: Value) => { key?: Value; value: Value } }
  /** A function of `value`. `invert` gives what that has to be for a result, if it can tell. */
  | { kind: 'derived'; value: Value; invert: (result: Json) => Json | undefined }
  /** A member that is written nowhere, of a list that may be given whole. */
  | { kind: 'element'; parent: Value; index: number }
  /** A part of an item that is being made up for a loop, and is not in the code yet. */
  | { kind: 'drafted'; draft: symbol; path: (string | number)[] }
  /** Another form of `made`, which are some of the nested `blocks`. `toBlocks` gives the blocks for such a form. */
  | { kind: 'translated'; blocks: Value; made: Value[]; toBlocks: (form: Json) => Json[] }
  /** The instances of a block whose keys are not known. `value` stands for each of them. */
  | { kind: 'each'; value: Value }
  /** A conditional whose test fails, as it may inside `try`. */
  | { kind: 'undecided'; test: Value; whenTrue: Value; whenFalse: Value }
  /** `value == other`, or else `value != other`. */
  | { kind: 'compared'; value: Value; other: Json; isEquality: boolean }
  /** A template that puts known text around `value`. */
  | { kind: 'framed'; value: Value; before: string; after: string }
  | { kind: 'made-from'; source: Value; item: Value }
  | { kind: 'chosen'; test: Value; other: Value }
  | { kind: 'negated' | 'null-test' | 'empty-test' | 'length' | 'keys' | 'encoded' | 'yaml'; value: Value }
  | { kind: 'body'; block: Block; isTranslated?: boolean }
  | { kind: 'blocks'; parent: Block; type: string };

export interface Value {
  /** Undefined where there is no such key, or the engine would fail. */
  data: Scalar | Value[] | Map<string, Value> | Opaque | undefined;
  origins: Origin[];
  /** Set if the value is computed at this place, so that there is no literal to edit. */
  computed?: { at: Place; why?: string };
  isSet?: boolean;
  /** Set if the collection has further members that are not known. It is their term. */
  rest?: string;
  /** What the type of its variable would make of another value in its place. */
  convert?: (other: Value) => Value;
}

export const MISSING: Value = { data: undefined, origins: [] };

export function withOrigins(value: Value, ...origins: Origin[]): Value {
  return { ...value, origins: [...value.origins, ...origins] };
}

export function originsOf<Kind extends Origin['kind']>(value: Value, kind: Kind): (Origin & { kind: Kind })[] {
  return value.origins.filter((origin): origin is Origin & { kind: Kind } => origin.kind === kind);
}

/** The parts of a template that could make it `text`, each with what it would have to be. */
export function framedIn(template: Value, text: Json | undefined): [part: Value, text: string][] {
  if (typeof text !== 'string') return [];
  return originsOf(template, 'framed')
    .filter(
      ({ before, after }) => text.length > (before + after).length && text.startsWith(before) && text.endsWith(after),
    )
    .map(({ value, before, after }) => [value, text.slice(before.length, text.length - after.length)]);
}

export function isAbsent({ data }: Value): boolean {
  return data === undefined || data === null;
}

/** Whether the engine would give an error for it, or for a part of it. */
export function fails({ data }: Value): boolean {
  return data === undefined || ((Array.isArray(data) || data instanceof Map) && [...data.values()].some(fails));
}

export function scalarOf({ data }: Value): string | number | boolean | undefined {
  return typeof data === 'object' ? undefined : data;
}

const terms = new WeakMap<object, string>();

/** A text that is the same for equal values, and so can be used to compare them. */
export function termOf({ data, rest = '' }: Value): string {
  if (data instanceof Opaque) return `<${data.term}>`;
  if (data === undefined) return 'missing';
  if (data === null || typeof data !== 'object') return JSON.stringify(data);
  const term =
    terms.get(data) ??
    (Array.isArray(data)
      ? `[${data.map(termOf).join()}]`
      : `{${[...data]
          .map(([key, item]) => `${JSON.stringify(key)}:${termOf(item)}`)
          .sort()
          .join()}}`);
  terms.set(data, term);
  return term + rest;
}

export function opaque(name: string, inputs: Value[] = []): Value {
  const term = createHash('sha256')
    .update(`${name}(${inputs.map(termOf).join()})`)
    .digest('base64');
  return { data: new Opaque(term), origins: [] };
}

export function fromJson(json: Json): Value {
  if (json === UNKNOWN) return opaque('unknown');
  if (Array.isArray(json)) return { data: json.map(fromJson), origins: [] };
  const data = isObject(json) ? new Map(Object.entries(json).map(([key, item]) => [key, fromJson(item)])) : json;
  return { data, origins: [] };
}

/** Undefined unless all of it is known. */
export function toJson({ data, rest }: Value): Json | undefined {
  if (data instanceof Opaque || rest) return undefined;
  if (data === null || typeof data !== 'object') return data;
  const items = [...data.values()].map(toJson);
  if (items.includes(undefined)) return undefined;
  return (Array.isArray(data) ? items : Object.fromEntries([...data.keys()].map((key, i) => [key, items[i]]))) as Json;
}

/** A member with origins of its own can be edited, however its collection was put together. */
function within({ computed }: Value, member: Value): Value {
  return member.computed || member.origins.length ? member : { ...member, computed };
}

function elementOf(parent: Value, member: Value, index: number): Value {
  const isWrittenNowhere = !parent.computed && !member.computed && !member.origins.length && parent.origins.length > 0;
  return isWrittenNowhere ? withOrigins(member, { kind: 'element', parent, index }) : within(parent, member);
}

export function memberOf(parent: Value, key: string | number): Value {
  const { data, computed, rest } = parent;
  const name = String(key);
  const found = Array.isArray(data) ? data[Number(key)] : data instanceof Map ? data.get(name) : undefined;
  const [each] = data instanceof Opaque ? originsOf(parent, 'each') : [];
  if (each) return each.value;
  if (data instanceof Opaque || (rest && (!found || Array.isArray(data))))
    return { ...opaque(`.${name}`, [parent]), computed };
  if (Array.isArray(data)) {
    // The member of a fallback list is itself a fallback.
    const gaps = originsOf(parent, 'instead').filter(({ value }) => Array.isArray(value.data));
    const member = found ? elementOf(parent, found, Number(key)) : MISSING;
    return withOrigins(member, ...gaps.map((gap) => ({ ...gap, value: memberOf(gap.value, key) })));
  }
  return withOrigins(found ? within(parent, found) : MISSING, { kind: 'entry', parent, key: name });
}

/** The members that are known, in the order in which a loop takes them. */
export function entriesOf(value: Value): [key: string | number, member: Value][] {
  const { data, isSet } = value;
  if (data instanceof Map) return [...data.keys()].sort(byText(String)).map((key) => [key, memberOf(value, key)]);
  if (!Array.isArray(data)) return [];
  return data.map((item, index) => [isSet ? String(scalarOf(item) ?? index) : index, elementOf(value, item, index)]);
}

export function membersOf(value: Value): Value[] {
  return entriesOf(value).map(([, member]) => member);
}

/** A list or map whose members can all be named. */
export function isListable({ data, rest }: Value): boolean {
  return !rest && (Array.isArray(data) || data instanceof Map);
}

/** The JSON document that a string holds. */
export function documentOf(value: Value): Value | undefined {
  const parsed = embeddedJson(scalarOf(value));
  return originsOf(value, 'encoded')[0]?.value ?? (parsed && fromJson(parsed));
}

export function encoded(document: Value, text: Value['data']): Value {
  return { data: text, origins: [{ kind: 'encoded', value: document }] };
}

/** Modules may read each other's outputs, so an output is worked out only when it is read. */
export function lazy(make: () => Value): Value {
  let made: Value | undefined;
  const get = (name: keyof Value): PropertyDescriptor => ({ enumerable: true, get: () => (made ??= make())[name] });
  const names = ['data', 'origins', 'computed', 'isSet', 'rest', 'convert'] as const;
  return Object.defineProperties({}, Object.fromEntries(names.map((name) => [name, get(name)]))) as Value;
}
