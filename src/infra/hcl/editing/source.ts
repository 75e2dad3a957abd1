import type { Node } from 'web-tree-sitter';
import { embeddedJson } from '../../../domain/json.js';
import { withSyntaxTree } from '../syntax.js';
import { ExpressionReader } from './expressions.js';
import type { Block, Dialect, Expression, Source } from './tree.js';

export interface ParsedSource {
  body: Block;
  references: ExpressionReader['references'];
}

export function sourceOf(path: string, saved: string, isEditable: boolean): Source {
  const bom = saved.startsWith('\uFEFF') ? '\uFEFF' : '';
  // A file with both kinds of line end is left as it is.
  const lineEnd = saved.includes('\r\n') && !/(?<!\r)\n/.test(saved) ? '\r\n' : '\n';
  return { path, text: saved.slice(bom.length).replaceAll(lineEnd, '\n'), bom, lineEnd, isEditable };
}

export function savedText({ text, bom, lineEnd }: Source): string {
  return bom + text.replaceAll('\n', lineEnd);
}

function blockOf(node: Node, reader: ExpressionReader): Block {
  const named = (parent: Node | undefined, ...types: string[]): Node[] =>
    parent?.namedChildren.filter(({ type }) => types.includes(type)) ?? [];
  const [type = '', ...labels] = named(node, 'identifier', 'string_lit').map(({ text }) =>
    text.replace(/^\s*"|"$/g, ''),
  );
  const [[open, close], [body]] = [named(node, 'block_start', 'block_end'), named(node, 'body')];
  const place = reader.placeOf(node);
  const inside = { start: open?.endIndex ?? 0, end: close?.startIndex ?? place.source.text.length };
  const block: Block = { ...place, type, labels, inside, arguments: new Map(), blocks: [] };
  for (const child of named(body, 'attribute', 'block')) {
    const [name, value] = named(child, 'identifier', 'expression');
    if (child.type === 'block') block.blocks.push(blockOf(child, reader));
    else if (name && value) block.arguments.set(name.text, { ...reader.placeOf(child), value: reader.read(value) });
  }
  return block;
}

/** JSON is an HCL expression too. Undefined if that part of the source is no object or list. */
export async function parseDocument(
  source: Source,
  dialect: Dialect,
  { start, end } = { start: 0, end: source.text.length },
): Promise<Expression | undefined> {
  const text = source.text.slice(start, end);
  if (dialect === 'json' ? embeddedJson(text) === undefined : !/^\s*[[{]/.test(text)) return undefined;
  const prefix = 'x=';
  // The strings are read from the source, so the parser need not see what HCL would take for a template or refuse.
  const plain = dialect === 'json' ? text.replace(/\\.|[$%]/g, (match) => '_'.repeat(match.length)) : text;
  return withSyntaxTree(prefix + plain, (root) => {
    const [node] = root.descendantsOfType('expression');
    const reader = new ExpressionReader(source, dialect, start - prefix.length);
    const read = node && !root.hasError ? reader.read(node) : undefined;
    return read?.kind === 'object' || read?.kind === 'tuple' ? read : undefined;
  });
}

/** Undefined for a file with an error in it, since what was read of that could be wrong anywhere. */
export async function parseSource(source: Source): Promise<ParsedSource | undefined> {
  const reader = new ExpressionReader(source, 'hcl');
  const body = await withSyntaxTree(source.text, (root) => (root.hasError ? undefined : blockOf(root, reader)));
  for (const heredoc of reader.heredocs) heredoc.document = await parseDocument(source, 'json-template', heredoc);
  return body && { body, references: reader.references };
}
