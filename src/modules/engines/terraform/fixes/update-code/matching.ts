import { field, isObject, keysOf, type Json } from '../../../../../domain/json.js';
import { documentIn, isEmpty, UNKNOWN } from '../../../../../domain/plan/meaning.js';
import { documentOf, isAbsent, membersOf, Opaque, originsOf, type Value } from '../../code/model/value.js';
import type { Pair } from './changes.js';
import { isLeftOut, readBack } from './provider-conventions.js';

const MISMATCH = -Infinity;

/** What is in the plan and not in the code may be a default, so it only breaks ties. */
const UNSAID = 0.01;

const sum = (scores: number[]): number => scores.reduce((total, score) => total + score, 0);
export const listOf = (json: Json | undefined): Json[] => (json === undefined || json === null ? [] : [json].flat());

/**
 * How well what the code says agrees with a member of the plan, which may be part-way from one of `sides` to another.
 * What is not known agrees with anything, and counts for nothing.
 */
function agreement(value: Value, sides: (Json | undefined)[], name = ''): number {
  const { data } = value;
  const documents = sides.map(documentIn);
  const document = documents.some(Boolean) ? documentOf(value) : undefined;
  if (document) return agreement(document, documents);
  if (data instanceof Opaque || sides.includes(UNKNOWN)) return 0;
  if (data === undefined) return sides.some(isEmpty) ? 0 : MISMATCH;
  if (data === null) return 0;
  if (Array.isArray(data)) {
    const lists = sides.map(listOf);
    const [first = [], second = []] = lists;
    const isShort = first.length * second.length <= 25;
    const options =
      isShort && first.length && second.length
        ? first.flatMap((a) => second.map((b) => [a, b]))
        : lists.flat().map((item) => [item]);
    const scores = data.map((item) => Math.max(MISMATCH, ...options.map((option) => agreement(item, option, name))));
    return sum(scores) - UNSAID * Math.min(...lists.map((list) => Math.abs(list.length - data.length)));
  }
  // A policy may have one value where the plan has a list of one.
  const single = sides.flatMap((side) => (Array.isArray(side) ? side : [side]));
  if (data instanceof Map) {
    const isBlock = originsOf(value, 'body').length > 0;
    const below = (key: string): (Json | undefined)[] => single.map((side) => field(side, key));
    const said = [...data].filter(([key]) => !isBlock || below(key).some((side) => side !== undefined));
    const unsaid = keysOf(...single).filter((key) => !data.has(key) && !below(key).some(isEmpty));
    return sum(said.map(([key, item]) => agreement(item, below(key), key))) - UNSAID * unsaid.length;
  }
  const agrees = (side: Json | undefined): boolean =>
    typeof side === 'object' || side === undefined
      ? data === '' && isEmpty(side)
      : readBack(name, side) === readBack(name, data);
  return single.some(agrees) ? 1 : MISMATCH;
}

function saysAll(value: Value, json: Json | undefined, name: string): boolean {
  const document = documentIn(json) && documentOf(value);
  if (document) return saysAll(document, documentIn(json), '');
  if (isAbsent(value)) return isEmpty(json);
  const { data } = value;
  if (data instanceof Opaque) return false;
  if (Array.isArray(json)) {
    const items = Array.isArray(data) ? membersOf(value) : [value];
    return json.every((wanted) => items.some((item) => isExactly(item, wanted, name)));
  }
  // A policy may have a list of one where the plan has one value. An empty collection agrees with anything, and says nothing.
  if (Array.isArray(data)) return data.length > 0 ? data.every((item) => saysAll(item, json, name)) : isEmpty(json);
  if (!(data instanceof Map)) return true;
  if (!isObject(json)) return isEmpty(json);
  const isBlock = originsOf(value, 'body').length > 0;
  return Object.entries(json).every(([key, wanted]) => {
    const item = data.get(key);
    return item && !isAbsent(item)
      ? saysAll(item, wanted, key)
      : isBlock
        ? isLeftOut(name, key, wanted)
        : isEmpty(wanted);
  });
}

/** The code says all of `json`, and nothing else. */
export function isExactly(value: Value, json: Json | undefined, name = ''): boolean {
  return agreement(value, [json], name) > MISMATCH && saysAll(value, json, name);
}

export interface Match {
  member: Value;
  index: number;
  /** Set if the member's value is not known, and another unknown member would match as well. */
  isGuess: boolean;
}

/** Which member in the code each pair is. The best agreements are settled first. */
export function matchMembers(members: Value[], pairs: Pair[], name: string): Map<Pair, Match> {
  const scored = members.flatMap((member, index) =>
    pairs.flatMap((pair) => {
      const { code, live } = pair;
      const isCandidate = code !== undefined || isExactly(member, live, name);
      const sides = [code, live].filter((side) => side !== undefined);
      const score = isCandidate ? agreement(member, sides, name) : MISMATCH;
      return score > MISMATCH ? [{ member, index, pair, score }] : [];
    }),
  );
  const isNew = ({ pair }: { pair: Pair }): number => Number(pair.code === undefined);
  const matches = new Map<Pair, Match>();
  const taken = new Set<number>();
  const unknowns = members.filter(({ data }) => data instanceof Opaque).length;
  for (const { member, index, pair } of scored.sort((a, b) => b.score - a.score || isNew(a) - isNew(b))) {
    if (matches.has(pair) || taken.has(index)) continue;
    matches.set(pair, { member, index, isGuess: member.data instanceof Opaque && unknowns > 1 });
    taken.add(index);
  }
  return matches;
}
