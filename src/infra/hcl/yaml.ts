import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type { Entry, Expression, Source } from './syntax.js';

function expressionOf(node: unknown, source: Source): Expression | undefined {
  // An edit of an anchored value would also change its aliases.
  if (!isNode(node) || !node.range || node.tag || ('anchor' in node && node.anchor)) return undefined;
  const [start, end] = node.range;
  const place = {
    source,
    start,
    end: start + source.text.slice(start, end).trimEnd().length,
    dialect: 'yaml',
  } as const;
  if (isScalar(node)) {
    const { value } = node;
    const isPlain =
      value === null || typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    return isPlain ? { ...place, kind: 'literal', value } : undefined;
  }
  if (isSeq(node)) {
    const items = node.items.flatMap((item) => expressionOf(item, source) ?? []);
    const last = node.flow ? place : (items.at(-1) ?? place);
    return items.length === node.items.length ? { ...place, end: last.end, kind: 'tuple', items } : undefined;
  }
  if (!isMap(node)) return undefined;
  const entries = node.items.flatMap((pair): Entry[] => {
    const key = expressionOf(pair.key, source);
    const value = expressionOf(pair.value, source);
    return key?.kind === 'literal' && value ? [{ source, start: key.start, end: value.end, key, value }] : [];
  });
  const last = node.flow ? place : (entries.at(-1) ?? place);
  return entries.length === node.items.length ? { ...place, end: last.end, kind: 'object', entries } : undefined;
}

/**
 * A YAML document, with the position of each part. Undefined if it has an error, or an anchor, a tag or a date.
 * `yamldecode` reads `yes` and `off` as booleans, as version 1.1 does.
 */
export function readYaml(source: Source): Expression | undefined {
  const { contents, errors } = parseDocument(source.text, { version: '1.1' });
  return errors.length ? undefined : expressionOf(contents, source);
}
