import { isCollection, isNode, parseDocument } from 'yaml';
import type { WrittenRule } from '../../../../domain/findings/report.js';
import { keysOf, type Json } from '../../../../domain/json.js';

const EMPTY = '{\n  "resourceTypes": {}\n}\n';

/** Adds one item at the end of a list or an object, and leaves every other line as it is. */
function withItem(text: string, path: string[], item: (unit: string) => string): string {
  // JSON is YAML too, and that parser knows where each value ends.
  const node = parseDocument(text.replaceAll('\t', ' ')).getIn(path, true);
  if (!isCollection(node) || !isNode(node) || !node.range) throw new Error(`The allowlist has no ${path.join('.')}.`);
  const closer = node.range[1] - 1;
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const margin = unit.repeat(path.length);
  const before = text.slice(0, closer).trimEnd();
  const lines = `\n${item(unit)}`.replaceAll('\n', `\n${margin}${unit}`);
  return `${before}${node.items.length ? ',' : ''}${lines}\n${margin}${text.slice(closer)}`;
}

/** `text` is a valid allowlist, or empty where there is none yet. */
export function withRule(text: string, type: string, rule: WrittenRule): string {
  const source = text.trim() ? text : EMPTY;
  const types = keysOf((JSON.parse(source) as { resourceTypes: Json }).resourceTypes);
  const known = types.find((written) => written.toLowerCase() === type.toLowerCase());
  return known === undefined
    ? withItem(source, ['resourceTypes'], (unit) => `${JSON.stringify(type)}: ${JSON.stringify([rule], null, unit)}`)
    : withItem(source, ['resourceTypes', known], (unit) => JSON.stringify(rule, null, unit));
}
