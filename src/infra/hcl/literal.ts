import { isObject, type Json } from '../../domain/json.js';

const INDENT = '  ';
const LONGEST_INLINE_LIST = 80;
/** As a bare key, each of these is something else. */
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

export function hclKey(key: string): string {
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
