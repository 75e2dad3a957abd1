import type { Json } from '../../../../../domain/json.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import {
  documentOf,
  encoded,
  fails,
  fromJson,
  membersOf,
  Opaque,
  opaque,
  originsOf,
  scalarOf,
  toJson,
  type Origin,
  type Value,
} from './value.js';

/** Undefined where the result is not known. */
export type Traced = (first: Value, ...others: Value[]) => Value | undefined;

/** As `jsonencode` writes it. */
export function jsonText(json: Json): string {
  return exactText(json).replace(
    /[<>&\u2028\u2029]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const text = (json: Json | undefined): string => (typeof json === 'string' ? json : JSON.stringify(json));

const textOf = (value: Value | undefined): string | undefined => {
  const scalar = value && scalarOf(value);
  return scalar === undefined ? undefined : String(scalar);
};

const derived = (value: Value, invert: (result: Json) => Json | undefined): Origin[] => [
  { kind: 'derived', value, invert },
];

export function jsonEncoded(document: Value): Value {
  const json = toJson(document);
  return encoded(document, json === undefined ? opaque('jsonencode', [document]).data : jsonText(json));
}

/** A function that leaves a text as it is if it is already in the wanted form. So its input can be given the result. */
function tidying(tidy: (input: string, ...others: string[]) => string): Traced {
  return (value, ...others) => {
    const input = textOf(value);
    const texts = others.flatMap((other) => textOf(other) ?? []);
    if (value.data instanceof Opaque || texts.length < others.length) return undefined;
    return {
      data: input === undefined ? undefined : tidy(input, ...texts),
      origins: derived(value, (result) => result),
    };
  };
}

function split(separator: Value, value: Value = separator): Value | undefined {
  const between = textOf(separator);
  const whole = textOf(value);
  if (between === undefined || value.data instanceof Opaque) return undefined;
  const join = (items: Json): Json =>
    [items]
      .flat()
      .filter((item) => item !== '')
      .map(text)
      .join(between);
  const origins = derived(value, join);
  if (whole === undefined) return { data: undefined, origins };
  const parts = whole.split(between);
  // What `join` has just put together is edited in its list.
  const list = originsOf(value, 'derived').find((origin) => exactText(toJson(origin.value)) === exactText(parts));
  const gaps = originsOf(value, 'instead').flatMap((gap) => derived(gap.value, join));
  return list ? { ...list.value, origins: [...gaps, ...list.value.origins] } : { ...fromJson(parts), origins };
}

function join(separator: Value, ...lists: Value[]): Value | undefined {
  const between = textOf(separator);
  const items = lists.map(toJson);
  const [list] = lists;
  if (between === undefined || !list || items.includes(undefined)) return undefined;
  const data = (items as Json[]).flat().map(text).join(between);
  const [only, ...others] = lists.flatMap(membersOf);
  // `join("", aws_a.b[*].id)` is an old way to write `one`.
  if (between === '') return only && others.length === 0 ? { ...only, data } : fromJson(data);
  return { data, origins: derived(list, (result) => (result === '' ? [] : text(result).split(between))) };
}

function withTexts(value: Value, change: (text: Value) => Value): Value {
  const { data } = value;
  if (Array.isArray(data)) return { ...value, data: data.map((item) => withTexts(item, change)) };
  if (!(data instanceof Map)) return typeof data === 'string' ? change(value) : value;
  return { ...value, data: new Map([...data].map(([key, item]) => [key, withTexts(item, change)])) };
}

/** A text that does not hold what is sought is passed on, and so is the rest of a document with placeholders in it. */
function replace(value: Value, sought?: Value, substitute?: Value): Value | undefined {
  const needle = textOf(sought);
  if (!needle || !substitute || /^\/.*\/$/s.test(needle)) return undefined;
  const replacement = textOf(substitute);
  const replaced = (part: Value): Value => {
    const input = textOf(part) ?? '';
    if (!input.includes(needle)) return part;
    if (replacement === undefined) return opaque('replace', [part, fromJson(needle), substitute]);
    const invert = (result: Json): Json => (replacement ? text(result).split(replacement).join(needle) : result);
    return { data: input.split(needle).join(replacement), origins: derived(part, invert) };
  };
  const [document] = originsOf(value, 'encoded');
  if (document && /^[\w$%{}<>-]+$/.test(needle) && /\w/.test(needle))
    return jsonEncoded(withTexts(document.value, replaced));
  if (value.data === null || fails(value)) return { data: undefined, origins: derived(value, (result) => result) };
  return textOf(value) === undefined ? undefined : replaced(value);
}

function format(pattern: Value, ...inputs: Value[]): Value | undefined {
  const between = textOf(pattern)?.split(/%[sdv]/);
  const texts = inputs.flatMap((input) => textOf(input) ?? []);
  if (!between || between.some((part) => part.includes('%')) || texts.length !== inputs.length) return undefined;
  const pieces = between.flatMap((part, index) => [part, texts[index] ?? '']);
  const origins = inputs.map((value, index): Origin => {
    const before = pieces.slice(0, 2 * index + 1).join('');
    return { kind: 'framed', value, before, after: pieces.slice(2 * index + 2).join('') };
  });
  return { data: pieces.join(''), origins };
}

function jsonDecoded(value: Value): Value | undefined {
  const document = documentOf(value);
  if (document)
    return originsOf(value, 'encoded').length ? document : { ...document, origins: derived(value, jsonText) };
  const isScalarJson = /^\s*(?:["\d-]|true|false|null)/.test(textOf(value) ?? '');
  return value.data instanceof Opaque || isScalarJson ? undefined : { data: undefined, origins: [] };
}

/** Functions of texts, with origins that lead back to their inputs. */
export const TEXT_FUNCTIONS: Record<string, Traced> = {
  lower: tidying((input) => input.toLowerCase()),
  upper: tidying((input) => input.toUpperCase()),
  title: tidying((input) => input.replace(/(?<![\p{L}\p{N}_])\p{Ll}/gu, (letter) => letter.toUpperCase())),
  trimspace: tidying((input) => input.trim()),
  trimprefix: tidying((input, start = '') => (input.startsWith(start) ? input.slice(start.length) : input)),
  trimsuffix: tidying((input, end = '') => (input.endsWith(end) ? input.slice(0, input.length - end.length) : input)),
  split,
  join,
  replace,
  format,
  jsondecode: jsonDecoded,
  jsonencode: jsonEncoded,
  yamldecode: (value) => originsOf(value, 'yaml')[0]?.value,
};
