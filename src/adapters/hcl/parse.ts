import { Language, Parser, type Node } from 'web-tree-sitter';
import { packageFile } from '../files/package-files.js';

export interface Attribute {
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
}

let grammar: Promise<Language> | undefined;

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

function bodyOf(parent: Node): Body {
  const nodes = parent.namedChildren.flatMap((child) =>
    ['body', 'ERROR'].includes(child.type) ? child.namedChildren : [child],
  );
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const node of nodes) {
    const [name, ...rest] = node.namedChildren.filter(({ type }) => type !== 'comment');
    const [value] = rest;
    if (name && value && node.type === 'attribute') {
      body.attributes.set(name.text, { text: value.text, literals: literalsIn(value) });
    } else if (name && node.type === 'block') {
      const labels = rest.filter(({ type }) => type === 'string_lit' || type === 'identifier');
      body.blocks.push({
        type: name.text,
        labels: labels.map(({ text }) => text.replaceAll('"', '')),
        ...bodyOf(node),
      });
    }
  }
  return body;
}

/** Reads what it can of a file with errors; reporting those is the engine's job. */
export async function parseHcl(text: string): Promise<Body> {
  grammar ??= Parser.init().then(() => Language.load(packageFile('dist/tree-sitter-hcl.wasm')));
  const language = await grammar;
  const parser = new Parser().setLanguage(language);
  const tree = parser.parse(text);
  try {
    return tree ? bodyOf(tree.rootNode) : { attributes: new Map(), blocks: [] };
  } finally {
    tree?.delete();
    parser.delete();
  }
}

export function blocksOf(body: Body, ...types: string[]): Block[] {
  return types.reduce<Body[]>(
    (bodies, type) => bodies.flatMap(({ blocks }) => blocks.filter((block) => block.type === type)),
    [body],
  ) as Block[];
}
