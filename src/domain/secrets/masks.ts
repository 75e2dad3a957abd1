import { field, leavesOf, type Json } from '../json.js';

/**
 * The masks of one resource, read without positions. A set's elements move between state, live and code, so a field
 * that is marked in any of them is hidden in all.
 */
export type Masks = Json[];

const withoutPositions = (mask: Json | undefined): Json[] =>
  Array.isArray(mask) ? mask.flatMap(withoutPositions) : mask ? [mask] : [];

export function masksBelow(masks: Masks, key: string): Masks {
  return masks
    .flatMap(withoutPositions)
    .flatMap((mask) => (mask === true ? [true] : withoutPositions(field(mask, key))));
}

export function masksAt(masks: Masks, keys: string[]): Masks {
  return keys.reduce(masksBelow, masks);
}

export function coversAll(masks: Masks): boolean {
  return masks.includes(true);
}

export function markedPaths(mask: Json): string {
  const marked = leavesOf(mask).filter(({ value }) => value === true);
  return JSON.stringify(marked.map(({ keys }) => keys).sort());
}
