import type { Json, JsonObject } from '../json.js';
import { byText, oncePerName } from '../lists.js';
import { ipv6Groups } from '../risk/addresses.js';
import { exactText } from './meaning.js';

/**
 * Says where a cloud reads two different texts alike.
 * A rule names its places in full, so that it never matches a key of a user's own map.
 */
export interface SpellingRule {
  reason: string;
  types: RegExp;
  /** The object keys from the attribute down, joined by dots. The keys inside a JSON document follow those of its attribute. */
  place: RegExp;
  /**
   * Gives the standard spelling of a value, or undefined if the value says no more than leaving it out. It is called
   * for a list and for each of its items.
   */
  normalise: (value: Json, resource: Json) => Json | undefined;
}

/** Gives the rules for a type, and then for a place in it. */
export type SpellingIndex = (type: string) => (place: string) => SpellingRule[];

export function indexSpellings(rules: SpellingRule[]): SpellingIndex {
  return oncePerName((type) => {
    const ofType = rules.filter(({ types }) => types.test(type));
    return ofType.length ? oncePerName((place) => ofType.filter((rule) => rule.place.test(place))) : () => [];
  });
}

export type Normalise = SpellingRule['normalise'];

export const SAME_ADDRESS = 'both spellings name the same addresses';
export const SAME_POLICY = 'the policy means the same: only its order or formatting differs';
export const NO_ORDER = 'the order of its members means nothing';

export const ofText =
  (spell: (text: string) => string): Normalise =>
  (value) =>
    typeof value === 'string' ? spell(value) : value;

export const unordered: Normalise = (value) => (Array.isArray(value) ? [...value].sort(byText(exactText)) : value);

export const absentIf =
  (isDefault: (value: Json) => boolean): Normalise =>
  (value) =>
    value === null || isDefault(value) ? undefined : value;

export const without = (object: JsonObject, key: string): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([name]) => name !== key));

/** Writes an address with its prefix length, and an IPv6 address with all its groups. */
export function addressInFull(text: string): string {
  if (/^\d{1,3}(?:\.\d{1,3}){3}$/.test(text)) return `${text}/32`;
  const [, address = '', length = '128'] = /^([\da-f:]+)(?:\/(\d+))?$/i.exec(text) ?? [];
  const groups = ipv6Groups(address);
  return groups ? `${groups.map((group) => parseInt(group, 16).toString(16)).join(':')}/${length}` : text;
}

const PROTOCOLS = new Map(Object.entries({ '-1': 'all', 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'icmpv6' }));

/** For the numbers and names of IP protocols. */
export const protocolSpelling = (types: RegExp, place: RegExp): SpellingRule => ({
  reason: 'both spellings name the same protocol',
  types,
  place,
  normalise: ofText((text) => PROTOCOLS.get(text) ?? text.toLowerCase()),
});
