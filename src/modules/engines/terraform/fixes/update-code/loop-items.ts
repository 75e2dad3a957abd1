import { field, isObject, keysOf, leavesOf, type Json } from '../../../../../domain/json.js';
import { documentIn, exactText, isEmpty } from '../../../../../domain/plan/meaning.js';
import {
  documentOf,
  fails,
  fromJson,
  isAbsent,
  memberOf,
  membersOf,
  Opaque,
  originsOf,
  type Origin,
  type Value,
} from '../../code/model/value.js';
import { isExactly, listOf } from './matching.js';
import { isLeftOut } from './provider-conventions.js';

/** A value for a part of an item that is being made up. */
export type Assignment = Extract<Origin, { kind: 'drafted' }> & { value: Json };

/** A part of what a loop makes that is not yet what is live: a value to set, or a member that a list lacks. */
export interface Shortfall {
  kind: 'set' | 'insert';
  value: Value;
  live: Json;
  /** Set if to mend the other shortfalls would mend this one too. */
  isAlternative?: boolean;
}

interface Comparison {
  shortfalls: Shortfall[];
  /** How many values are wrong, missing or too many. */
  distance: number;
}

export interface NewItem {
  key: string;
  item: Json;
  /** What the loop's body reads from elsewhere than its item, and is still not live. */
  left: Shortfall[];
}

export type Loop = Extract<Origin, { kind: 'loop' }>;

const SAME: Comparison = { shortfalls: [], distance: 0 };

/** A loop's body is worked out for each value that is tried, and real items need a few dozen. */
const MOST_TRIES = 300;

const together = (all: Comparison[]): Comparison => ({
  shortfalls: all.flatMap(({ shortfalls }) => shortfalls),
  distance: all.reduce((total, { distance }) => total + distance, 0),
});

const isNeeded = ({ isAlternative }: Shortfall): boolean => !isAlternative;

const weightOf = (live: Json | undefined): number => 1 + leavesOf(live).length;

function comparedLists(list: Value, live: Json[], name: string): Comparison {
  const members = membersOf(list);
  const spare = members.filter((member) => !live.some((item) => isExactly(member, item, name)));
  const lacking = live.filter((item) => !members.some((member) => isExactly(member, item, name)));
  const each = lacking.map((item): Comparison => {
    const member = spare.shift();
    const edit = member ? compared(member, item, name) : { shortfalls: [], distance: 2 * weightOf(item) };
    const insertion: Shortfall = { kind: 'insert', value: list, live: item, isAlternative: edit.shortfalls.length > 0 };
    return edit.distance ? { ...edit, shortfalls: [...edit.shortfalls, insertion] } : SAME;
  });
  return together([...each, { shortfalls: [], distance: spare.length }]);
}

function compared(value: Value, live: Json | undefined, name: string, blockType?: string): Comparison {
  const { data } = value;
  const document = documentIn(live) && originsOf(value, 'encoded').length ? documentOf(value) : undefined;
  if (document) return compared(document, documentIn(live), '');
  if (data instanceof Map && isObject(live)) {
    const isBlock = originsOf(value, 'body').length > 0;
    const keys = isBlock
      ? [...data.keys()].filter((key) => key in live || fails(memberOf(value, key)))
      : [...new Set([...data.keys(), ...keysOf(live)])];
    const unsaid = keysOf(live).filter((key) => !keys.includes(key) && !isLeftOut(name, key, field(live, key)));
    return together([
      ...keys.map((key) => compared(memberOf(value, key), field(live, key), key, isBlock ? name : undefined)),
      ...unsaid.map((key) => ({ shortfalls: [], distance: weightOf(field(live, key)) })),
    ]);
  }
  if (Array.isArray(data) && (Array.isArray(live) || isEmpty(live))) return comparedLists(value, listOf(live), name);
  const isUnsaid = blockType === undefined ? isEmpty(live) : isLeftOut(blockType, name, live);
  const isRight = data !== undefined && (isAbsent(value) ? isUnsaid : isExactly(value, live, name));
  if (isRight || (data instanceof Opaque && isEmpty(live))) return SAME;
  return { shortfalls: [{ kind: 'set', value, live: live ?? null }], distance: weightOf(live) };
}

export function shortfallsOf(value: Value, live: Json): Shortfall[] {
  return compared(value, live, '').shortfalls.filter(isNeeded);
}

/** For each loop that makes this one's items, the two as one loop over the earlier one's collection. */
export function loopsFrom({ source, shape }: Loop): Loop[] {
  const loopsIn = ({ origins }: Value): Loop[] =>
    origins.flatMap((origin) =>
      origin.kind === 'parts' ? origin.parts.toReversed().flatMap(loopsIn) : origin.kind === 'loop' ? [origin] : [],
    );
  return loopsIn(source).map((earlier) => ({
    ...earlier,
    shape: (key, item) => {
      const made = earlier.shape(key, item);
      return shape(made.key ?? (source.isSet ? made.value : key), made.value);
    },
  }));
}

function withAssignment(json: Json | undefined, [key, ...rest]: Assignment['path'], value: Json): Json {
  if (key === undefined) return value;
  if (Array.isArray(json)) return json.with(Number(key), withAssignment(json[Number(key)], rest, value));
  return { ...(isObject(json) ? json : {}), [key]: withAssignment(field(json, String(key)), rest, value) };
}

function drafted(json: Json, draft: symbol, path: Assignment['path']): Value {
  const below = (item: Json, key: string | number): Value => drafted(item, draft, [...path, key]);
  const data = isObject(json)
    ? new Map(Object.entries(json).map(([key, item]) => [key, below(item, key)]))
    : Array.isArray(json)
      ? json.map(below)
      : json;
  return { data, origins: [{ kind: 'drafted', draft, path }] };
}

/** What the type of the variable behind `source` makes of a new item, such as the defaults of its optional fields. */
function conversionOf(source: Value): ((item: Value) => Value) | undefined {
  const { convert, data } = source;
  if (convert)
    return (item) => {
      const asMap = membersOf(convert({ data: new Map([['', item]]), origins: [] }))[0];
      return (Array.isArray(data) ? membersOf(convert({ data: [item], origins: [] }))[0] : asMap) ?? item;
    };
  const gaps = originsOf(source, 'instead').map(({ value }) => value);
  const single = gaps.flatMap(membersOf).find((member) => member.convert);
  const others = [...gaps, ...originsOf(source, 'parts').flatMap(({ parts }) => parts)];
  return single?.convert ?? others.map(conversionOf).find(Boolean);
}

/** Makes up a key for a new item of a map. The loop may use it, so a name that the item has is taken as it is. */
function keyFor(live: Json): string {
  const own = ['sid', 'name', 'id']
    .map((key) => field(live, key))
    .find((name) => typeof name === 'string' && /^[\w-]+$/.test(name));
  const names = [['name'], ['description'], ['protocol', 'from_port'], ['id']].map((keys) =>
    keys.map((key) => field(live, key)),
  );
  const name = names.find((parts) => !parts.some(isEmpty)) ?? ['added'];
  if (typeof own === 'string') return own;
  return (
    JSON.stringify(name)
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('_') ?? 'added'
  );
}

/**
 * Makes up the item that a loop turns into `live`, under `key` if the loop makes a map. It starts from an empty item,
 * runs the loop's body on it, and keeps each assignment that brings the result closer. `waysTo` gives the assignments
 * that might mend a shortfall, by the same origins that lead to edits of the code.
 */
export function itemFor(
  { source, shape }: Loop,
  key: string | undefined,
  live: Json,
  waysTo: (shortfall: Shortfall) => Assignment[][],
): NewItem {
  const draft = Symbol('item');
  const convert = conversionOf(source) ?? ((item: Value): Value => item);
  const tried = (pair: Json): Comparison & { pair: Json } => {
    const whole = drafted(pair, draft, []);
    const item = convert(memberOf(whole, 'value'));
    const made = shape(
      source.isSet ? item : Array.isArray(source.data) ? fromJson(source.data.length) : memberOf(whole, 'key'),
      item,
    );
    return { pair, ...together([made.key ? compared(made.key, key, '') : SAME, compared(made.value, live, '')]) };
  };
  let best = tried({ key: key ?? keyFor(live), value: {} });
  const seen = new Set<string>();
  const closer = (): typeof best | undefined => {
    for (const shortfall of best.shortfalls)
      for (const assignments of waysTo(shortfall)) {
        const own = assignments.filter((assignment) => assignment.draft === draft);
        const pair = own.reduce((json, { path, value }) => withAssignment(json, path, value), best.pair);
        if (seen.has(exactText(pair)) || seen.size >= MOST_TRIES) continue;
        seen.add(exactText(pair));
        const next = tried(pair);
        if (next.distance < best.distance) return next;
      }
    return undefined;
  };
  for (let next = closer(); next; next = closer()) best = next;
  const found = field(best.pair, 'key');
  return {
    key: typeof found === 'string' ? found : keyFor(live),
    item: field(best.pair, 'value') ?? null,
    left: best.shortfalls.filter(isNeeded),
  };
}
