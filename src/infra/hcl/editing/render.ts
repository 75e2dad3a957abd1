import { isObject, type Json } from '../../../domain/json.js';
import { hclKey, hclString, hclValue } from '../literal.js';
import type { Dialect } from './tree.js';

/** Where new text goes: the indent of its line, one level of indent in that file, and whether it may break lines. */
export interface Layout {
  indent: string;
  step: string;
  isInline: boolean;
}

export type Render = (layout: Layout) => string;

export function renderKey(key: string, dialect: Dialect): string {
  if (dialect === 'hcl') return hclKey(key);
  // Every escape that HCL's form uses is also JSON's.
  return dialect === 'json' ? JSON.stringify(key) : hclString(key);
}

/** Puts text that was written with two spaces a level at its place in a file. */
export function indented(text: string, { indent, step }: Layout): string {
  return text.replace(/\n((?: {2})*)(?=.)/g, (_, levels: string) => `\n${indent}${step.repeat(levels.length / 2)}`);
}

function written(value: Json, dialect: Dialect, isInline: boolean): string {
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
  return (layout) => indented(written(value, dialect, layout.isInline), layout);
}
