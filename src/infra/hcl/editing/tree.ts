export type Scalar = string | number | boolean | null;

/** A file's text, without its BOM and with `\n` for its line ends. */
export interface Source {
  path: string;
  text: string;
  bom: string;
  lineEnd: '\n' | '\r\n';
  isEditable: boolean;
}

/** JSON in a heredoc or a template file has `${…}`; a JSON file does not. */
export type Dialect = 'hcl' | 'json' | 'json-template';

export interface Place {
  source: Source;
  start: number;
  end: number;
}

export interface Entry extends Place {
  key: Expression;
  value: Expression;
}

/** The lines between a heredoc's markers. */
export interface Heredoc {
  start: number;
  end: number;
  /** What `<<-` takes off each line. */
  indent: string;
  /** Those lines read as JSON. */
  document?: Expression;
}

export type Shape =
  | { kind: 'literal'; value: Scalar; heredoc?: Heredoc }
  | { kind: 'template'; parts: (Expression | string)[]; heredoc?: Heredoc }
  | { kind: 'tuple'; items: Expression[] }
  | { kind: 'object'; entries: Entry[] }
  | { kind: 'name'; name: string }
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
  | { kind: 'other'; inner: Expression[] };

/** Plain data, so that it outlives the parser's tree. */
export type Expression<Kind = Shape['kind']> = Place & { dialect: Dialect } & Extract<Shape, { kind: Kind }>;

export interface Argument extends Place {
  value: Expression;
}

/** A whole file is a block with no type and no braces. */
export interface Block extends Place {
  type: string;
  labels: string[];
  arguments: Map<string, Argument>;
  blocks: Block[];
  /** Between the braces. */
  inside: { start: number; end: number };
}

export function textAt({ source, start, end }: Place): string {
  return source.text.slice(start, end);
}

export function lineOf({ source, start }: Place): number {
  return source.text.slice(0, start).split('\n').length;
}

export function childrenOf(block: Block, type: string): Block[] {
  return block.blocks.filter((child) => child.type === type);
}

export function literalOf(block: Block, name: string): Scalar | undefined {
  const value = block.arguments.get(name)?.value;
  return value?.kind === 'literal' ? value.value : undefined;
}
