// Works out an expression as far as the code alone tells, and notes each step in the value's trail.
import { isDeepStrictEqual } from 'node:util';
import type { Json } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { applyFunction, joined, merged } from './functions.js';
import { nodesIn, type Node } from './parse.js';
import {
  access,
  isKnown,
  itemsOf,
  jsonOf,
  lazy,
  listOf,
  namesOf,
  objectOf,
  scalar,
  unknown,
  valueOf,
  wordsOf,
  type Hop,
  type Lazy,
  type Scope,
  type Value,
} from './values.js';

/** Adds a step to a value's trail. */
export function through(value: Value, step: Omit<Hop, 'value' | 'rest'>): Value {
  const hop = { ...step, value, rest: [] };
  const origin = value.origin ?? (step.scope.instance.source.path === undefined ? undefined : hop);
  return { ...value, trail: [hop, ...value.trail], origin };
}

/** The scope of one turn of a loop, or of one call of a lambda. */
export function bind(scope: Scope, names: string[], values: Value[]): Scope {
  const bound = names.map((name, index): [string, Lazy] => [name, () => values[index] ?? scalar(null)]);
  const [name] = names;
  const [item] = values;
  const turns = name && item ? [{ name, item }, ...scope.turns] : scope.turns;
  return { ...scope, names: new Map([...scope.names, ...bound]), turns };
}

/** One scope for each item. A list that is not known gives one, whose item is not known either. */
export function turnsOver(list: Value, names: string[], scope: Scope): Scope[] {
  if (list.kind !== 'unknown') return itemsOf(list).map((item, index) => bind(scope, names, [item, scalar(index)]));
  return [bind(scope, names, [unknown('item', [list]), unknown('position', [list])])];
}

function mapped(list: Value, { names, body }: Node<'for' | 'lambda'>, scope: Scope): Value {
  const members = turnsOver(list, names, scope).map((turn) =>
    lazy((): Value => ({ ...evaluate(body, turn), item: turn.turns[0]?.item })),
  );
  if (list.kind === 'unknown') return unknown('map', [listOf(members)]);
  const make = (item: Value): Value => evaluate(body, bind(scope, names, [item, scalar(members.length)]));
  return { ...listOf(members), madeFrom: { list, make } };
}

function withLambdas(name: string, list: Value, lambdas: Node<'lambda'>[], scope: Scope): Value {
  const results = lambdas.map((lambda) => mapped(list, lambda, scope));
  const [first, second = list] = results;
  if (first && name === 'map') return first;
  const answers = first && jsonOf(first);
  if (!Array.isArray(answers) || !isKnown(answers)) return unknown(name, [list, ...results]);
  if (name === 'filter') return joined([list], (_, index) => answers[index] === true) ?? list;
  if (name !== 'toobject') return unknown(name, [list, ...results]);
  return objectOf(answers.map((key, index) => [wordsOf(valueOf(key)), () => access(second, index)]));
}

const symbolOf = (node: Node): string | undefined =>
  node.kind === 'access' ? symbolOf(node.holder) : node.kind === 'name' ? node.name : undefined;

const isTestOf = (test: Node, branch: Node): boolean =>
  nodesIn(test).some((node) => node.kind === 'name' && node.name === symbolOf(branch));

function choose([testNode, ...branches]: Node[], scope: Scope): Value {
  const test = testNode ? evaluate(testNode, scope) : scalar(null);
  if (test.kind === 'unknown') return unknown('if', [test, ...branches.map((branch) => evaluate(branch, scope))]);
  const isMet = jsonOf(test) === true;
  const [taken, other] = isMet ? branches : branches.toReversed();
  if (!taken || !other) return unknown('if');
  const value = evaluate(taken, scope);
  // In `contains(item, 'x') ? item.x : 1` and `empty(x) ? 1 : x`, setting `x` would turn the condition.
  const unset = testNode && isTestOf(testNode, other) ? evaluate(other, scope) : undefined;
  const isUnset = unset?.kind === 'scalar' && isEmpty(unset.value);
  const solve = (wanted: Json): [Value, Json][] =>
    isDeepStrictEqual(jsonOf(evaluate(other, scope)), wanted) ? [[test, !isMet]] : (value.solve?.(wanted) ?? []);
  return { ...value, trail: [...(isUnset ? unset.trail : []), ...value.trail], solve };
}

function call({ name: written, args, holder }: Node<'call'>, scope: Scope): Value {
  const name = written.toLowerCase();
  if (name === 'if') return choose(args, scope);
  const values = args.filter(({ kind }) => kind !== 'lambda').map((arg) => evaluate(arg, scope));
  const lambdas = args.filter((arg) => arg.kind === 'lambda');
  if (values[0] && lambdas.length) return withLambdas(name, values[0], lambdas, scope);
  const own = scope.instance.callFunction(written, values, holder?.kind === 'name' ? holder.name : undefined);
  return own ?? applyFunction(name, holder ? [evaluate(holder, scope), ...values] : values);
}

function object({ items }: Node<'object'>, scope: Scope): Value {
  const runs: ([string, Lazy][] | Value)[] = [[]];
  for (const item of items) {
    const run = runs.at(-1);
    if (item.kind === 'spread') runs.push(evaluate(item.value, scope), []);
    else if (item.kind === 'property' && Array.isArray(run))
      run.push([wordsOf(evaluate(item.key, scope)), lazy(() => evaluate(item.value, scope))]);
  }
  const parts = runs.map((run) => (Array.isArray(run) ? objectOf(run) : run));
  return (parts.length === 1 ? parts[0] : merged(parts, false)) ?? unknown('spread', parts);
}

function array({ items }: Node<'array'>, scope: Scope): Value {
  const members = (nodes: Node[]): Value => listOf(nodes.map((node) => lazy(() => evaluate(node, scope))));
  if (!items.some(({ kind }) => kind === 'spread')) return members(items);
  const parts = items.map((item) => (item.kind === 'spread' ? evaluate(item.value, scope) : members([item])));
  return joined(parts) ?? unknown('spread', parts);
}

function member(holder: Value, key: Value): Value {
  if (key.kind === 'scalar') return access(holder, typeof key.value === 'number' ? key.value : wordsOf(key));
  // An empty object lacks any key.
  return holder.kind === 'object' && namesOf(holder).length === 0 ? scalar(null) : unknown('access', [holder, key]);
}

function compute(node: Node, scope: Scope): Value {
  switch (node.kind) {
    case 'literal':
      return scalar(node.value);
    case 'name':
      return scope.names.get(node.name)?.() ?? scope.instance.symbol(node.name);
    case 'object':
      return object(node, scope);
    case 'array':
      return array(node, scope);
    case 'access':
      return member(evaluate(node.holder, scope), evaluate(node.key, scope));
    case 'call':
      return call(node, scope);
    case 'for':
      return mapped(evaluate(node.list, scope), node, scope);
    default:
      return unknown(node.kind);
  }
}

function isChoice(node: Node): boolean {
  if (node.kind === 'access') return node.key.kind !== 'literal' || isChoice(node.holder);
  return node.kind === 'call' && node.name === 'if';
}

export function evaluate(node: Node, scope: Scope): Value {
  return through(compute(node, scope), { scope, node, isChoice: isChoice(node) });
}
