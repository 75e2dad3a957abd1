import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { Comparison } from '../plan/compare.js';
import { combineCauses } from '../plan/differences.js';
import type { ResourceChange } from '../plan/plan.js';
import type { Effect } from '../risk/effect.js';
import { isNeverMuted } from '../risk/effects.js';
import { effectsOfUpdate } from '../risk/planned.js';
import type { Muter } from './rules.js';

export interface Muted {
  comparison: Comparison;
  /** These paths are not yet redacted. */
  suppressed: { path: string; reason: string }[];
}

/**
 * Removes the elements that a rule covers. No rule hides the replacement of a live object, or a change that opens or
 * grants.
 */
export function mute(
  change: ResourceChange,
  comparison: Comparison,
  muter: Muter | undefined,
  rules: CloudRules,
): Muted {
  const suppressed: Muted['suppressed'] = [];
  if (!muter || (change.action !== 'update' && !matchesAny(rules.triggerTypes, change.type)))
    return { comparison, suppressed };
  let effects: Effect[] | undefined;
  const opensOrGrants = (path: string): boolean => {
    if (!effects) {
      const cause = combineCauses(comparison.attributes.map((attribute) => attribute.cause));
      const { live, code } = effectsOfUpdate(change, comparison.attributes, cause, rules);
      effects = [...live, ...code].filter(isNeverMuted);
    }
    return effects.some(({ attribute }) => (attribute ? attribute === path : !path.startsWith('tags')));
  };
  const attributes = comparison.attributes.flatMap((attribute) => {
    const mutedAt = attribute.differences.flatMap(({ path }, index) => {
      const rule = muter.ruleFor(change, path, rules, () => opensOrGrants(attribute.path));
      if (rule) suppressed.push({ path, reason: `${rule.reason} (${rule.where}, until ${rule.expires})` });
      return rule ? [index] : [];
    });
    if (mutedAt.length === 0) return [attribute];
    const differences = withoutMuted(attribute.differences, mutedAt);
    const cause = combineCauses(differences.map((difference) => difference.cause));
    return differences.length ? [{ ...attribute, differences, cause, mutedAt }] : [];
  });
  return { comparison: { ...comparison, attributes }, suppressed };
}

/** Lines an attribute's raw differences up with its finding's elements. */
export function withoutMuted<T>(differences: T[], mutedAt: number[] = []): T[] {
  return differences.filter((_, index) => !mutedAt.includes(index));
}
