import { field, leavesOf, type Json } from '../json.js';
import { flatMap } from '../lists.js';

export const SENSITIVE = '(sensitive)';
export const KNOWN_AFTER_APPLY = '(known after apply)';

/**
 * The sensitivity masks of one resource, with list positions ignored. A set's elements change position between state,
 * live and code, so a field that is marked in any element is hidden in all.
 */
export type Masks = Json[];

const withoutPositions = (mask: Json | undefined): Json[] =>
  Array.isArray(mask) ? flatMap(mask, withoutPositions) : mask ? [mask] : [];

/** Whether a mask marks any value as sensitive. Most masks mark nothing, and only repeat the shape of their value. */
export function marksAnything(mask: Json | undefined): mask is Json {
  if (typeof mask !== 'object' || mask === null) return mask === true;
  if (Array.isArray(mask)) {
    for (const item of mask) if (marksAnything(item)) return true;
  } else {
    for (const key in mask) if (marksAnything(mask[key])) return true;
  }
  return false;
}

export function masksBelow(masks: Masks, key: string): Masks {
  if (masks.length === 0) return masks;
  return flatMap(flatMap(masks, withoutPositions), (mask) =>
    mask === true ? [true] : withoutPositions(field(mask, key)),
  );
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
