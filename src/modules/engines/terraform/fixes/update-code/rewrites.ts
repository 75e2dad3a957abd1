import { isObject, type Json } from '../../../../../domain/json.js';
import { exactText, isEmpty } from '../../../../../domain/plan/meaning.js';
import { renderValue } from '../../../../../infra/hcl/render.js';
import { itemInsertion, replacement, type Splice } from '../../../../../infra/hcl/splices.js';
import { textAt } from '../../../../../infra/hcl/syntax.js';
import {
  fails,
  framedIn,
  isAbsent,
  isListable,
  membersOf,
  originsOf,
  scalarOf,
  toJson,
  type Origin,
  type Value,
} from '../../code/model/value.js';
import { itemFor, loopsFrom, shortfallsOf, type Assignment, type Loop, type Shortfall } from './loop-items.js';
import { isExactly } from './matching.js';
import { blockAdded, entryAdded, overwritten, wrapped, type Wanted } from './writing.js';

/** One edit that might meet a goal. Whether it does, and whether it changes anything else, is judged afterwards. */
export interface Rewrite {
  splices: Splice[];
  /** Set if the edit leaves a shared value alone, and adds to one use of that value. */
  narrows?: boolean;
  /** Set instead of splices for a part of a loop's new item, which is not in the code yet. */
  assignments?: Assignment[];
  references?: WrittenReference[];
}

/** A reference that an edit writes, and the address of the module call that it is written in. Empty for the root. */
export interface WrittenReference {
  expression: string;
  call: string;
}

export type Rewrites = Generator<Rewrite, void>;

export const isOwn = ({ splices }: Rewrite): boolean => splices.every(({ source }) => source.isEditable);

/** One edit that takes the first way of each, if each has one. */
export function* allOf(ways: Rewrites[]): Rewrites {
  const [only, ...others] = ways;
  if (only && others.length === 0) {
    yield* only;
    return;
  }
  const firsts = ways.flatMap((rewrites) => {
    for (const rewrite of rewrites) if (isOwn(rewrite)) return [rewrite];
    return [];
  });
  if (firsts.length < ways.length || firsts.length === 0) return;
  yield {
    splices: firsts.flatMap(({ splices }) => splices),
    assignments: firsts.flatMap(({ assignments = [] }) => assignments),
  };
}

/** Ways to make a test give `wanted`, which by default is the opposite of what it gives now. */
export function* flipping(test: Value, wanted = String(scalarOf(test)) !== 'true'): Rewrites {
  for (const origin of test.origins) {
    if (origin.kind === 'null-test' && !isAbsent(origin.value)) yield* setting(origin.value, { live: null });
    if (origin.kind === 'empty-test' && !isEmpty(toJson(origin.value) ?? true))
      yield* setting(origin.value, {
        live: Array.isArray(origin.value.data) ? [] : origin.value.data instanceof Map ? {} : '',
      });
    if (origin.kind === 'compared' && origin.isEquality === wanted)
      yield* setting(origin.value, { live: origin.other });
    else if (origin.kind === 'compared' && typeof origin.other === 'boolean')
      yield* setting(origin.value, { live: !origin.other });
    if (origin.kind === 'negated') yield* flipping(origin.value, !wanted);
    if (origin.kind === 'instead') yield* flipping(origin.value, wanted);
  }
  const origins = test.origins.filter(({ kind }) => kind !== 'negated' && kind !== 'instead');
  yield* setting({ ...test, origins }, { live: wanted });
}

/**
 * Ways to override a value from outside it: an argument in place of a default, or an entry of the map that it is in.
 */
function* overriding(value: Value, wanted: Wanted): Rewrites {
  for (const origin of value.origins) {
    if (origin.kind === 'unset') yield { splices: entryAdded(origin.block, origin.name, wanted) };
    if (origin.kind === 'entry') yield* adding(origin.parent, origin.key, wanted);
    if (origin.kind === 'element')
      yield* givenWhole(origin.parent, (current) =>
        Array.isArray(current) ? current.toSpliced(origin.index, 1, wanted.live) : current,
      );
  }
}

/** A value that a module works out may have an input that overrides it: a later part of the `merge` that it is in. */
function* overridingLater(value: Value, wanted: Wanted): Rewrites {
  for (const { parent, key } of originsOf(value, 'entry'))
    for (const { parts } of originsOf(parent, 'parts')) {
      const holder = parts.findLastIndex(({ data }) => data instanceof Map && data.has(key));
      for (const part of parts.slice(holder + 1).toReversed()) yield* adding(part, key, wanted);
    }
}

/** Ways to change what a value is made from. */
function* throughInputs(value: Value, wanted: Wanted, isTyped: boolean): Rewrites {
  const { live } = wanted;
  for (const origin of value.origins) {
    if (origin.kind === 'drafted') yield { splices: [], assignments: [{ ...origin, value: live }] };
    if (origin.kind === 'instead' && !origin.isLate) yield* setting(origin.value, wanted, isTyped);
    if (origin.kind === 'negated' && typeof live === 'boolean') yield* setting(origin.value, { live: !live });
    if (origin.kind === 'undecided' && isExactly(origin.whenTrue, live)) yield* flipping(origin.test, true);
    if (origin.kind === 'undecided' && isExactly(origin.whenFalse, live)) yield* flipping(origin.test, false);
    if (origin.kind === 'undecided' && fails(origin.whenTrue)) yield* setting(origin.whenTrue, wanted, isTyped);
    if (origin.kind === 'chosen' && isAbsent(value) && !isEmpty(live)) yield* filling(origin.other, live);
    if (origin.kind === 'translated' && isAbsent(value)) yield* addingBlocks(origin, live);
    const input = origin.kind === 'derived' ? origin.invert(live) : undefined;
    if (origin.kind === 'derived' && input !== undefined) yield* setting(origin.value, { live: input });
  }
  for (const [part, text] of framedIn(value, live)) yield* setting(part, { live: text });
}

export function* setting(value: Value, wanted: Wanted, isTyped = false): Rewrites {
  // `on ? "Enabled" : "Suspended"` is changed by its switch, if it has one: to edit a branch makes both the same.
  const choice = originsOf(value, 'chosen').find(({ other }) => isExactly(other, wanted.live));
  const flips = choice ? [...flipping(choice.test)] : [];
  yield* flips;
  if (flips.length) return;
  yield* throughInputs(value, wanted, isTyped);
  if (value.computed) {
    yield* overridingLater(value, wanted);
    return;
  }
  for (const { at } of originsOf(value, 'written'))
    for (const splices of overwritten(at, wanted, isTyped)) yield { splices };
  for (const gap of originsOf(value, 'instead')) if (gap.isLate) yield* setting(gap.value, wanted, isTyped);
  if (!originsOf(value, 'encoded').length) yield* overriding(value, wanted);
}

/** The fields that a type has filled in with null need not be written. */
function withoutNulls(json: Json): Json {
  if (Array.isArray(json)) return json.map(withoutNulls);
  if (!isObject(json)) return json;
  return Object.fromEntries(
    Object.entries(json).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  );
}

/** A collection that is written nowhere, such as a default, is given whole. */
export function* givenWhole(value: Value, changed: (current: Json) => Json): Rewrites {
  for (const { block, name, current } of originsOf(value, 'unset'))
    yield { splices: entryAdded(block, name, { live: changed(current) }) };
  const current = isAbsent(value) ? null : toJson(value);
  if (current === undefined) return;
  const live = changed(value.convert ? withoutNulls(current) : current);
  const isWritten = value.origins.some(({ kind }) =>
    ['written', 'loop', 'body', 'blocks', 'translated', 'chosen', 'unset'].includes(kind),
  );
  const parts = originsOf(value, 'parts').flatMap((origin) => origin.parts);
  const rest = { ...value, origins: value.origins.filter(({ kind }) => kind !== 'unset') };
  if (isAbsent(value) || (!isWritten && parts.length === 0)) yield* setting(rest, { live });
  else
    for (const origin of value.origins) {
      if (origin.kind === 'instead' && !holdsGap(origin.value)) yield* setting(origin.value, { live });
      if (origin.kind === 'derived') yield* setting({ ...value, origins: [origin] }, { live });
    }
}

/** As `[var.rule]` does while that is not given. */
function holdsGap({ data }: Value): boolean {
  return (
    Array.isArray(data) && data.length > 0 && data.every((item) => isAbsent(item) || isEmpty(toJson(item) ?? true))
  );
}

function* narrowing(value: Value, name: string, extra: Json): Rewrites {
  for (const { at } of originsOf(value, 'assigned').toReversed()) {
    const splices = wrapped(at, name, extra);
    if (splices) yield { splices, narrows: true };
  }
}

function addingBlocks(
  { blocks, toBlocks }: Extract<Origin, { kind: 'translated' }>,
  form: Json,
  after?: Value | null,
): Rewrites {
  return allOf(toBlocks(form).map((block) => inserting(blocks, block, after)));
}

export function* adding(map: Value, key: string, wanted: Wanted): Rewrites {
  const has = map.data instanceof Map && map.data.has(key);
  for (const origin of map.origins) {
    if (origin.kind === 'drafted')
      yield { splices: [], assignments: [{ ...origin, path: [...origin.path, key], value: wanted.live }] };
    if (origin.kind === 'body' && !origin.isTranslated && !origin.block.attributes.has(key))
      yield { splices: entryAdded(origin.block, key, wanted) };
    if (origin.kind === 'written' && origin.at.kind === 'object') {
      const isThere = origin.at.entries.some((entry) => entry.key.kind === 'literal' && entry.key.value === key);
      if (!isThere) yield { splices: entryAdded(origin.at, key, wanted) };
    }
    if (origin.kind === 'parts') for (const part of origin.parts.toReversed()) yield* adding(part, key, wanted);
    if (origin.kind === 'loop' && !has) yield* throughLoop(origin, key, wanted.live);
    if (origin.kind === 'translated' && !has) yield* addingBlocks(origin, { [key]: wanted.live });
    if (origin.kind === 'instead' && isListable(origin.value)) yield* adding(origin.value, key, wanted);
  }
  yield* givenWhole(map, (current) => ({ ...(isObject(current) ? current : {}), [key]: wanted.live }));
  yield* narrowing(map, 'merge', { [key]: wanted.live });
}

function mending({ kind, value, live }: Shortfall): Rewrites {
  return kind === 'set' ? setting(value, { live }) : inserting(value, live);
}

/** The outermost thing that is absent above a value, and what it has to be for the value to be `live`. */
function gapAbove(value: Value, live: Json): { gap: Value; live: Json } {
  const inner = originsOf(value, 'instead').find((origin) => isAbsent(origin.value))?.value;
  const entry = originsOf(value, 'entry').find(({ parent }) => isAbsent(parent));
  if (entry) return gapAbove(entry.parent, { [entry.key]: live });
  return inner ? gapAbove(inner, live) : { gap: value, live };
}

/** Mends several shortfalls in one edit. Fields of an object that is not there have to be given together. */
function* mendingAll(left: Shortfall[]): Rewrites {
  const gaps = left.map(({ value, live, kind }) => gapAbove(value, kind === 'set' ? live : [live]));
  const [first] = gaps;
  const fields = gaps.flatMap(({ live }) => (isObject(live) ? Object.entries(live) : []));
  if (first && gaps.length > 1 && fields.length) yield* setting(first.gap, { live: Object.fromEntries(fields) });
  if (first) yield* allOf(left.map(mending));
}

/** A branch that is not taken because what it reads is absent, as in `try(var.a.b, null) == null ? null : { … }`. */
function* filling(branch: Value, live: Json): Rewrites {
  const lacking = shortfallsOf(branch, live).filter(
    (shortfall) => !isEmpty(shortfall.live) && shortfall.live !== false,
  );
  if (lacking.every(({ value }) => isAbsent(value) || isEmpty(toJson(value) ?? true))) yield* mendingAll(lacking);
}

/** For a block that is switched on as a whole, as by `var.logs != null ? [1] : []`, and reads its settings by name. */
function* switchingOn(source: Value, left: Shortfall[]): Rewrites {
  yield* mendingAll(left);
  const flips = originsOf(source, 'chosen').map(({ test }) => flipping(test));
  yield* allOf([...flips.slice(0, 1), ...left.map(mending)]);
}

function* throughLoop(loop: Loop, wantedKey: string | undefined, live: Json, after?: Value | null): Rewrites {
  const { source } = loop;
  const waysTo = (shortfall: Shortfall): Assignment[][] =>
    [...mending(shortfall)].flatMap(({ assignments }) => (assignments?.length ? [assignments] : []));
  const neighbour = after && originsOf(after, 'made-from').at(-1)?.item;
  // A module often tidies its input in one loop, and reads the result in another. Only the input has a type and defaults.
  for (const whole of loopsFrom(loop)) yield* throughLoop(whole, wantedKey, live, neighbour);
  const { key, item, left } = itemFor(loop, wantedKey, live, waysTo);
  if (exactText(item) === '{}' && !membersOf(source).length) yield* switchingOn(source, left);
  // A live value that the loop cannot make would be lost, and the item would not be recognised afterwards.
  if (left.some(({ live: lacking }) => !isEmpty(lacking))) return;
  if (!Array.isArray(source.data)) yield* adding(source, key, { live: item });
  if (source.data instanceof Map) return;
  yield* inserting(source, item, neighbour);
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
    if (origin.kind === 'instead' && holdsGap(origin.value))
      for (const gap of membersOf(origin.value)) yield* setting(gap, { live });
    else if (origin.kind === 'instead' && originsOf(origin.value, 'loop').length) yield* inserting(origin.value, live);
    if (origin.kind === 'loop') yield* throughLoop(origin, undefined, live, after);
    if (origin.kind === 'translated' && isObject(live)) yield* addingBlocks(origin, [live], after);
    if (origin.kind === 'blocks' && isObject(live))
      yield { splices: blockAdded(origin.parent, origin.type, live, after && originsOf(after, 'body')[0]?.block) };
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
