import type { Node } from 'web-tree-sitter';
import { withSyntaxTree } from './syntax.js';

/** Where something is in its file's text. JSON syntax has none. */
export interface Span {
  start: number;
  end: number;
  line: number;
}

export interface Attribute {
  span?: Span;
  /** The expression as written. */
  text: string;
  /** Every string and number literal in it, without object keys. */
  literals: string[];
}

export interface Body {
  attributes: Map<string, Attribute>;
  blocks: Block[];
}

export interface Block extends Body {
  type: string;
  labels: string[];
  span?: Span;
}

function unescape(text: string): string {
  const plain = text.replaceAll('$${', '${').replaceAll('%%{', '%{');
  try {
    return JSON.parse(`"${plain}"`) as string;
  } catch {
    return plain;
  }
}

function literalsIn(node: Node): string[] {
  if (node.type === 'numeric_lit') return [node.text];
  if (node.type === 'string_lit') return [unescape(node.text.slice(1, -1))];
  if (node.type === 'heredoc_template') return [node.text.split(/\r?\n/).slice(1, -1).join('\n')];
  const key = node.type === 'object_elem' ? node.childForFieldName('key') : null;
  return node.namedChildren.filter((child) => child.id !== key?.id).flatMap(literalsIn);
}

export function spanOf({ startIndex, endIndex, startPosition }: Node): Span {
  return { start: startIndex, end: endIndex, line: startPosition.row + 1 };
}

function bodyOf(parent: Node): Body {
  const nodes = parent.namedChildren.flatMap((child) =>
    ['body', 'ERROR'].includes(child.type) ? child.namedChildren : [child],
  );
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const node of nodes) {
    const [name, ...rest] = node.namedChildren.filter(({ type }) => type !== 'comment');
    const [value] = rest;
    if (name && value && node.type === 'attribute') {
      body.attributes.set(name.text, { text: value.text, literals: literalsIn(value), span: spanOf(node) });
    } else if (name && node.type === 'block') {
      const labels = rest.filter(({ type }) => type === 'string_lit' || type === 'identifier');
      body.blocks.push({
        type: name.text,
        labels: labels.map(({ text }) => text.replaceAll('"', '')),
        span: spanOf(node),
        ...bodyOf(node),
      });
    }
  }
  return body;
}

/** Reads what it can of a file with errors; reporting those is the engine's job. */
export function parseHcl(text: string): Promise<Body> {
  return withSyntaxTree(text, bodyOf);
}

export function blocksOf(body: Body, ...types: string[]): Block[] {
  return types.reduce<Body[]>(
    (bodies, type) => bodies.flatMap(({ blocks }) => blocks.filter((block) => block.type === type)),
    [body],
  ) as Block[];
}
