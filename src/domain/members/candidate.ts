import type { CloudRules } from '../cloud-rules.js';
import type { Effects } from '../risk/effect.js';
import { field, keysOf, type Json } from '../json.js';
import { meaningText } from '../plan/meaning.js';
import { liveEffects } from '../risk/effects.js';
import type { Redactor } from '../secrets/redactor.js';
import { withAttribute } from './inline.js';
import type { LiveMember, ParentCollection } from './member.js';

/** A live member that no state manages, and that its parent is not known to declare. Raw. */
export interface Candidate {
  collection: ParentCollection;
  member: LiveMember;
  /** The state's own copy of the parent lacks it, so it was made since the last apply. */
  isNew: boolean;
  /** Only the parent's declared values can say whether the code has it. */
  isUnsure: boolean;
  /** For an attribute that the plan leaves alone: the value that it had, or that the code gives it. */
  earlier?: Json;
}

export function nameOf({ collection, member }: Candidate): string {
  return [collection.attribute, member.label].filter(Boolean).join(' ');
}

/** A value without its empty, false and zero fields. A provider adds such fields as it reads back, and with each release. */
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

/** It changes when the member's value does. Raw. */
export function valueText({ member }: Candidate): string {
  return `${member.key} ${filledText(member.value)}`;
}

/** What the member opens or grants. Its neighbours count: a rule may outrank another, and a table may be private. */
export function effectsOf({ collection, member, earlier }: Candidate, redactor: Redactor, rules: CloudRules): Effects {
  const { parent, attribute, members, isSingle } = collection;
  if (member.asResource) return liveEffects(member.asResource.type, null, member.asResource.values, redactor, rules);
  const others = members.filter(({ key }) => key !== member.key).map(({ value }) => value);
  const [without, live] = isSingle ? [earlier ?? null, member.value] : [others, [...others, member.value]];
  const valuesWith = (value: Json): Json => withAttribute(parent.values, attribute, value);
  const effects = liveEffects(parent.type, valuesWith(without), valuesWith(live), redactor, rules);
  if (isSingle || isGrave(effects) || others.length === 0) return effects;
  // A second way in is an exposure too, although a neighbour already opens the same port.
  return { ...effects, ...liveEffects(parent.type, valuesWith([]), valuesWith([member.value]), redactor, rules) };
}

/** It is open to anyone, or grants everything. */
export function isGrave({ exposure, grants }: Effects): boolean {
  return exposure !== undefined || grants?.everything === true;
}
