import { field, isObject, keysOf, type Json } from '../json.js';
import { groupBy } from '../lists.js';
import { isEmpty, UNKNOWN } from './meaning.js';
import type { ValueSchema } from './plan.js';

/** Fields that say which element of a set this is, most telling first. */
const IDENTITY_FIELDS = [
  ['Sid'],
  ['rule_no'],
  ['protocol', 'from_port', 'to_port'],
  ['name'],
  ['key'],
  ['device_name'],
  ['id'],
];

/** Comparing every leftover with every other is quadratic; past this they show as removed and added. */
const MOST_SIMILARITY_COMPARISONS = 2500;

export function identityOf(element: Json | undefined): string | undefined {
  for (const fields of IDENTITY_FIELDS) {
    const values = fields.map((name) => field(element, name));
    if (values.every((value) => !isEmpty(value) && typeof value !== 'object' && value !== UNKNOWN)) {
      return (values as (string | number | boolean)[]).join(' ');
    }
  }
  return undefined;
}

type TextOf = (value: Json | undefined) => string;

function similarity(a: Json, b: Json, textOf: TextOf): number {
  if (!isObject(a) || !isObject(b) || (identityOf(a) !== undefined && identityOf(b) !== undefined)) return 0;
  const keys = keysOf(a, b).filter((key) => !isEmpty(field(a, key)) || !isEmpty(field(b, key)));
  const alike = keys.filter((key) => field(b, key) === UNKNOWN || textOf(field(a, key)) === textOf(field(b, key)));
  return keys.length ? alike.length / keys.length : 0;
}

/**
 * Pairs the positions of `left` with those of `right` that hold the same element, changed or not. Position counts only
 * where the provider's schema says that this is a list or a single block: a set's elements move as their values change.
 */
export function align(
  left: Json[],
  right: Json[],
  textOf: TextOf,
  collection?: ValueSchema['collection'],
): Map<number, number> {
  const pairs = new Map<number, number>();
  const free = new Set(right.keys());
  const unpaired = (): number[] => [...left.keys()].filter((index) => !pairs.has(index));
  const pair = (index: number, other: number | undefined): void => {
    if (other === undefined) return;
    pairs.set(index, other);
    free.delete(other);
  };

  for (const keyOf of [textOf, identityOf]) {
    const candidates = groupBy([...free].reverse(), (index) => keyOf(right[index]) ?? '');
    candidates.delete('');
    for (const index of unpaired()) pair(index, candidates.get(keyOf(left[index]) ?? '')?.pop());
  }

  // One anonymous block on each side is a nested block, however much of it changed.
  const isLoneBlock = (list: Json[]): boolean => list.length === 1 && isObject(list[0]);
  const isAnonymous = (index: number): boolean => !identityOf(left[index]) || !identityOf(right[index]);
  if (isLoneBlock(left) && isLoneBlock(right) && (collection === 'block' || isAnonymous(0))) pair(0, 0);

  if (unpaired().length * free.size <= MOST_SIMILARITY_COMPARISONS) {
    const scored = unpaired().flatMap((index) =>
      [...free].map((other) => ({
        index,
        other,
        score: similarity(left[index] ?? null, right[other] ?? null, textOf),
      })),
    );
    for (const { index, other, score } of scored.sort((a, b) => b.score - a.score)) {
      if (score > 0.5 && !pairs.has(index) && free.has(other)) pair(index, other);
    }
  }

  for (const index of collection === 'list' ? unpaired() : []) {
    if (free.has(index) && isObject(left[index]) && isObject(right[index]) && isAnonymous(index)) pair(index, index);
  }
  return pairs;
}
