import type { Node } from 'web-tree-sitter';
import { outermostExpressions, stringShape } from './strings.js';
import {
  textAt,
  type Block,
  type Dialect,
  type Entry,
  type Expression,
  type HclFile,
  type Heredoc,
  type Place,
  type Shape,
  type Source,
} from './syntax.js';

/** These nodes only wrap their first child. */
const WRAPPERS = ['literal_value', 'collection_value', 'template_expr', 'for_expr', 'operation'];
/** Inside an expression that has a syntax error, these can still be read alone. */
const SALVAGEABLE = ['expression', 'numeric_lit', 'quoted_template', 'heredoc_template'];

const partsOf = (node: Node): Node[] => node.children.filter(({ type }) => type !== 'comment');
const ofType = (node: Node | undefined, type: string): Node[] =>
  node?.children.filter((child) => child.type === type) ?? [];

function salvage(node: Node): Node[] {
  // A string that lacks its closing quote may still be a secret.
  if (node.type === 'string_lit' || (!node.hasError && SALVAGEABLE.includes(node.type))) return [node];
  const key = node.type === 'object_elem' ? node.childForFieldName('key') : null;
  return node.namedChildren.filter(({ id }) => id !== key?.id).flatMap(salvage);
}

/** Copies tree-sitter's nodes into the syntax model. `shift` is where the parsed text starts in the source. */
export class TreeReader {
  /** Those that have been read so far. */
  readonly heredocs: Heredoc[] = [];

  constructor(
    private readonly source: Source,
    private readonly dialect: Dialect,
    private readonly shift = 0,
  ) {}

  file(root: Node): HclFile {
    const comments = root.descendantsOfType('comment').map((node) => this.placeOf(node));
    const whole = { start: 0, end: this.source.text.length };
    return { ...this.block(root), ...whole, type: '', labels: [], inside: whole, hasError: root.hasError, comments };
  }

  readonly expression = (node: Node): Expression => {
    const { type } = node;
    if (type === 'expression') return this.term(partsOf(node));
    const wrapped = WRAPPERS.includes(type) ? node.firstChild : null;
    return wrapped ? this.expression(wrapped) : this.at(node, this.shapeOf(node));
  };

  private block(node: Node): Block {
    const { source, dialect } = this;
    const { start, end } = this.placeOf(node);
    const inside = { start, end };
    const block: Block = {
      source,
      start,
      end,
      dialect,
      type: '',
      labels: [],
      inside,
      attributes: new Map(),
      blocks: [],
    };
    for (const child of node.namedChildren) {
      const { type } = child;
      if (type === 'identifier' && !block.type) block.type = child.text;
      else if (type === 'identifier' || type === 'string_lit') block.labels.push(child.text.replace(/^\s*"|"$/g, ''));
      else if (type === 'block_start') inside.start = child.endIndex;
      else if (type === 'block_end') inside.end = child.startIndex;
      // Around a syntax error, the parser leaves whole attributes and blocks outside any body.
      for (const item of type === 'body' || type === 'ERROR' ? child.namedChildren : [child]) {
        const itemType = item.type;
        if (itemType === 'block') block.blocks.push(this.block(item));
        else if (itemType === 'attribute') this.addAttribute(block, item);
      }
    }
    return block;
  }

  private addAttribute(block: Block, node: Node): void {
    const [name, written] = node.namedChildren.filter(({ type }) => type !== 'comment');
    if (!name || !written) return;
    const value = written.hasError
      ? this.at(written, { kind: 'invalid', inner: salvage(written).map(this.expression) })
      : this.expression(written);
    const { source, start, end } = this.placeOf(node);
    block.attributes.set(name.text, { source, start, end, value, text: textAt(this.placeOf(written)) });
  }

  /** The parser counts the white space before some nodes as part of them. */
  private placeOf({ startIndex, endIndex }: Node): Place {
    const { source, shift } = this;
    const skipped = source.text.slice(startIndex + shift, endIndex + shift).search(/\S|$/);
    return { source, start: startIndex + shift + skipped, end: endIndex + shift };
  }

  private at(node: Node, shape: Shape): Expression {
    // This runs for every node, and spreading both objects into a third would slow the whole parse by a quarter.
    return Object.assign(shape, this.placeOf(node), { dialect: this.dialect });
  }

  /** The grammar gives a term and what follows it, such as `.name` and `[0]`, as a flat list. */
  private term(nodes: Node[]): Expression {
    const [first, inner, closing] = nodes;
    if (!first) throw new Error('The HCL parser gave an empty expression.');
    const isGrouped = first.type === '(' && inner !== undefined && closing !== undefined;
    const { start } = this.placeOf(first);
    const head = isGrouped
      ? { ...this.expression(inner), withParentheses: { start, end: this.placeOf(closing).end } }
      : this.expression(first);
    return nodes.slice(isGrouped ? 3 : 1).reduce<Expression>((target, step) => {
      if (step.type === 'splat') {
        const keys = (step.firstChild?.namedChildren ?? []).map((node) => this.keyOf(node));
        return Object.assign(this.at(step, { kind: 'splat', target, keys }), { start });
      }
      const key = this.keyOf(step);
      if (target.kind === 'splat') return { ...target, keys: [...target.keys, key], end: key.end };
      return Object.assign(this.at(step, { kind: 'index', target, key }), { start });
    }, head);
  }

  private keyOf(step: Node): Expression {
    const [inner] = ofType(step.firstChild ?? undefined, 'expression');
    if (inner) return this.expression(inner);
    const name = step.text.replace(/^[.\s]+/, '');
    return this.at(step, { kind: 'literal', value: step.type === 'index' ? Number(name) : name });
  }

  private shapeOf(node: Node): Shape {
    const inner = (parent: Node | undefined): Expression[] => ofType(parent, 'expression').map(this.expression);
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
        const [collection] = inner(intro);
        const [value, key] = inner(node).reverse();
        if (!collection || !value) return { kind: 'other', inner: [] };
        const [filter] = inner(ofType(node, 'for_cond')[0]);
        const groups = ofType(node, 'ellipsis').length > 0;
        return { kind: 'for', keyName, valueName, collection, key, value, filter, groups };
      }
      default:
        return { kind: 'other', inner: outermostExpressions(node).map(this.expression) };
    }
  }

  private string(node: Node): Shape {
    const shape = stringShape(node, this.source, this.shift, this.expression);
    if ('heredoc' in shape && shape.heredoc) this.heredocs.push(shape.heredoc);
    return shape;
  }

  private entry(node: Node): Entry[] {
    const [key, value] = ofType(node, 'expression').map(this.expression);
    if (!key || !value) return [];
    const isBare = key.kind === 'name' && !key.withParentheses;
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
    return chain(flat(node).map(this.expression));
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
