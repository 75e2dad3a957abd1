import { textAt, type Block, type Body, type Expression, type HclFile, type Place } from './syntax.js';

export interface Reference extends Place {
  /** Its names without any index: `module.app[0].url` gives `['module', 'app', 'url']`. */
  names: string[];
}

const NAME = String.raw`[A-Za-z_][\w-]*`;
/** It only looks ahead, so that it also finds a reference inside another's index. */
const REFERENCE_IN_TEXT = new RegExp(String.raw`(?<![\w.])(?=(${NAME}(?:(?:\[[^\]]*\])?\.${NAME})+))`, 'g');

/** The `b` of `a.b`, which the model holds as it holds the `"b"` of `a["b"]`. */
const followsDot = ({ source, start }: Expression): boolean => source.text[start] === '.';

/** The expressions that are directly inside this one. */
export function childrenOf(expression: Expression): Expression[] {
  switch (expression.kind) {
    case 'literal':
      return expression.template ? [expression.template] : [];
    case 'name':
      return [];
    case 'template':
      return expression.parts.filter((part) => typeof part !== 'string');
    case 'tuple':
    case 'call':
      return expression.items;
    case 'object':
      return expression.entries.flatMap(({ key, value }) => [key, value]);
    case 'index':
      return followsDot(expression.key) ? [expression.target] : [expression.target, expression.key];
    case 'splat':
      return [expression.target, ...expression.keys.filter((key) => !followsDot(key))];
    case 'conditional':
      return [expression.test, expression.whenTrue, expression.whenFalse];
    case 'operation':
      return expression.operands;
    case 'for':
      return [expression.collection, expression.key, expression.value, expression.filter].filter((part) => !!part);
    case 'other':
    case 'invalid':
      return expression.inner;
  }
}

/** The expression and everything inside it, in the order of the text. */
export function descendantsOf(expression: Expression): Expression[] {
  return [expression, ...childrenOf(expression).flatMap(descendantsOf)];
}

/** The value of each attribute, in nested blocks too. In JSON syntax the attributes already hold every block. */
export function expressionsIn(body: Body | Block): Expression[] {
  const own = [...body.attributes.values()].map(({ value }) => value);
  return 'dialect' in body && body.dialect === 'json' ? own : [...own, ...body.blocks.flatMap(expressionsIn)];
}

/** Every string and number that is written in an expression, without the keys of objects. */
export function literalsIn(expression: Expression | undefined): string[] {
  if (!expression) return [];
  if (expression.kind === 'object') return expression.entries.flatMap(({ value }) => literalsIn(value));
  if (expression.kind === 'literal') {
    const { value } = expression;
    // A long number keeps its digits only as text.
    if (typeof value === 'number') return [textAt(expression)];
    return typeof value === 'string' ? [expression.heredoc ? value.replace(/\r?\n$/, '') : value] : [];
  }
  const inner = childrenOf(expression).flatMap(literalsIn);
  if (!('heredoc' in expression) || !expression.heredoc) return inner;
  return [textAt({ ...expression, ...expression.heredoc }).trimEnd(), ...inner];
}

/** The literals in one attribute. */
export function literalsOf({ attributes }: Body, name: string): string[] {
  return literalsIn(attributes.get(name)?.value);
}

/** Undefined for an expression that does not start with a name. */
function namesIn(expression: Expression): string[] | undefined {
  if (expression.kind === 'name') return [expression.name];
  if (expression.kind !== 'index' && expression.kind !== 'splat') return undefined;
  const names = namesIn(expression.target);
  const keys = expression.kind === 'index' ? [expression.key] : expression.keys;
  const dotted = keys.flatMap((key) =>
    key.kind === 'literal' && typeof key.value === 'string' && followsDot(key) ? key.value : [],
  );
  return names && [...names, ...dotted];
}

/** The expressions in the brackets of a reference. */
function indexesIn(reference: Expression): Expression[] {
  const [target, ...keys] = childrenOf(reference);
  return target ? [...indexesIn(target), ...keys] : [];
}

/** Where the parser gave up, anything that looks like a reference counts as one. */
function referencesInText(place: Place): Reference[] {
  return [...textAt(place).matchAll(REFERENCE_IN_TEXT)].map(({ 1: text = '', index }) => ({
    source: place.source,
    start: place.start + index,
    end: place.start + index + text.length,
    names: text.replace(/\[[^\]]*\]/g, '').split('.'),
  }));
}

/** What an expression, a block or a file refers to. Comments and plain text refer to nothing. */
export function referencesIn(code: Expression | Block | HclFile): Reference[] {
  if ('hasError' in code && code.hasError) return referencesInText(code);
  if (!('kind' in code)) return expressionsIn(code).flatMap(referencesIn);
  if (code.kind === 'invalid') return referencesInText(code);
  const names = namesIn(code);
  if (!names) return childrenOf(code).flatMap(referencesIn);
  return [{ source: code.source, start: code.start, end: code.end, names }, ...indexesIn(code).flatMap(referencesIn)];
}

/** The `NAME` of an expression that is exactly `FIRST.NAME`, such as `var.region`. */
export function nameAfter(first: string, expression: Expression | undefined): string | undefined {
  const isSuch = expression?.kind === 'index' && expression.target.kind === 'name' && expression.target.name === first;
  return isSuch ? namesIn(expression)?.[1] : undefined;
}
