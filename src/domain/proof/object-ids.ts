import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { textOf } from '../estate/tracked.js';
import type { Json } from '../json.js';
import type { KeyedHash } from '../secrets/redactor.js';

/** What tells an object from every other of its type, by attribute. Raw, unless it has been through `hashIds`. */
export type ObjectIds = Record<string, string>;

/** A secret in a vault gets a new `id` with each value, and some resources have no `id`. These are stored keys. */
const NAMING_ATTRIBUTES = ['versionless_id', 'id', 'arn', 'name'];

/** Strongest first. */
const idAttributes = (rules: CloudRules): string[] => [...rules.generatedIdAttributes, ...NAMING_ATTRIBUTES];

const HASH_LENGTH = 16;

export function idsOf(type: string, values: Json | undefined, rules: CloudRules): ObjectIds {
  const aliases = rules.idAliases.filter(({ types }) => types.test(type));
  const textAt = (name: string): string =>
    textOf(values, aliases.find(({ attribute }) => attribute === name)?.alias ?? name);
  const names = idAttributes(rules).filter(textAt);
  const needed = names.includes('id') ? names.slice(0, names.indexOf('id') + 1) : names;
  const spelled = (text: string): string => (matchesAny(rules.caselessIds, text) ? text.toLowerCase() : text);
  const scope = rules.idScopes
    .map(({ types, argument }) => (types.test(type) ? `${textOf(values, argument)} ` : ''))
    .join('');
  return Object.fromEntries(needed.map((name) => [name, scope + spelled(textAt(name))]));
}

export function hashIds(ids: ObjectIds, keyedHash: KeyedHash): ObjectIds {
  return Object.fromEntries(Object.entries(ids).map(([name, text]) => [name, keyedHash(text).slice(0, HASH_LENGTH)]));
}

/** By the strongest id that both have. Two objects with no id in common cannot be told apart. */
export function isSameObject(ids: ObjectIds, other: ObjectIds, rules: CloudRules): boolean {
  const shared = idAttributes(rules).find((name) => name in ids && name in other);
  return shared === undefined || ids[shared] === other[shared];
}

/** What to look an object up by, at whatever address. */
export function lookupId(ids: ObjectIds): string {
  return ids.versionless_id ?? ids.id ?? ids.arn ?? ids.name ?? '';
}

/** Whether a replacement is sure to change its ids. */
export function hasGeneratedId(type: string, values: Json | undefined, rules: CloudRules): boolean {
  const ids = idsOf(type, values, rules);
  const isName = ['name', 'bucket', 'identifier'].some((name) => textOf(values, name) === ids.id);
  return (
    rules.generatedIdAttributes.some((name) => name in ids) ||
    (matchesAny(rules.generatedIdForms, ids.id ?? '') && !isName)
  );
}

/** Whether `state rm` does all that a destroy does: no cloud object exists, or the provider leaves it alone. */
export function isDestroyedByLeavingState(type: string, rules: CloudRules): boolean {
  return matchesAny(rules.stateOnlyTypes, type);
}
