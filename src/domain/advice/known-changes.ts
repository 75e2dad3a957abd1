import type { Json } from '../json.js';

type Value = Json | undefined;

/** An attribute of some resource types. */
export type Place = [types: RegExp, place: RegExp];

export const isAtAny = (places: Place[], type: string, place: string): boolean =>
  places.some(([types, pattern]) => types.test(type) && pattern.test(place));

/** Reads a size's name, in lower case, as a series and a rank. Only sizes of one series are compared. */
export type SizeScale = (name: string) => [series: string, rank: number] | undefined;

/**
 * What is known of a changed value. A place is a path in Terraform's style: no list positions, words joined by
 * underscores, and no `properties` steps. So one row serves both a provider's names and its cloud API's.
 */
export interface KnownChange {
  /** Without it, the row applies to any type. */
  types?: RegExp;
  place: RegExp;
  holds: (live: Value, code: Value, sizeScales: SizeScale[]) => boolean;
  what: string;
  /** The row holds where the first value keeps data for longer than the second, which cannot cost more. */
  isRetention?: true;
}

/** What a cloud reads without regard to letter case. */
export interface CaselessNames {
  types: RegExp;
  /** Values of this form, wherever they are. */
  values: RegExp;
  /** Any value at these paths. */
  paths: RegExp;
}

/** Providers and cloud APIs give some numbers as text. */
export function numberIn(value: Value): number | undefined {
  if (typeof value === 'number') return value;
  return typeof value === 'string' && /^-?\d+(?:\.\d+)?$/.test(value) ? Number(value) : undefined;
}

export function isGreater(live: Value, code: Value): boolean {
  const has = numberIn(live);
  const wants = numberIn(code);
  return has !== undefined && wants !== undefined && wants >= 0 && has > wants;
}

function versionParts(value: Value): number[] {
  if (typeof value !== 'string' && typeof value !== 'number') return [];
  return String(value).match(/\d+/g)?.map(Number) ?? [];
}

/** A version such as `15` or `6.x` stands for all that start with it, so none of those is newer. */
export function isNewer(version: Value, other: Value): boolean {
  const parts = versionParts(version);
  const otherParts = versionParts(other);
  const index = parts.findIndex((part, at) => part !== otherParts[at]);
  return (parts[index] ?? -Infinity) > (otherParts[index] ?? Infinity);
}

const TIERS = ['free', 'basic', 'standard', 'premium'];

const byTier: SizeScale = (name) => (TIERS.includes(name) ? ['tier', TIERS.indexOf(name)] : undefined);

/** Ranks names such as `p2v3` and `512mi` by their last number that is not a generation. */
const byLastNumber: SizeScale = (name) => {
  const match = [...name.matchAll(/(?<!v|gen|[\d.])\d+(?:\.\d+)?/g)].at(-1);
  return match && [`${name.slice(0, match.index)}#${name.slice(match.index + match[0].length)}`, Number(match[0])];
};

export function isLargerSize(live: Value, code: Value, sizeScales: SizeScale[]): boolean {
  if (typeof live !== 'string' || typeof code !== 'string') return false;
  for (const read of [...sizeScales, byTier, byLastNumber]) {
    const has = read(live.toLowerCase());
    const wants = read(code.toLowerCase());
    if (has && wants) return has[0] === wants[0] && has[1] > wants[1];
  }
  return false;
}

export const upgrade = (types: RegExp, place: RegExp): KnownChange => ({
  types,
  place,
  holds: isNewer,
  what: 'the service cannot go back to an older version in place',
});

export const growth = (types: RegExp, place: RegExp): KnownChange => ({
  types,
  place,
  holds: (live, code) => isGreater(live, code) && numberIn(code) !== 0,
  what: 'this storage cannot shrink in place',
});
