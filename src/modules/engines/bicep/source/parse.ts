import { parseTree, type Node as JsonNode } from 'jsonc-parser';
import peggy from 'peggy';
import { GRAMMAR } from './grammar.js';

export interface Range {
  start: number;
  end: number;
}

export type Scalar = string | number | boolean | null;

interface Shapes {
  literal: { value: Scalar };
  name: { name: string };
  object: { items: Node<'property' | 'spread' | 'statement'>[] };
  array: { items: Node[] };
  property: { key: Node; value: Node };
  spread: { value: Node };
  access: { holder: Node; key: Node };
  /** A function, an operator, or `format` for a string's parts. Only a method has a `holder`. */
  call: { name: string; args: Node[]; holder?: Node };
  lambda: { names: string[]; body: Node };
  /** `names` are those of the item and of its position. */
  for: { names: string[]; list: Node; body: Node };
  /** The condition of a resource or a module. */
  if: { condition: Node; body: Node };
  statement: {
    keyword: string;
    name: string;
    decorators: Node[];
    /** Where the keyword is. The statement starts with its decorators. */
    head: number;
    /** A resource's type, or what a module or an import names. */
    path?: string;
    type?: Range;
    value?: Node;
    isExisting?: boolean;
    imports?: { name: string; alias: string }[];
  };
}

export type Node<Kind extends keyof Shapes = keyof Shapes> = { [K in Kind]: Range & { kind: K } & Shapes[K] }[Kind];
export type Statement = Node<'statement'>;

export interface Source {
  /** From the top of the repository. Undefined for a registry's module and for the configuration's parameters. */
  path: string | undefined;
  text: string;
  statements: Statement[];
  /** The whole of a JSON file. */
  json?: Node;
}

export const NOWHERE: Range = { start: 0, end: 0 };

let parser: peggy.Parser | undefined;

/** A statement with a syntax error gets the keyword `unreadable`. Reporting it is the compiler's job. */
export function parseBicep(text: string, path?: string): Source {
  parser ??= peggy.generate(GRAMMAR);
  return { path, text, statements: parser.parse(text) as Statement[] };
}

function fromJson({ type, offset, length, children = [], value }: JsonNode): Node {
  const range = { start: offset, end: offset + length };
  const items = children.map(fromJson);
  const [key, inner] = items;
  if (type === 'array') return { ...range, kind: 'array', items };
  if (type === 'object') return { ...range, kind: 'object', items: items.filter((item) => item.kind === 'property') };
  if (key && inner) return { ...range, kind: 'property', key, value: inner };
  return { ...range, kind: 'literal', value: (value ?? null) as Scalar };
}

export function parseJson(text: string, path?: string): Source {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  return { path, text, statements: [], json: tree && fromJson(tree) };
}

export const stringOf = (node: Node | undefined): string | undefined =>
  node?.kind === 'literal' && typeof node.value === 'string' ? node.value : undefined;

/** ARM ignores the case of property names. */
export function propertyOf(object: Node | undefined, name: string): Node<'property'> | undefined {
  const properties = object?.kind === 'object' ? object.items.filter((item) => item.kind === 'property') : [];
  return properties.findLast(({ key }) => stringOf(key)?.toLowerCase() === name.toLowerCase());
}

export const statementsOf = ({ statements }: Source, ...keywords: string[]): Statement[] =>
  statements.filter(({ keyword }) => keywords.includes(keyword));

export const decoratorOf = ({ decorators }: Statement, name: string): Node<'call'> | undefined =>
  decorators.filter((node) => node.kind === 'call').find((call) => call.name === name);

/** The object of a resource or a module, behind any `for` or `if`. */
export function bodyOf(node: Node | undefined): Node | undefined {
  return node?.kind === 'for' || node?.kind === 'if' ? bodyOf(node.body) : node;
}

const isNode = (part: unknown): part is Node => typeof part === 'object' && part !== null && 'kind' in part;

/** The node and everything in it, outermost first. */
export function nodesIn(node: Node): Node[] {
  const nodes = [node];
  for (const own of nodes) {
    for (const part of Object.values(own) as unknown[]) {
      if (Array.isArray(part)) nodes.push(...part.filter(isNode));
      else if (isNode(part)) nodes.push(part);
    }
  }
  return nodes;
}

export const lineAt = ({ text }: Source, offset: number): number => text.slice(0, offset).split('\n').length;

export const textAt = ({ text }: Source, { start, end }: Range): string => text.slice(start, end);
