import { isObject, type Json } from '../../../../../domain/json.js';
import { itemRemoval, lineRemoval } from '../../../../../infra/hcl/splices.js';
import { textAt, type Block } from '../../../../../infra/hcl/syntax.js';
import type { Instance } from '../../code/model/module-instance.js';
import { fromJson, membersOf, originsOf, scalarOf, termOf, type Value } from '../../code/model/value.js';
import { isExactly } from './matching.js';
import { allOf, flipping, givenWhole, setting, type Rewrites } from './rewrites.js';
import { blockRemoved } from './writing.js';

/** The blocks that hold these nested blocks, in whichever form they are. */
function parentsOf({ origins }: Value): Block[] {
  return origins.flatMap((origin) => {
    if (origin.kind === 'parts') return origin.parts.flatMap(parentsOf);
    return origin.kind === 'translated' ? parentsOf(origin.blocks) : origin.kind === 'blocks' ? [origin.parent] : [];
  });
}

export function* removing(collection: Value, member: Value): Rewrites {
  const isOnly = membersOf(collection).length === 1;
  for (const { test, other } of originsOf(collection, 'chosen'))
    if (isOnly && !membersOf(other).length) yield* flipping(test);
  const key = originsOf(member, 'entry').at(-1)?.key;
  const [body] = originsOf(collection, 'body');
  const argument = key === undefined || body?.isTranslated ? undefined : body?.block.attributes.get(key);
  if (argument) {
    yield { splices: lineRemoval(argument) };
    for (const { of, index } of originsOf(member, 'item'))
      if (!argument.source.isEditable && of.kind === 'object') yield { splices: itemRemoval(of, index) };
    yield* setting(member, { live: null });
    return;
  }
  for (const origin of member.origins.toReversed()) {
    if (origin.kind === 'item') yield { splices: itemRemoval(origin.of, origin.index) };
    if (origin.kind === 'translated') yield* allOf(origin.made.map((block) => removing(origin.blocks, block)));
    if (origin.kind === 'made-from') yield* removing(origin.source, origin.item);
    if (origin.kind === 'body' && origin.block.type !== 'content')
      for (const parent of parentsOf(collection)) yield { splices: blockRemoved(parent, origin.block) };
  }
  const without = (current: Json): Json =>
    isObject(current)
      ? Object.fromEntries(Object.entries(current).filter(([name]) => name !== key))
      : [current].flat().filter((item) => termOf(fromJson(item)) !== termOf(member) && !isExactly(member, item));
  const withParts = (value: Value): Value[] => [
    value,
    ...originsOf(value, 'parts').flatMap(({ parts }) => parts.flatMap(withParts)),
  ];
  for (const part of withParts(collection)) {
    if (membersOf(part).some((value) => termOf(value) === termOf(member))) yield* givenWhole(part, without);
    if (part !== collection && membersOf(part).length === 1)
      for (const { test } of originsOf(part, 'chosen')) yield* flipping(test);
  }
}

/** Each item keeps its text, and takes the place that it has in the live list. */
export function* reordering(list: Value, live: Json[]): Rewrites {
  const members = membersOf(list);
  for (const { at } of originsOf(list, 'written')) {
    if (at.kind !== 'tuple' || at.items.length !== live.length) continue;
    const moved = live.map((item) => at.items[members.findIndex((member) => isExactly(member, item))]);
    yield { splices: at.items.map((item, index) => ({ ...item, text: textAt(moved[index] ?? item) })) };
  }
  yield* givenWhole(list, () => live);
}

function* fewer(count: Value): Rewrites {
  for (const { value } of originsOf(count, 'length')) {
    const last = membersOf(value).at(-1);
    if (last) yield* removing(value, last);
  }
  yield* setting(count, { live: Number(scalarOf(count)) - 1 });
}

/** The ways to take an instance out of the code: with the module that it is in, or alone. */
export function* undeclaring({ module, block, source, item }: Instance): Rewrites {
  if (module.call) yield* undeclaring(module.call);
  const whole = { splices: lineRemoval(block) };
  const count = block.attributes.get('count')?.value;
  if (count?.kind === 'literal') yield whole;
  if (source && item) yield* count ? fewer(source) : removing(source, item);
  yield whole;
}
