// Edits of Bicep and JSON text, laid out as the text around them is.
import { isObject, type Json } from '../../../../../domain/json.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import { commentStart, hasOwnLines, lineStart, nextLineStart } from '../../../../../infra/hcl/lines.js';
import { stringOf, textAt, type Node, type Range, type Source, type Statement } from '../../source/parse.js';
import { bicepLiteral, keyText } from '../declaration.js';

/** Text to put in place of a part of a source. */
export interface Splice extends Range {
  source: Source;
  text: string;
}

/** A value, or Bicep code. Lines after the first are indented when it is put in its place. */
export type Content = { json: Json } | { code: string };

type Container = Node<'object' | 'array'>;

export const insertion = (source: Source, at: number, text: string): Splice => ({ source, start: at, end: at, text });

const indentAt = ({ text }: Source, at: number): string => /^[ \t]*/.exec(text.slice(lineStart(text, at)))?.[0] ?? '';

const stepOf = ({ text }: Source): string => /[{[]\r?\n(\t| +)(?=\S)/.exec(text)?.[1] ?? '  ';

const indented = (text: string, indent: string): string => text.replace(/\n(?=.)/g, `\n${indent}`);

const isOneLine = (source: Source, range: Range): boolean => !textAt(source, range).includes('\n');

function lines(json: Json, step: string): string {
  if (typeof json !== 'object' || json === null || Object.keys(json).length === 0) return bicepLiteral(json);
  const items = isObject(json)
    ? Object.entries(json).map(([key, item]) => `${keyText(key)}: ${lines(item, step)}`)
    : json.map((item) => lines(item, step));
  const inside = indented(`\n${items.join('\n')}`, step);
  return isObject(json) ? `{${inside}\n}` : `[${inside}\n]`;
}

function inlineJson(json: Json): string {
  if (Array.isArray(json)) return `[${json.map(inlineJson).join(', ')}]`;
  const fields = Object.entries(isObject(json) ? json : {}).map(
    ([key, item]) => `${JSON.stringify(key)}: ${inlineJson(item)}`,
  );
  return fields.length ? `{ ${fields.join(', ')} }` : JSON.stringify(json);
}

/** ARM takes a parameter file's strings literally, and Bicep escapes a leading `[` itself, so neither needs `[[`. */
export function render(source: Source, content: Content, isInline = false): string {
  if ('code' in content) return content.code;
  const { json } = content;
  if (source.json) return isInline ? inlineJson(json) : JSON.stringify(json, null, stepOf(source));
  return isInline ? bicepLiteral(json) : lines(json, stepOf(source));
}

/** The text of a node, as if it started a line that is not indented. A multi-line string is left as it is. */
export function codeOf(source: Source, node: Range): string {
  return textAt(source, node).replaceAll(`\n${indentAt(source, node.start)}`, '\n');
}

export function replacement(source: Source, node: Node, content: Content): Splice {
  const isInline = ['object', 'array'].includes(node.kind) && isOneLine(source, node) && node.end - node.start > 2;
  const text = indented(render(source, content, isInline), indentAt(source, node.start));
  return { source, start: node.start, end: node.end, text };
}

/** Adds an item at the end of a list, or with `key` of an object. It goes before any nested resource. */
export function addition(source: Source, container: Container, content: Content, key?: string): Splice[] {
  const label = key === undefined ? '' : `${source.json ? JSON.stringify(key) : keyText(key)}: `;
  const last = (container.items as Node[]).findLast(({ kind }) => kind !== 'statement');
  if (!last) {
    const outer = indentAt(source, container.start);
    const line = indented(`\n${label}${render(source, content)}`, outer + stepOf(source));
    return [insertion(source, container.start + 1, isOneLine(source, container) ? `${line}\n${outer}` : line)];
  }
  const isScalar = (node: Node): boolean =>
    !['object', 'array'].includes((node.kind === 'property' ? node.value : node).kind);
  const isInline = isOneLine(source, last) && !isScalar(last);
  if (!hasOwnLines(source.text, last))
    return [
      insertion(
        source,
        last.end,
        `, ${label}${indented(render(source, content, isOneLine(source, last)), indentAt(source, last.start))}`,
      ),
    ];
  const indent = indentAt(source, last.start);
  const line = `${indent}${indented(label + render(source, content, isInline), indent)}\n`;
  const needsComma = source.json && !/^\s*,/.test(source.text.slice(last.end));
  return [
    ...(needsComma ? [insertion(source, last.end, ',')] : []),
    insertion(source, nextLineStart(source.text, last.end) ?? last.end, line),
  ];
}

/** The lines of an item, with the comments above and beside it. `floor` is where the item before it ends. */
function linesOf(source: Source, item: Range, floor: number): Splice {
  const { text } = source;
  const start = commentStart(
    text,
    item,
    Math.min(nextLineStart(text, floor) ?? item.start, lineStart(text, item.start)),
  );
  return { source, start, end: nextLineStart(text, item.end) ?? item.end, text: '' };
}

export function removal(source: Source, container: Container, item: Node): Splice[] {
  const items: Node[] = container.items;
  const index = items.indexOf(item);
  const before = items[index - 1];
  const after = items[index + 1];
  const cut = (start: number, end: number): Splice => ({ source, start, end, text: '' });
  if (!before && !after) return [cut(container.start + 1, container.end - 1)];
  if (!hasOwnLines(source.text, item))
    return [after ? cut(item.start, after.start) : cut(before?.end ?? item.start, item.end)];
  const comma = source.json && before && !after ? /^\s*,/.exec(source.text.slice(before.end))?.[0] : undefined;
  const own = linesOf(source, item, before?.end ?? container.start + 1);
  return before && comma ? [cut(before.end, before.end + comma.length), own] : [own];
}

/** Takes a statement out, with the empty line before it. */
export function statementRemoval(source: Source, statement: Statement): Splice {
  const before = source.statements[source.statements.indexOf(statement) - 1];
  const own = linesOf(source, statement, before?.end ?? 0);
  return source.text.slice(0, own.start).endsWith('\n\n') ? { ...own, start: own.start - 1 } : own;
}

/** Adds a statement after the last `param`, set apart by an empty line if that one is. */
export function parameterAddition(source: Source, statement: string): Splice {
  const { text, statements } = source;
  const heading = ['param', 'using', 'extends', 'targetScope', 'metadata', 'import', 'extension'];
  const last =
    statements.findLast(({ keyword }) => keyword === 'param') ??
    statements.findLast(({ keyword }) => heading.includes(keyword));
  if (!last) return insertion(source, 0, `${statement}\n\n`);
  const at = nextLineStart(text, last.end) ?? last.end;
  const isApart = statement.includes('\n') || last.keyword !== 'param' || /\n\s*\n$/.test(text.slice(0, last.start));
  return insertion(source, at, `${text[at - 1] === '\n' ? '' : '\n'}${isApart ? '\n' : ''}${statement}\n`);
}

/** The value of an expression that is made of literals alone. */
export function constantOf(node: Node): Json | undefined {
  if (node.kind === 'literal') return node.value;
  if (node.kind !== 'array' && node.kind !== 'object') return undefined;
  const entries = node.items.map((item, index) =>
    item.kind === 'property' ? [stringOf(item.key), constantOf(item.value)] : [index, constantOf(item)],
  );
  if (entries.flat().includes(undefined)) return undefined;
  const object = Object.fromEntries(entries) as Record<string, Json>;
  return node.kind === 'array' ? Object.values(object) : object;
}

/** Makes a constant into another value. Of a list that keeps its length, only the members that differ are rewritten. */
export function rewriting(source: Source, node: Node, json: Json): Splice[] {
  if (node.kind !== 'array' || !Array.isArray(json)) return [replacement(source, node, { json })];
  const texts = node.items.map((item) => exactText(constantOf(item)));
  if (json.length === texts.length) {
    return node.items.flatMap((item, index) =>
      texts[index] === exactText(json[index]) ? [] : rewriting(source, item, json[index] ?? null),
    );
  }
  return [replacement(source, node, { json })];
}

/** Splices at one place keep their order, and one that is given twice is made once. */
export function applySplices(text: string, splices: Splice[]): string {
  const distinct = new Map(splices.map((splice) => [`${splice.start} ${splice.end} ${splice.text}`, splice]));
  const backwards = [...distinct.values()].sort((a, b) => a.start - b.start).reverse();
  return backwards.reduce((all, splice) => all.slice(0, splice.start) + splice.text + all.slice(splice.end), text);
}
