import type { Tracked } from '../estate/tracked.js';
import { field, isObject, type Json } from '../json.js';
import { documentIn, isEmpty, isExactly, meaningText, UNKNOWN } from '../plan/meaning.js';
import type { ComparedResource } from '../plan/plan.js';
import type { LiveMember, MemberRules, ParentCollection } from './member.js';

export function isIgnored({ ignored = [] }: Tracked, attribute: string): boolean {
  return ignored.includes('all') || ignored.includes(attribute);
}

export function isChangedByPlan(change: ComparedResource | undefined, attribute: string): boolean {
  if (change?.action !== 'update') return false;
  // A provider may plan to reformat a document that the code does not even set.
  if (isExactly(field(change.before, attribute), field(change.after, attribute))) return false;
  const [before, after] = [change.before, change.after].map((values) => {
    const value = field(values, attribute) ?? null;
    return meaningText(documentIn(value) ?? value);
  });
  return before !== after;
}

/**
 * Whether a parent's inline blocks declare a collection. `all` means that they do, so the plan already shows any extra
 * member. `unsure` means that a dynamic block may be empty, an expression may be null, or `ignore_changes` may hide the
 * difference.
 */
export function inlineDeclaration(
  { parent, attribute, isExclusive }: ParentCollection,
  change: ComparedResource | undefined,
): 'all' | 'none' | 'unsure' {
  const isSet = parent.arguments?.includes(attribute) ?? false;
  if (isIgnored(parent, attribute)) return isSet ? 'unsure' : 'none';
  // A saved plan alone does not show `ignore_changes`.
  const knowsLifecycle = parent.ignored !== undefined;
  if (isChangedByPlan(change, attribute)) return 'all';
  if (knowsLifecycle && (isExclusive ?? parent.certain?.includes(attribute))) return 'all';
  return isSet ? 'unsure' : 'none';
}

export function withAttribute(values: Json, attribute: string, value: Json): Json {
  return { ...(isObject(values) ? values : {}), [attribute]: value };
}

/** The members that the parent would have if its attribute held `value`. */
export function membersWith(
  { parent, attribute }: ParentCollection,
  value: Json | undefined,
  rules: MemberRules,
): LiveMember[] {
  if (value === UNKNOWN || isEmpty(value)) return [];
  const collections = rules.collectionsIn(parent.type, withAttribute(parent.values, attribute, value ?? null));
  return collections.find((collection) => collection.attribute === attribute)?.members ?? [];
}
