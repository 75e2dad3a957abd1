import { isObject, type Json } from '../../../../../domain/json.js';
import { renderValue } from '../../../../../infra/hcl/render.js';
import { itemInsertion, replacement, type Splice } from '../../../../../infra/hcl/splices.js';
import { textAt } from '../../../../../infra/hcl/syntax.js';
import { framedIn, isAbsent, membersOf, originsOf, scalarOf, toJson, type Value } from '../../code/model/value.js';
import { itemsFor } from './loop-items.js';
import { isExactly } from './matching.js';
import { blockAdded, entryAdded, overwritten, wrapped, type Wanted } from './writing.js';

/** One edit that might meet a goal. Whether it does, and whether it changes anything else, is judged afterwards. */
export interface Rewrite {
  splices: Splice[];
  /** Set if the edit leaves a shared value alone, and adds to one use of that value. */
  narrows?: boolean;
}

export type Rewrites = Generator<Rewrite, void>;

export function* flipping(test: Value): Rewrites {
  const now = String(scalarOf(test)) === 'true';
  for (const origin of test.origins) {
    if (origin.kind === 'negated') yield* flipping(origin.value);
    if (origin.kind === 'null-test' && !isAbsent(origin.value)) yield* setting(origin.value, { live: null });
  }
  yield* setting(test, { live: !now });
}

/**
 * Ways to override a value from outside it: an argument in place of a default, or an entry of the map that it is in.
 */
function* overriding(value: Value, wanted: Wanted): Rewrites {
  for (const origin of value.origins) {
    if (origin.kind === 'unset') yield { splices: entryAdded(origin.block, origin.name, wanted) };
    if (origin.kind === 'entry') yield* adding(origin.parent, origin.key, wanted);
  }
}

export function* setting(value: Value, wanted: Wanted, isTyped = false): Rewrites {
  // `on ? "Enabled" : "Suspended"` is changed by its switch, if it has one: to edit a branch makes both the same.
  const choice = originsOf(value, 'chosen').find(({ other }) => isExactly(other, wanted.live));
  const flips = choice ? [...flipping(choice.test)] : [];
  yield* flips;
  if (flips.length) return;
  for (const gap of originsOf(value, 'instead')) yield* setting(gap.value, wanted, isTyped);
  for (const [part, live] of framedIn(value, wanted.live)) yield* setting(part, { live });
  if (value.computed) return;
  for (const { at } of originsOf(value, 'written'))
    for (const splices of overwritten(at, wanted, isTyped)) yield { splices };
  if (!originsOf(value, 'encoded').length) yield* overriding(value, wanted);
}

/** A collection that is written nowhere, such as a default, is given whole. */
export function* givenWhole(value: Value, changed: (current: Json) => Json): Rewrites {
  for (const { block, name, current } of originsOf(value, 'unset'))
    yield { splices: entryAdded(block, name, { live: changed(current) }) };
  const current = isAbsent(value) ? null : toJson(value);
  if (current === undefined) return;
  const live = changed(current);
  for (const gap of originsOf(value, 'instead')) yield* setting(gap.value, { live });
  const isWritten = value.origins.some(({ kind }) =>
    ['written', 'loop', 'body', 'blocks', 'chosen', 'unset'].includes(kind),
  );
  const parts = originsOf(value, 'parts').flatMap((origin) => origin.parts);
  if (isAbsent(value) || (!isWritten && parts.length === 0))
    yield* setting({ ...value, origins: value.origins.filter(({ kind }) => kind !== 'unset') }, { live });
}

function* narrowing(value: Value, name: string, extra: Json): Rewrites {
  for (const { at } of originsOf(value, 'assigned').toReversed()) {
    const splices = wrapped(at, name, extra);
    if (splices) yield { splices, narrows: true };
  }
}

export function* adding(map: Value, key: string, wanted: Wanted): Rewrites {
  const has = map.data instanceof Map && map.data.has(key);
  for (const origin of map.origins) {
    if (origin.kind === 'body' && !origin.isTranslated && !origin.block.attributes.has(key))
      yield { splices: entryAdded(origin.block, key, wanted) };
    if (origin.kind === 'written' && origin.at.kind === 'object') {
      const isThere = origin.at.entries.some((entry) => entry.key.kind === 'literal' && entry.key.value === key);
      if (!isThere) yield { splices: entryAdded(origin.at, key, wanted) };
    }
    if (origin.kind === 'parts') for (const part of origin.parts.toReversed()) yield* adding(part, key, wanted);
    if (origin.kind === 'loop' && !has) yield* throughLoop(origin.source, itemsFor(origin.shape(), key, wanted.live));
  }
  yield* givenWhole(map, (current) => ({ ...(isObject(current) ? current : {}), [key]: wanted.live }));
  yield* narrowing(map, 'merge', { [key]: wanted.live });
}

function* throughLoop(source: Value, items: { key: string; item: Json }[], after?: Value | null): Rewrites {
  for (const { key, item } of items) {
    if (source.data instanceof Map) yield* adding(source, key, { live: item });
    else yield* inserting(source, item, after && originsOf(after, 'made-from').at(-1)?.item);
  }
}

export function* inserting(list: Value, live: Json, after?: Value | null): Rewrites {
  const isSingle = !Array.isArray(list.data) && !isAbsent(list);
  for (const origin of list.origins) {
    if (origin.kind === 'chosen' && membersOf(origin.other).length && !membersOf(list).length)
      yield* flipping(origin.test);
    if (origin.kind === 'written' && origin.at.kind === 'tuple') {
      const before = after && originsOf(after, 'item').find(({ of }) => of === origin.at);
      const index = after === null ? 0 : before ? before.index + 1 : undefined;
      yield { splices: itemInsertion(origin.at, renderValue(live, origin.at.dialect), index) };
    } else if (origin.kind === 'written' && isSingle) {
      // A policy may have one value in place of a list.
      const render = renderValue(live, origin.at.dialect);
      const { at } = origin;
      yield {
        splices: replacement(
          at,
          (layout) => `[${textAt(at)}, ${render({ ...layout, isInline: at.kind === 'literal' })}]`,
        ),
      };
    }
    if (origin.kind === 'parts') {
      const holdsNeighbour = (part: Value): boolean =>
        !!after && membersOf(part).some(({ data }) => data === after.data);
      const parts = after === null ? origin.parts : origin.parts.toReversed();
      for (const part of [...parts.filter(holdsNeighbour), ...parts]) yield* inserting(part, live, after);
    }
    if (origin.kind === 'loop') yield* throughLoop(origin.source, itemsFor(origin.shape(), undefined, live), after);
    if (origin.kind === 'loop' && !membersOf(origin.source).length)
      for (const { test } of originsOf(origin.source, 'chosen')) yield* flipping(test);
    const values = origin.kind === 'blocks' && origin.translate ? origin.translate(live) : live;
    if (origin.kind === 'blocks' && isObject(values))
      yield { splices: blockAdded(origin.parent, origin.type, values, after && originsOf(after, 'body')[0]?.block) };
    if (origin.kind === 'entry' && list.data === undefined && isObject(live))
      for (const { block } of originsOf(origin.parent, 'body')) {
        yield { splices: blockAdded(block, origin.key, live) };
        return;
      }
  }
  if (isSingle) return;
  yield* givenWhole(list, (current) => {
    const items = Array.isArray(current) ? current : [];
    const position =
      after === null ? 0 : items.findIndex((item) => after && isExactly(after, item)) + 1 || items.length;
    return items.toSpliced(position, 0, live);
  });
  yield* narrowing(list, list.isSet ? 'setunion' : 'concat', [live]);
}
