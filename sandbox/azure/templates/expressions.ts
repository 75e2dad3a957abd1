import { textOf } from '../../../src/domain/estate/tracked.js';
import { field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../../../src/domain/json.js';
import { same } from '../ids.js';

/** What ARM answers with InvalidTemplate. */
export class TemplateError extends Error {}

/** A value that exists only once something is deployed. */
export class NotYetKnown extends Error {}

/** Arguments are given unevaluated, since `if` takes only one of its branches. */
export type Call = (name: string, args: (() => Json)[]) => Json;

const TOKEN = /'(?:[^']|'')*'|-?\d+|[\w$]+|\S/g;

export const isExpression = (value: Json | undefined): value is string =>
  typeof value === 'string' && /^\[(?!\[)[^]*\]$/.test(value);

export function member(holder: Json | undefined, key: Json | undefined): Json | undefined {
  if (Array.isArray(holder)) return holder[Number(key)];
  return field(holder, keysOf(holder).find((otherKey) => typeof key === 'string' && same(otherKey, key)) ?? '');
}

function parse(tokens: string[], call: Call): () => Json {
  const first = tokens.shift() ?? '';
  if (first.startsWith("'")) return () => first.slice(1, -1).replaceAll("''", "'");
  if (/^-?\d/.test(first)) return () => Number(first);
  if (tokens.shift() !== '(') throw new TemplateError(`The sandbox cannot parse an expression at '${first}'.`);
  const args: (() => Json)[] = [];
  if (tokens[0] === ')') tokens.shift();
  else {
    do args.push(parse(tokens, call));
    while (tokens.shift() === ',');
  }
  let value = (): Json => call(first.toLowerCase(), args);
  while (['.', '['].includes(tokens[0] ?? '')) {
    const holder = value;
    const index = tokens.shift() === '[' ? parse(tokens, call) : undefined;
    const name = tokens.shift() ?? '';
    value = () => {
      const key = index ? index() : name;
      const found = member(holder(), key);
      if (found === undefined) throw new TemplateError(`The property ${JSON.stringify(key)} does not exist.`);
      return found;
    };
  }
  return value;
}

/** The name under which a `copy` of properties or of variables asks its caller to work out each item. */
export const COPY = '(copy)';

function withCopies({ copy, ...rest }: JsonObject, call: Call, keepsUnknown: boolean): JsonObject {
  const loops = [copy ?? []].flat().map((loop): [string, Json] => {
    const part = (key: string) => (): Json => evaluate(field(loop, key) ?? null, call, keepsUnknown);
    return [textOf(loop, 'name'), call(COPY, ['name', 'count', 'input'].map(part))];
  });
  return { ...mapFields(rest, (item) => evaluate(item, call, keepsUnknown)), ...Object.fromEntries(loops) };
}

/** With `keepsUnknown`, an expression that cannot be worked out yet stays as it was written, as in a what-if. */
export function evaluate(value: Json, call: Call, keepsUnknown = false): Json {
  if (Array.isArray(value)) return value.map((item) => evaluate(item, call, keepsUnknown));
  if (isObject(value) && Array.isArray(value.copy)) return withCopies(value, call, keepsUnknown);
  if (isObject(value)) return mapFields(value, (item) => evaluate(item, call, keepsUnknown));
  if (typeof value !== 'string') return value;
  const text: string = value;
  if (!isExpression(value)) return text.replace(/^\[(?=\[[^]*\]$)/, '');
  try {
    return parse([...(text.slice(1, -1).match(TOKEN) ?? [])], call)();
  } catch (error) {
    if (keepsUnknown && error instanceof NotYetKnown) return text;
    throw error;
  }
}
