import { textAt, type Dialect, type Expression } from '../../../../../infra/hcl/syntax.js';
import { groupBy } from '../../../../../domain/lists.js';
import { called } from './functions.js';
import { operated } from './operators.js';
import {
  encoded,
  entriesOf,
  fails,
  fromJson,
  isAbsent,
  isListable,
  memberOf,
  membersOf,
  MISSING,
  Opaque,
  opaque,
  scalarOf,
  termOf,
  withOrigins,
  type Origin,
  type Value,
} from './value.js';

/** What an expression can read from the module that it is in. */
export interface ModuleContext {
  /** `var.NAME`, `local.NAME`, `TYPE.NAME` and so on. For a data source, `first` is `data.TYPE`. */
  reference(first: string, name: string): Value;
  /** A JSON file or template, by its path from the root. */
  document(path: string, dialect: Dialect): Expression | undefined;
}

export interface Scope {
  module: ModuleContext;
  /** `each`, `count`, and the names that loops bind. */
  names: ReadonlyMap<string, Value>;
}

export function scopeWith(scope: Scope, names: Record<string, Value>): Scope {
  return { ...scope, names: new Map([...scope.names, ...Object.entries(names)]) };
}

/** Placeholders for the key and value of a loop's item that is not known. */
export function placeholderItem(source: Value): [key: Value, value: Value] {
  return [opaque('key', [source]), opaque('value', [source])];
}

export function assigned(at: Expression, scope: Scope): Value {
  const value = evaluate(at, scope);
  return ['index', 'call', 'for'].includes(at.kind) ? withOrigins(value, { kind: 'assigned', at }) : value;
}

function indexed({ target, key }: Expression<'index'>, scope: Scope): Value {
  const keyValue = evaluate(key, scope);
  const name = scalarOf(keyValue);
  const isFree = (expression: Expression): boolean => expression.kind === 'name' && !scope.names.has(expression.name);
  const isDataType = target.kind === 'index' && isFree(target.target) && textAt(target.target) === 'data';
  if (name !== undefined && (isFree(target) || isDataType)) return scope.module.reference(textAt(target), String(name));
  const parent = evaluate(target, scope);
  if (keyValue.data === undefined) return MISSING;
  return name === undefined ? opaque('index', [parent, keyValue]) : memberOf(parent, String(name));
}

function object(at: Expression<'object'>, scope: Scope): Value {
  const data = new Map<string, Value>();
  let rest = '';
  for (const [index, entry] of at.entries.entries()) {
    const key = evaluate(entry.key, scope);
    const value = assigned(entry.value, scope);
    const name = scalarOf(key);
    if (name === undefined) rest += termOf(opaque('entry', [key, value]));
    else data.set(String(name), withOrigins(value, { kind: 'item', of: at, index }));
  }
  return { data, rest, origins: [{ kind: 'written', at }] };
}

function text(at: Expression<'literal' | 'template'>, scope: Scope): Value {
  const document = at.heredoc?.document && evaluate(at.heredoc.document, scope);
  const holds = document ? encoded(document, undefined).origins : [];
  if (at.kind === 'literal') return { data: at.value, origins: [{ kind: 'written', at }, ...holds] };
  const parts = at.parts.map((part) => (typeof part === 'string' ? fromJson(part) : evaluate(part, scope)));
  if (parts.length === 1 && parts[0]) return parts[0];
  const texts = parts.map(scalarOf);
  const known = texts.includes(undefined) ? opaque('template', parts).data : texts.join('');
  const data = parts.some(isAbsent) ? undefined : known;
  if (document) return { data, origins: holds };
  const origins = parts.flatMap((value, index): Origin[] => {
    const before = texts.slice(0, index);
    const after = texts.slice(index + 1);
    if (typeof at.parts[index] === 'string' || [...before, ...after].includes(undefined)) return [];
    return [{ kind: 'framed', value, before: before.join(''), after: after.join('') }];
  });
  return { data, origins, computed: { at } };
}

const isNothing = (value: Value): boolean =>
  isAbsent(value) || value.data === '' || (isListable(value) && !membersOf(value).length);

const holdsGap = (value: Value): boolean =>
  isNothing(value) || (Array.isArray(value.data) && value.data.every(isNothing));

function testsForGap({ origins }: Value): boolean {
  return origins.some((origin) =>
    origin.kind === 'negated' || origin.kind === 'instead'
      ? testsForGap(origin.value)
      : (origin.kind === 'null-test' || origin.kind === 'empty-test') && isNothing(origin.value),
  );
}

function chosen({ test, whenTrue, whenFalse }: Expression<'conditional'>, scope: Scope): Value {
  const condition = evaluate(test, scope);
  const yes = evaluate(whenTrue, scope);
  const no = evaluate(whenFalse, scope);
  const answer = scalarOf(condition);
  if (condition.data === undefined)
    return { data: undefined, origins: [{ kind: 'undecided', test: condition, whenTrue: yes, whenFalse: no }] };
  if (answer === undefined) return opaque('conditional', [condition, yes, no]);
  const [taken, other] = String(answer) === 'true' ? [yes, no] : [no, yes];
  const choice = { kind: 'chosen', test: condition, other } as const;
  // `var.a != null ? var.a : b` is changed by giving `var.a` a value, and so is `length(var.a) > 0 ? [var.a] : []`.
  const gaps: Origin[] = testsForGap(condition) && holdsGap(other) ? [{ kind: 'instead', value: other }] : [];
  // `on ? [1] : []` is a switch: its condition is what to edit, and never its brackets.
  const sizes = [whenTrue, whenFalse].map((branch) => (branch.kind === 'tuple' ? branch.items.length : NaN));
  if (sizes.sort().join() !== '0,1') return { ...taken, origins: [choice, ...gaps, ...taken.origins] };
  const data = membersOf(taken).map((item) => ({ ...item, origins: item.origins.slice(0, -1) }));
  return { data, origins: [choice, ...gaps] };
}

function looped(at: Expression<'for'>, scope: Scope): Value {
  const source = evaluate(at.collection, scope);
  const turn = (key: Value, item: Value): { key?: Value; value: Value; filter: Value } => {
    const inner = scopeWith(scope, { [at.keyName ?? '']: key, [at.valueName]: item });
    const filter = at.filter ? evaluate(at.filter, inner) : fromJson(true);
    return { key: at.key && evaluate(at.key, inner), value: evaluate(at.value, inner), filter };
  };
  const origins: Origin[] = [{ kind: 'loop', source, shape: turn }];
  if (isAbsent(source) || fails(source)) return { data: undefined, origins };
  const turns = isListable(source)
    ? entriesOf(source).map(([key, item]) => ({ item, ...turn(source.isSet ? item : fromJson(key), item) }))
    : [{ item: source, ...turn(...placeholderItem(source)) }];
  const kept = turns.filter(({ filter }) => filter.data !== false);
  if (kept.some(({ key, filter }) => fails(filter) || (key && fails(key)))) return MISSING;
  const isKnown = kept.every(({ key, filter }) => filter.data === true && (!key || scalarOf(key) !== undefined));
  if (!isListable(source) || !isKnown)
    return opaque('for', [source, ...kept.flatMap(({ key = MISSING, value, filter }) => [key, value, filter])]);
  const made = kept.map(({ key = MISSING, value, item }): [string, Value] => [
    String(scalarOf(key)),
    withOrigins(value, { kind: 'made-from', source, item }),
  ]);
  if (!at.groups) return { data: at.key ? new Map(made) : made.map(([, value]) => value), origins };
  const groups = [...groupBy(made, ([key]) => key)].map(([key, same]): [string, Value] => [
    key,
    { data: same.map(([, value]) => value), origins: [], computed: { at } },
  ]);
  return { data: new Map(groups), origins: [] };
}

/** Where somebody else's module has several ways to say one thing, the way that its caller chose is edited first. */
function inCallersWay(value: Value): Value {
  const isEdited = (origin: Origin): boolean =>
    origin.kind === 'derived'
      ? origin.value.origins.some(isEdited)
      : origin.kind === 'written' && origin.at.source.isEditable;
  if (isAbsent(value) || !value.origins.some(isEdited)) return value;
  return {
    ...value,
    origins: value.origins.map((origin) => (origin.kind === 'instead' ? { ...origin, isLate: true } : origin)),
  };
}

function call({ name, items, expandsLast, source }: Expression<'call'>, scope: Scope): Value {
  const inputs = items.map((item) => evaluate(item, scope));
  const [first = MISSING, second = MISSING] = inputs;
  const path = name === 'file' || name === 'templatefile' ? scalarOf(first) : undefined;
  const file = typeof path === 'string' && scope.module.document(path, name === 'file' ? 'json' : 'json-template');
  if (file) {
    const document = evaluate(file, { ...scope, names: new Map(entriesOf(second) as [string, Value][]) });
    return encoded(document, opaque(name, [document, second]).data);
  }
  const yaml = typeof path === 'string' && scope.module.document(path, 'yaml');
  if (yaml) {
    // What is made of a file's text changes with that text, whether or not it is decoded.
    const text = opaque(name, [fromJson(yaml.source.text), second]);
    const isRead = name === 'file' || !/[$%]\{/.test(yaml.source.text);
    return isRead ? withOrigins(text, { kind: 'yaml', value: evaluate(yaml, scope) }) : text;
  }
  const last = inputs.at(-1) ?? MISSING;
  if (name === 'try' && !source.isEditable) return inCallersWay(called(name, inputs));
  if (!expandsLast) return called(name, inputs);
  return isListable(last) ? called(name, [...inputs.slice(0, -1), ...membersOf(last)]) : opaque(name, inputs);
}

function splatted({ target, keys }: Expression<'splat'>, scope: Scope): Value {
  const list = evaluate(target, scope);
  const path = keys.map((key) => evaluate(key, scope));
  const names = path.map(scalarOf);
  if (list.data === undefined) return MISSING;
  if (list.data instanceof Opaque || list.rest || names.includes(undefined)) return opaque('splat', [list, ...path]);
  const items = Array.isArray(list.data) ? membersOf(list) : isAbsent(list) ? [] : [list];
  // `var.one[*]` is a list of that value, or an empty one if it is null.
  const origins: Origin[] =
    isAbsent(list) && !keys.length ? [{ kind: 'instead', value: { data: [list], origins: [] } }] : [];
  return { data: items.map((item) => names.map(String).reduce(memberOf, item)), origins };
}

function valueOf(at: Expression, scope: Scope): Value {
  const all = (expressions: Expression[]): Value[] => expressions.map((expression) => evaluate(expression, scope));
  switch (at.kind) {
    case 'literal':
    case 'template':
      return text(at, scope);
    case 'tuple': {
      const data = all(at.items).map((item, index) => withOrigins(item, { kind: 'item', of: at, index }));
      return { data, origins: [{ kind: 'written', at }] };
    }
    case 'object':
      return object(at, scope);
    case 'name':
      return scope.names.get(at.name) ?? opaque(at.name);
    case 'index':
      return indexed(at, scope);
    case 'splat':
      return splatted(at, scope);
    case 'call':
      return call(at, scope);
    case 'conditional':
      return chosen(at, scope);
    case 'operation':
      return operated(at, all(at.operands));
    case 'for':
      return looped(at, scope);
    case 'other':
    case 'invalid':
      return opaque(textAt(at), all(at.inner));
  }
}

/** Works an expression out as far as the code alone allows, and records as its origins where each part is written. */
export function evaluate(at: Expression, scope: Scope): Value {
  const value = valueOf(at, scope);
  return value.origins.length || value.computed ? value : { ...value, computed: { at } };
}
