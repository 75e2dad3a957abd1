import { isObject, type Json } from '../../domain/json.js';
import type { Dialect } from './syntax.js';

const INDENT = '  ';
const LONGEST_INLINE_LIST = 80;
/** HCL reads these as keywords, so they are quoted when they are keys. */
const KEYWORDS = ['for', 'null', 'true', 'false'];

/** Whatever the text holds, it stays text: no quote ends it, and no `${` or `%{` starts a template. */
export function hclString(text: string): string {
  const escapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', '\\': '\\\\' };
  const unicode = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const escaped = text
    .replace(/["\\\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (char) => escapes[char] ?? unicode(char))
    // "$$${" does not read back as "$${", so the signs before an escaped one are spelt out.
    .replace(
      /([$%]*)([$%])\{/g,
      (_, before: string, sign: string) => `${before.replace(/./g, unicode)}${sign}${sign}{`,
    );
  return `"${escaped}"`;
}

function hclKey(key: string): string {
  return /^[A-Za-z_][\w-]*$/.test(key) && !KEYWORDS.includes(key) ? key : hclString(key);
}

/** Lines of `name = value`, aligned as `fmt` aligns them: a value of several lines ends a run. */
export function hclAssignments(pairs: [name: string, expression: string][], indent: string): string[] {
  const runs: (typeof pairs)[] = [[]];
  for (const pair of pairs) {
    if (pair[1].includes('\n')) runs.push([pair], []);
    else runs.at(-1)?.push(pair);
  }
  return runs.flatMap((run) => {
    const width = run.reduce((widest, [name]) => Math.max(widest, name.length), 0);
    return run.map(([name, expression]) => `${indent}${name.padEnd(width)} = ${expression}`);
  });
}

/** `indent` is that of the line on which the value starts. */
export function hclValue(value: Json, indent = ''): string {
  if (typeof value === 'string') return hclString(value);
  const inner = indent + INDENT;
  if (Array.isArray(value)) {
    const items = value.map((item) => hclValue(item, inner));
    const inline = `[${items.join(', ')}]`;
    if (inline.length <= LONGEST_INLINE_LIST && !inline.includes('\n')) return inline;
    return ['[', ...items.map((item) => `${inner}${item},`), `${indent}]`].join('\n');
  }
  if (!isObject(value)) return String(value);
  const pairs = Object.entries(value).map(([key, item]): [string, string] => [hclKey(key), hclValue(item, inner)]);
  return pairs.length ? ['{', ...hclAssignments(pairs, inner), `${indent}}`].join('\n') : '{}';
}

/** A top-level block. `pairs` hold expressions, and `nested` the lines that follow them. */
export function hclBlock(header: string, pairs: [name: string, expression: string][], nested: string[] = []): string {
  return [`${header} {`, ...hclAssignments(pairs, INDENT), ...nested, '}'].join('\n');
}

/** Where new text goes: the indent of its line, one level of indent in that file, and whether it may break lines. */
export interface Layout {
  indent: string;
  step: string;
  isInline: boolean;
}

export type Render = (layout: Layout) => string;

/** Quoted, unless it is a plain word that YAML reads as text. */
function yamlString(text: string): string {
  const isPlain = /^[A-Za-z][\w./-]*$/.test(text) && !/^(?:y|n|yes|no|on|off|true|false|null|e\d+)$/i.test(text);
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return isPlain ? text : JSON.stringify(text).replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufeff]/gu, escaped);
}

export function renderKey(key: string, dialect: Dialect): string {
  if (dialect === 'yaml') return yamlString(key);
  if (dialect === 'hcl') return hclKey(key);
  // Every escape that `hclString` writes is also valid in JSON.
  return dialect === 'json' ? JSON.stringify(key) : hclString(key);
}

/** Indents text that was written with two spaces a level, so that it fits the place where it goes. */
export function indented(text: string, { indent, step }: Layout): string {
  return text.replace(/\n((?: {2})*)(?=.)/g, (_, levels: string) => `\n${indent}${step.repeat(levels.length / 2)}`);
}

function written(value: Json, dialect: Dialect, isInline: boolean): string {
  if (typeof value === 'string' && dialect === 'yaml') return yamlString(value);
  if (typeof value === 'string') return dialect === 'json' ? JSON.stringify(value) : hclString(value);
  if (value === null || typeof value !== 'object' || (dialect === 'hcl' && !isInline)) return hclValue(value);
  const sign = dialect === 'hcl' ? ' = ' : ': ';
  const items = isObject(value)
    ? Object.entries(value).map(([key, item]) => renderKey(key, dialect) + sign + written(item, dialect, isInline))
    : value.map((item) => written(item, dialect, isInline));
  const [open, close] = isObject(value) ? ['{', '}'] : ['[', ']'];
  if (items.length === 0) return open + close;
  if (!isInline && (isObject(value) || value.some(isObject)))
    return `${open}\n${items.join(',\n').replace(/^(?=.)/gm, '  ')}\n${close}`;
  return isObject(value) ? `{ ${items.join(', ')} }` : `[${items.join(', ')}]`;
}

export function renderValue(value: Json, dialect: Dialect): Render {
  return (layout) => indented(written(value, dialect, layout.isInline || dialect === 'yaml'), layout);
}
