// The values of a Bicep template, each of which knows the expressions that it came through.
import { createHash } from 'node:crypto';
import { isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import type { Node, Scalar, Source, Statement } from './parse.js';

export type Key = string | number;
export type Lazy = () => Value;

/** What one environment deploys. Paths are from the top of the repository. */
export interface Entry {
  template: string;
  parameterFile: string | undefined;
  /** The values in driftwarden's configuration. */
  parameters: JsonObject;
  resourceGroup?: string;
}

/** One resource or module: a declaration, in one turn of its loop if it has one. */
export interface Declared {
  statement: Statement;
  scope: Scope;
  body: Value;
  condition: Value | undefined;
  /** The resource that it is nested in. */
  outer: Declared | undefined;
  /** In lower case. */
  type: string;
  /** With a mark for each part that is not known. */
  id: () => string;
  nested: () => Map<Statement, Declared[]>;
  /** The file of a module, unless that cannot be read. */
  inner: () => Instance | undefined;
}

export interface Use {
  /** The id of what it is deployed to. */
  target: string;
  given?: (parameter: string) => Value | undefined;
  call?: Declared;
  /** Set for the template itself. */
  entry?: Entry;
  depth: number;
}

/** One use of a file. A module that is called twice has two instances. */
export interface Instance {
  source: Source;
  use: Use;
  scope: Scope;
  target: string;
  symbol(name: string): Value;
  declared(statement: Statement): Declared[];
  /** The functions that depend on the file or on where it is deployed. Undefined for any other. */
  callFunction(name: string, args: Value[], namespace?: string): Value | undefined;
  called(call: Declared): Instance | undefined;
}

/** One turn of a `for`, or one call of a lambda. */
export interface Turn {
  name: string;
  item: Value;
}

export interface Scope {
  instance: Instance;
  /** What loops and lambdas have bound, and the resources that are nested around this place. */
  names: ReadonlyMap<string, Lazy>;
  /** Innermost first. */
  turns: Turn[];
  /** Set in a parameter's default and in a function, where a new parameter cannot stand in for an expression. */
  isClosed?: boolean;
}

/** An expression, or a parameter's declaration, that holds the value at the keys `rest`, or would if it were set there. */
export interface Hop {
  scope: Scope;
  node: Node;
  value: Value;
  rest: Key[];
  /** The expression picks one of several values, so whatever lies beyond it holds only while that choice does. */
  isChoice?: boolean;
  /** The parameter is not given, and has its default or what the parameter file inherits. */
  isDefault?: boolean;
}

/** Why no file of the repository can be given this value. */
export type Bar = 'secure' | 'variable' | 'configuration';

interface Shapes {
  scalar: { value: Scalar };
  /** Fields are by lower-case name. `others` stands for the fields that only ARM knows. */
  object: { fields: Map<string, { name: string; value: Lazy }>; others?: string };
  array: { items: Lazy[] };
  /** What is known of its text, with a mark for each part that is not. Equal computations give equal marks. */
  unknown: { text: string };
}

interface History {
  /** From where the value is used to where it is written. */
  trail: Hop[];
  /** The last expression in the repository that it came through. */
  origin?: Hop;
  bar?: Bar;
  /** The inputs that would make it `wanted`, each with the value that it would need. */
  solve?: (wanted: Json) => [Value, Json][];
  /** The lists that this one joins. */
  parts?: Value[];
  /** The list that this one is made from, and how a member is made of an item. */
  madeFrom?: { list: Value; make: (item: Value) => Value };
  /** The item that this member of a list is made from. */
  item?: Value;
}

export type Value<Kind extends keyof Shapes = keyof Shapes> = { [K in Kind]: History & { kind: K } & Shapes[K] }[Kind];

const MARKS = /\0[\da-f]*\0/g;

export function lazy<T>(compute: () => T): () => T {
  let result: { value: T } | undefined;
  return () => (result ??= { value: compute() }).value;
}

export const scalar = (value: Scalar): Value => ({ kind: 'scalar', value, trail: [] });

export const listOf = (items: Lazy[]): Value => ({ kind: 'array', items, trail: [] });

export function objectOf(entries: [string, Lazy][], others?: string): Value {
  const fields = new Map(entries.map(([name, value]) => [name.toLowerCase(), { name, value }]));
  return { kind: 'object', fields, others, trail: [] };
}

export function valueOf(json: Json): Value {
  if (Array.isArray(json)) return listOf(json.map((item) => () => valueOf(item)));
  if (isObject(json)) return objectOf(Object.entries(json).map(([name, item]) => [name, () => valueOf(item)]));
  return isKnown(json) ? scalar(json) : { kind: 'unknown', text: String(json), trail: [] };
}

export const markOf = (...parts: Json[]): string =>
  `\0${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12)}\0`;

/** What is worked out from a secret or from an environment variable is barred as they are. */
export const barAmong = (inputs: Value[]): Bar | undefined =>
  inputs.find(({ bar }) => bar && bar !== 'configuration')?.bar;

export function unknown(what: string, inputs: Value[] = []): Value {
  return { kind: 'unknown', text: markOf(what, ...inputs.map(jsonOf)), trail: [], bar: barAmong(inputs) };
}

export const isKnown = (json: Json): boolean => !JSON.stringify(json).includes('\\u0000');

/** In lower case, with `*` for each part that is not known. */
export const patternOf = (text: string): string => text.replace(MARKS, '*').toLowerCase();

const converted = new WeakMap<object, Json>();

export function jsonOf(value: Value): Json {
  if (value.kind === 'scalar') return value.value;
  if (value.kind === 'unknown') return value.text;
  const content = value.kind === 'array' ? value.items : value.fields;
  const json =
    converted.get(content) ??
    (value.kind === 'array'
      ? value.items.map((item) => jsonOf(item()))
      : (value.others ?? Object.fromEntries([...value.fields.values()].map((own) => [own.name, jsonOf(own.value())]))));
  converted.set(content, json);
  return json;
}

/** As it reads inside a string. */
export function wordsOf(value: Value): string {
  const json = jsonOf(value);
  if (typeof json === 'string' || typeof json === 'number') return String(json);
  return json === null ? '' : markOf('string', json);
}

export const isNull = (value: Value): boolean => value.kind === 'scalar' && value.value === null;

/** A part of a value, without the hops of the whole. Undefined if the value plainly has no such part. */
export function partOf(whole: Value, key: Key): Value | undefined {
  const others = whole.kind === 'unknown' ? whole.text : whole.kind === 'object' ? whole.others : undefined;
  const name = String(key).toLowerCase();
  const own =
    whole.kind === 'array' ? whole.items.at(Number(key)) : whole.kind === 'object' && whole.fields.get(name)?.value;
  const part = own ? own() : others === undefined ? undefined : valueOf(markOf(others, name));
  return part && { ...part, bar: part.bar ?? whole.bar, origin: part.origin ?? whole.origin };
}

/** A part that is not there is null, and its trail leads to where it could be added. */
export function access(whole: Value, key: Key): Value {
  const part = partOf(whole, key) ?? { ...scalar(null), bar: whole.bar, origin: whole.origin };
  return { ...part, trail: [...whole.trail.map((hop) => ({ ...hop, rest: [...hop.rest, key] })), ...part.trail] };
}

export const valueAt = (whole: Value, keys: Key[]): Value => keys.reduce(access, whole);

export const itemsOf = (list: Value): Value[] =>
  list.kind === 'array' ? list.items.map((_, index) => access(list, index)) : [];

export const namesOf = (object: Value): string[] =>
  object.kind === 'object' ? [...object.fields.values()].map(({ name }) => name) : [];

/** Whether the value, or any part of it, is barred. */
export function holdsBar(value: Value): boolean {
  const parts = [...itemsOf(value), ...namesOf(value).flatMap((name) => partOf(value, name) ?? [])];
  return value.bar !== undefined || parts.some(holdsBar);
}
