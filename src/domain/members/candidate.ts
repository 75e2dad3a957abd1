import type { CloudRules } from '../cloud-rules.js';
import { field, keysOf, type Json } from '../json.js';
import { meaningText } from '../plan/meaning.js';
import type { Effects } from '../risk/effect.js';
import { liveEffects } from '../risk/effects.js';
import type { Redactor } from '../secrets/redactor.js';
import { withAttribute } from './inline.js';
import type { LiveMember, ParentCollection } from './member.js';

/** A live member that no state manages, and that its parent is not known to declare. Its values are not redacted. */
export interface Candidate {
  collection: ParentCollection;
  member: LiveMember;
  /** The parent's stored state lacks the member, so it was created after the last apply. */
  isNew: boolean;
  /** The plan does not show whether the code declares the member. Only the parent's declared values can tell. */
  isUnsure: boolean;
  /** For an attribute that an apply would not change: its earlier value, or the value that the code gives it. */
  earlier?: Json;
}

export function memberName({ collection, member }: Candidate): string {
  return [collection.attribute, member.label].filter(Boolean).join(' ');
}

/**
 * A value as text, without its empty, false and zero fields. A provider adds such fields when it refreshes, and with
 * each release.
 */
export function filledText(value: Json): string {
  if (typeof value !== 'object' || value === null) return value ? meaningText(value) : '';
  const parts = Array.isArray(value)
    ? value.map(filledText)
    : keysOf(value).map((key) => {
        const text = filledText(field(value, key) ?? null);
        return text && `${JSON.stringify(key)}:${text}`;
      });
  return parts.some(Boolean) ? `(${parts.filter(Boolean).join()})` : '';
}

/** A text that changes whenever the member's value does. It is not redacted. */
export function valueText({ member }: Candidate): string {
  return `${member.key} ${filledText(member.value)}`;
}

/**
 * What the member opens or grants. The other members count too: one rule may outrank another, and a route table may be
 * private.
 */
export function judgeEffects(
  { collection, member, earlier }: Candidate,
  redactor: Redactor,
  rules: CloudRules,
): Effects {
  const { parent, attribute, members, isSingle } = collection;
  if (member.asResource) return liveEffects(member.asResource.type, null, member.asResource.values, redactor, rules);
  const others = members.filter(({ key }) => key !== member.key).map(({ value }) => value);
  const [without, live] = isSingle ? [earlier ?? null, member.value] : [others, [...others, member.value]];
  const valuesWith = (value: Json): Json => withAttribute(parent.values, attribute, value);
  const effects = liveEffects(parent.type, valuesWith(without), valuesWith(live), redactor, rules);
  if (isSingle || isWideOpen(effects) || others.length === 0) return effects;
  // A second way in is an exposure too, even if another member already opens the same port.
  return { ...effects, ...liveEffects(parent.type, valuesWith([]), valuesWith([member.value]), redactor, rules) };
}

/** Whether the effects open something to anyone, or grant every permission. */
export function isWideOpen({ exposure, grants }: Effects): boolean {
  return exposure !== undefined || grants?.everything === true;
}
