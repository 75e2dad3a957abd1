import type { Node } from 'web-tree-sitter';
import { stringShape } from './strings.js';
import { textAt, type Dialect, type Expression, type Heredoc, type Place, type Shape, type Source } from './tree.js';

const partsOf = (node: Node): Node[] => node.children.filter(({ type }) => type !== 'comment');
const ofType = (node: Node | undefined, type: string): Node[] =>
  node?.children.filter((node) => node.type === type) ?? [];

/** Turns the parser's nodes into expressions. `shift` is where the parsed text starts in the source. */
export class ExpressionReader {
  readonly heredocs: Heredoc[] = [];
  /** Each `NAME.NAME` that starts a reference. */
  readonly references: (Place & { name: string })[] = [];

  constructor(
    private readonly source: Source,
    private readonly dialect: Dialect,
    private readonly shift = 0,
  ) {}

  placeOf({ startIndex, endIndex }: Node): Place {
    const skipped = this.source.text.slice(startIndex + this.shift, endIndex + this.shift).search(/\S|$/);
    return { source: this.source, start: startIndex + this.shift + skipped, end: endIndex + this.shift };
  }

  readonly read = (node: Node): Expression => {
    if (node.type === 'expression') return this.term(partsOf(node));
    const isWrapper = /^(?:literal_value|collection_value|template_expr|for_expr|operation)$/.test(node.type);
    return isWrapper && node.firstChild ? this.read(node.firstChild) : this.at(node, this.shapeOf(node));
  };

  private at(node: Node, shape: Shape): Expression {
    return { ...this.placeOf(node), dialect: this.dialect, ...shape };
  }

  /** The grammar gives a term and what follows it, such as `.name` and `[0]`, as a flat list. */
  private term(nodes: Node[]): Expression {
    const [first, second] = nodes;
    if (!first) throw new Error('The HCL parser gave an empty expression.');
    const isGrouped = first.type === '(' && second !== undefined;
    const { start } = this.placeOf(first);
    return nodes.slice(isGrouped ? 3 : 1).reduce<Expression>(
      (target, step) => {
        if (step.type === 'splat') {
          const keys = (step.firstChild?.namedChildren ?? []).map((node) => this.keyOf(node));
          return { ...this.at(step, { kind: 'splat', target, keys }), start };
        }
        const key = this.keyOf(step);
        if (target.kind === 'splat') return { ...target, keys: [...target.keys, key], end: key.end };
        const indexed = { ...this.at(step, { kind: 'index', target, key }), start };
        if (target.kind === 'name' && key.kind === 'literal')
          this.references.push({ ...indexed, name: `${target.name}.${String(key.value)}` });
        return indexed;
      },
      this.read(isGrouped ? second : first),
    );
  }

  private keyOf(step: Node): Expression {
    const [inner] = ofType(step.firstChild ?? undefined, 'expression');
    if (inner) return this.read(inner);
    const name = step.text.replace(/^[.\s]+/, '');
    return this.at(step, { kind: 'literal', value: step.type === 'index' ? Number(name) : name });
  }

  private shapeOf(node: Node): Shape {
    const inner = (parent: Node | undefined): Expression[] => ofType(parent, 'expression').map(this.read);
    switch (node.type) {
      case 'numeric_lit':
        return { kind: 'literal', value: Number(node.text) };
      case 'bool_lit':
      case 'null_lit':
        return { kind: 'literal', value: JSON.parse(node.text) as boolean | null };
      case 'string_lit':
      case 'quoted_template':
      case 'heredoc_template':
        return this.string(node);
      case 'variable_expr':
        return { kind: 'name', name: node.text };
      case 'tuple':
        return { kind: 'tuple', items: inner(node) };
      case 'object':
        return { kind: 'object', entries: ofType(node, 'object_elem').flatMap((entry) => this.entry(entry)) };
      case 'function_call': {
        const [given] = ofType(node, 'function_arguments');
        const expandsLast = ofType(given, 'ellipsis').length > 0;
        return { kind: 'call', name: node.firstChild?.text ?? '', items: inner(given), expandsLast };
      }
      case 'conditional':
        return this.conditional(node);
      case 'unary_operation':
      case 'binary_operation':
        return this.operation(partsOf(node));
      case 'for_tuple_expr':
      case 'for_object_expr': {
        const [intro] = ofType(node, 'for_intro');
        const [valueName = '', keyName] = ofType(intro, 'identifier')
          .map(({ text }) => text)
          .reverse();
        const [[collection], [value, key]] = [inner(intro), inner(node).reverse()];
        if (!collection || !value) return { kind: 'other', inner: [] };
        const [[filter], groups] = [inner(ofType(node, 'for_cond')[0]), ofType(node, 'ellipsis').length > 0];
        return { kind: 'for', keyName, valueName, collection, key, value, filter, groups };
      }
      default:
        return { kind: 'other', inner: node.descendantsOfType('expression').map(this.read) };
    }
  }

  private string(node: Node): Shape {
    if (this.dialect === 'json') return { kind: 'literal', value: JSON.parse(textAt(this.placeOf(node))) as string };
    const shape = stringShape(node, this.source, this.shift, this.read);
    if ('heredoc' in shape && shape.heredoc) this.heredocs.push(shape.heredoc);
    return shape;
  }

  private entry(node: Node): Extract<Shape, { kind: 'object' }>['entries'] {
    const [key, value] = ofType(node, 'expression').map(this.read);
    if (!key || !value) return [];
    const isBare = key.kind === 'name' && !node.text.startsWith('(');
    return [{ ...this.placeOf(node), key: isBare ? { ...key, kind: 'literal', value: key.name } : key, value }];
  }

  /** The grammar reads `a ? b : c ? d : e` from the left, and the language reads it from the right. */
  private conditional(node: Node): Shape {
    const flat = (node: Node): Node[] => {
      const [test, ...branches] = ofType(node, 'expression');
      const nested = test?.firstChild?.type === 'conditional' ? flat(test.firstChild) : test ? [test] : [];
      return [...nested, ...branches];
    };
    const chain = ([test, whenTrue, ...rest]: Expression[]): Shape => {
      const [next] = rest;
      if (!test || !whenTrue || !next) return { kind: 'other', inner: [] };
      const whenFalse = rest.length > 1 ? { ...this.at(node, chain(rest)), start: next.start } : next;
      return { kind: 'conditional', test, whenTrue, whenFalse };
    };
    return chain(flat(node).map(this.read));
  }

  private operation(nodes: Node[]): Shape {
    const position = nodes.findIndex(({ isNamed, type }) => !isNamed && !'()'.includes(type));
    const operator = nodes[position]?.type ?? '';
    const sides = [nodes.slice(0, position), nodes.slice(position + 1)].filter((side) => side.length);
    const operands = sides.map((side) => this.term(side));
    const [only] = operands;
    if (position === 0 && operator === '-' && only?.kind === 'literal' && typeof only.value === 'number')
      return { kind: 'literal', value: -only.value };
    return { kind: 'operation', operator, operands };
  }
}
