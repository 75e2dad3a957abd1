// The values that move a resource's setting, and the edits of the literals that give them.
import { isObject, type Json } from '../../../../../domain/json.js';
import { parametersIn } from '../../source/deployment.js';
import { decoratorOf, propertyOf, statementsOf, textAt, type Node, type Source } from '../../source/parse.js';
import { access, isNull, jsonOf, objectOf, type Hop, type Key, type Value } from '../../source/values.js';
import { bicepLiteral } from '../declaration.js';
import { isSame, withWant, type Want } from './goals.js';
import { addition, constantOf, insertion, removal, rewriting, statementRemoval, type Splice } from './writing.js';

export interface Edit {
  splices: Splice[];
  /** The parameter that the template gains. */
  added?: string;
  notes?: string[];
}

/** A value that could be changed to reach the goal. For `remove`, it is the member itself. */
export interface Lever extends Want {
  value: Value;
}

const DEEPEST_INPUT = 6;

export const sourceOf = ({ scope }: Hop): Source => scope.instance.source;

export const nested = (keys: Key[], json: Json): Json => withWant(null, keys, { action: 'set', json });

/** The item from which a loop would make this member. A blank item shows where each of the member's values is read. */
function itemFor(make: (item: Value) => Value, member: Json): Json {
  const blank = objectOf([]);
  let item: Json = null;
  const fill = (made: Value, json: Json): void => {
    if (isSame(jsonOf(made), json)) return;
    const read = made.trail.find(
      ({ value }) => value.kind === 'object' && blank.kind === 'object' && value.fields === blank.fields,
    );
    if (read) item = withWant(item, read.rest, { action: 'set', json });
    else if (isObject(json)) for (const [key, inner] of Object.entries(json)) fill(access(made, key), inner);
  };
  fill(make(blank), member);
  return item;
}

/** The lever itself, and those that move it. */
export function leversOf(lever: Lever, depth = 0): Lever[] {
  const { value, action, json } = lever;
  const { solve, parts = [], madeFrom, item } = value;
  const inputs: Record<Want['action'], () => Lever[]> = {
    set: () => (solve?.(json) ?? []).map(([input, needed]) => ({ value: input, action, json: needed })),
    add: () => [
      ...parts.toReversed().map((part) => ({ ...lever, value: part })),
      ...(madeFrom ? [{ value: madeFrom.list, action, json: itemFor(madeFrom.make, json) }] : []),
    ],
    remove: () => (item ? [{ value: item, action, json: jsonOf(item) }] : []),
  };
  const deeper = depth < DEEPEST_INPUT ? inputs[action]().flatMap((input) => leversOf(input, depth + 1)) : [];
  return [...deeper, lever].filter((own) => !own.value.bar);
}

/** Takes out the parameter file's entry that has this node as its whole value. */
function parameterRemoval(source: Source, node: Node): Splice[] {
  const statement = statementsOf(source, 'param').find(({ value, type }) => value === node && !type);
  if (statement) return [statementRemoval(source, statement)];
  const parameters = parametersIn(source);
  if (parameters?.kind !== 'object') return [];
  const entry = parameters.items.find(({ value }) => propertyOf(value, 'value')?.value === node);
  return entry ? removal(source, parameters, entry) : [];
}

/** Edits the literal at this hop, if there is one that holds the value or lacks it. */
export function editAt(hop: Hop, { value, action, json }: Lever): Splice[] {
  const { node, rest } = hop;
  const source = sourceOf(hop);
  const [key, ...inner] = rest;
  if (action === 'add') {
    if (key === undefined) return node.kind === 'array' ? addition(source, node, { json }) : [];
    return isNull(value) ? editAt(hop, { value, action: 'set', json: [json] }) : [];
  }
  if (key === undefined && json === null) return parameterRemoval(source, node);
  if (key === undefined) return action === 'set' && constantOf(node) !== undefined ? rewriting(source, node, json) : [];
  if (node.kind !== 'object' && node.kind !== 'array') return [];
  if (action === 'remove' || json === null) {
    const isOnTrail = (item: Node): boolean =>
      value.trail.some((own) => own.rest.length === 0 && own.node === (item.kind === 'property' ? item.value : item));
    const item = inner.length ? undefined : (node.items as Node[]).find(isOnTrail);
    return item ? removal(source, node, item) : [];
  }
  const canHold =
    node.kind === 'object' && rest.every((own) => typeof own === 'string') && !propertyOf(node, String(key));
  return canHold ? addition(source, node, { json: nested(inner, json) }, String(key)) : [];
}

/** Adds the value to each `@allowed` list and union of literals that it will pass on its way from `hop`. */
export function allowing(edit: Edit, { value, json, action }: Lever, hop: Hop): Edit {
  const passed = value.trail.slice(0, value.trail.indexOf(hop) + 1).filter(({ rest }) => rest.length === 0);
  const lists = passed.flatMap((own) => {
    const { node } = own;
    const source = sourceOf(own);
    if (node.kind !== 'statement' || !node.type || action !== 'set' || typeof json === 'object') return [];
    const [list] = decoratorOf(node, 'allowed')?.args ?? [];
    if (list?.kind === 'array' && !list.items.some((item) => constantOf(item) === json))
      return [{ name: node.name, splices: addition(source, list, { json }) }];
    const alias = textAt(source, node.type).replace(/\?$/, '');
    const type = statementsOf(source, 'type').find(({ name }) => name === alias)?.type ?? node.type;
    const [, union] = /^(\(?[\s|]*(?:'[^']*'|\d+)(?:\s*\|\s*(?:'[^']*'|\d+))+)\)?\??$/.exec(textAt(source, type)) ?? [];
    const isNew = union && !union.split(/\s*[|(]\s*/).includes(bicepLiteral(json));
    return isNew
      ? [{ name: node.name, splices: [insertion(source, type.start + union.length, ` | ${bicepLiteral(json)}`)] }]
      : [];
  });
  return {
    ...edit,
    splices: [...edit.splices, ...lists.flatMap(({ splices }) => splices)],
    notes: lists.map(({ name }) => `The parameter ${name} now also allows ${bicepLiteral(json)}.`),
  };
}
