import { savedText, type SavedText } from '../files/read.js';

// The one model of HCL, in its native syntax and in JSON. It is plain data, so it outlives the parser's tree.

export type Scalar = string | number | boolean | null;

/** A file's text, without its BOM and with `\n` for its line ends. Positions count UTF-16 units of that text. */
export interface Source extends SavedText {
  path: string;
  /** Whether a fix may write this file back. */
  isEditable: boolean;
}

/** `json-template` is JSON in a heredoc or a template file, where `${…}` is interpolated. */
export type Dialect = 'hcl' | 'json' | 'json-template' | 'yaml';

export interface Range {
  start: number;
  end: number;
}

export interface Place extends Range {
  source: Source;
}

export interface Entry extends Place {
  key: Expression;
  value: Expression;
}

/** The lines between a heredoc's markers. */
export interface Heredoc extends Range {
  /** What `<<-` takes off each line. */
  indent: string;
  /** Set if those lines are a JSON document. */
  document?: Expression;
}

export type Shape =
  /** A string in JSON syntax may hold `${…}`. `template` is then that string, parsed in a source of its own. */
  | { kind: 'literal'; value: Scalar; heredoc?: Heredoc; template?: Expression }
  | { kind: 'template'; parts: (Expression | string)[]; heredoc?: Heredoc }
  | { kind: 'tuple'; items: Expression[] }
  | { kind: 'object'; entries: Entry[] }
  | { kind: 'name'; name: string }
  /** Both `target.key` and `target[key]`. */
  | { kind: 'index'; target: Expression; key: Expression }
  | { kind: 'splat'; target: Expression; keys: Expression[] }
  | { kind: 'call'; name: string; items: Expression[]; expandsLast: boolean }
  | { kind: 'conditional'; test: Expression; whenTrue: Expression; whenFalse: Expression }
  | { kind: 'operation'; operator: string; operands: Expression[] }
  | {
      kind: 'for';
      keyName: string | undefined;
      valueName: string;
      collection: Expression;
      key: Expression | undefined;
      value: Expression;
      filter: Expression | undefined;
      groups: boolean;
    }
  /** Valid HCL whose structure is not modelled, such as a template with `%{ if }`. */
  | { kind: 'other'; inner: Expression[]; heredoc?: Heredoc }
  /** It has a syntax error. `inner` holds the parts that could still be read. */
  | { kind: 'invalid'; inner: Expression[] };

export type Expression<Kind = Shape['kind']> = Place & {
  dialect: Dialect;
  /** Set if it is written in parentheses, which its own range leaves out. */
  withParentheses?: Range;
} & Extract<Shape, { kind: Kind }>;

/** `name = value`, which Terraform calls an argument. */
export interface Attribute extends Place {
  value: Expression;
  /** The value as it is written. In JSON syntax it has no white space, so that layout makes no difference. */
  readonly text: string;
}

export interface Body {
  attributes: Map<string, Attribute>;
  blocks: Block[];
}

export interface Block extends Body, Place {
  type: string;
  labels: string[];
  dialect: Dialect;
  /** Between the braces. */
  inside: Range;
}

/** A whole file is a block with no type and no braces. */
export interface HclFile extends Block {
  /** If so, the rest is what could be read, and any part of the file may be missing from it. */
  hasError: boolean;
  comments: Place[];
}

/** `raw` is the file as it is saved, with any BOM and either kind of line end. */
export function toSource(path: string, raw: string, isEditable = false): Source {
  return { ...savedText(raw), path, isEditable };
}

/** A source whose positions are those of exactly this text, whatever its line ends. */
export function verbatimSource(text: string, path = ''): Source {
  return { path, text, lineEnd: '\n', asSaved: (edited) => edited, isEditable: false };
}

export function textAt({ source, start, end }: Place): string {
  return source.text.slice(start, end);
}

/** The first line is 1. */
export function lineOf({ source: { text }, start }: Pick<Place, 'source' | 'start'>): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < start; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** The blocks of one type. Each further type goes one level down: `blocksOf(file, 'terraform', 'backend')`. */
export function blocksOf({ blocks }: Pick<Body, 'blocks'>, type: string, ...nested: string[]): Block[] {
  const found = blocks.filter((block) => block.type === type);
  const [next, ...rest] = nested;
  return next === undefined ? found : found.flatMap((block) => blocksOf(block, next, ...rest));
}

/** Undefined for anything that has to be worked out. */
export function constantOf(expression: Expression | undefined): Scalar | undefined {
  return expression?.kind === 'literal' && !expression.template ? expression.value : undefined;
}

/** The value of an attribute that is one plain string, number, boolean or null. */
export function literalOf({ attributes }: Body, name: string): Scalar | undefined {
  return constantOf(attributes.get(name)?.value);
}

/** The value of an attribute that is one plain string. */
export function stringOf(body: Body, name: string): string | undefined {
  const value = literalOf(body, name);
  return typeof value === 'string' ? value : undefined;
}

/** The value that an object gives to a key that is written out. */
export function entryValue(object: Expression | undefined, name: string): Expression | undefined {
  return object?.kind === 'object' ? object.entries.findLast(({ key }) => constantOf(key) === name)?.value : undefined;
}
