import { embeddedJson } from '../../domain/json.js';
import {
  textAt,
  type Attribute,
  type Block,
  type Body,
  type Entry,
  type Expression,
  type Scalar,
  type Source,
} from './syntax.js';

/** JSON does not say which keys are blocks. This gives, for each type of block, how many levels of keys are labels. */
export type LabelCounts = ReadonlyMap<string, number>;

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s"[\]{},:]+/g;

/**
 * A JSON object or list, with the position of each part. Undefined if the text is anything else.
 * `parseTemplate` is for code, whose strings may hold `${…}`.
 */
export function readJson(source: Source, parseTemplate?: (text: string) => Expression): Expression | undefined {
  if (embeddedJson(source.text) === undefined) return undefined;
  // The text is valid JSON, so commas and colons need no checking.
  const tokens = source.text.matchAll(TOKEN);
  let end = 0;
  const readAll = (): Expression[] => {
    const all: Expression[] = [];
    for (let next = read(); next; next = read()) all.push(next);
    return all;
  };
  /** Undefined at a closing bracket. */
  const read = (): Expression | undefined => {
    const { 0: token = ']', index: start = 0 } = tokens.next().value ?? {};
    end = start + token.length;
    if (token === ']' || token === '}') return undefined;
    const inner = token === '[' || token === '{' ? readAll() : [];
    const place = { source, start, end, dialect: 'json' } as const;
    if (token === '[') return { ...place, kind: 'tuple', items: inner };
    if (token === '{') return { ...place, kind: 'object', entries: paired(inner) };
    const value = JSON.parse(token) as Scalar;
    if (!parseTemplate || typeof value !== 'string' || !/[$%]\{/.test(value))
      return { ...place, kind: 'literal', value };
    let template: Expression | undefined;
    return {
      ...place,
      kind: 'literal',
      value,
      // Generated code has thousands of these, and most readers look at none.
      get template() {
        return (template ??= parseTemplate(value));
      },
    };
  };
  return read();
}

function paired(keysAndValues: Expression[]): Entry[] {
  return keysAndValues.flatMap((key, index) => {
    const value = keysAndValues[index + 1];
    return index % 2 === 0 && value ? [{ source: key.source, start: key.start, end: value.end, key, value }] : [];
  });
}

/** Wherever HCL's JSON syntax takes an object, it also takes a list of objects. */
const objectsIn = (json: Expression): Expression<'object'>[] =>
  (json.kind === 'tuple' ? json.items : [json]).filter((item) => item.kind === 'object');

const nameOf = ({ key }: Entry): string => (key.kind === 'literal' ? String(key.value) : '');

function toAttribute({ source, start, end, value }: Entry): Attribute {
  return {
    source,
    start,
    end,
    value,
    get text() {
      return JSON.stringify(JSON.parse(textAt(value)));
    },
  };
}

function toBlocks(type: string, labels: string[], json: Expression, labelCounts: LabelCounts): Block[] {
  return objectsIn(json).flatMap((object): Block[] => {
    if (labels.length !== labelCounts.get(type))
      return object.entries.flatMap((entry) => toBlocks(type, [...labels, nameOf(entry)], entry.value, labelCounts));
    const { source, start, end, dialect } = object;
    const inside = { start: start + 1, end: end - 1 };
    return [{ source, start, end, dialect, type, labels, inside, ...jsonBody(object, labelCounts) }];
  });
}

/** Every key is an attribute. A key that names a type of block is also read as blocks. */
export function jsonBody(json: Expression, labelCounts: LabelCounts = new Map()): Body {
  const entries = objectsIn(json).flatMap((object) => object.entries);
  return {
    attributes: new Map(entries.map((entry) => [nameOf(entry), toAttribute(entry)])),
    blocks: entries
      .filter((entry) => labelCounts.has(nameOf(entry)))
      .flatMap((entry) => toBlocks(nameOf(entry), [], entry.value, labelCounts)),
  };
}
