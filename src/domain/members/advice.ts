import type { Recommendation } from '../advice/situation.js';
import type { CloudRules } from '../cloud-rules.js';
import type { Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { risksOf } from '../risk/risk.js';
import { listSome } from '../text.js';
import { isWideOpen } from './candidate.js';

function recommendForConflict(findings: Finding[]): Recommendation {
  const places = unique(findings.flatMap(({ address, conflictsWith = [] }) => [address, ...conflictsWith]));
  return {
    path: 'update-code',
    why: `the code is in conflict with itself: in ${listSome(places)}, declare these members either inline or as separate resources, then approve update-code with that branch`,
  };
}

/**
 * Recommends a path for a case of undeclared members, or of two conflicting declarations. Undefined for any other case.
 */
export function recommendForMembers(findings: Finding[], rules: CloudRules): Recommendation | undefined {
  if (findings.some(({ cause }) => cause === 'conflict')) return recommendForConflict(findings);
  const members = findings.filter(({ member }) => member);
  if (members.length === 0) return undefined;
  const revert = (why: string): Recommendation => ({ path: 'revert-live', why });
  const replaced = unique(members.flatMap(({ member }) => member?.replaces ?? []));
  if (replaced.length)
    return revert(
      `it takes the place of ${listSome(replaced)}, and an apply alone would recreate that resource without removing this one`,
    );
  if (members.every(({ member }) => member?.predates))
    return { path: null, why: 'these were there before the first check, and may be in use; find out who needs each' };
  if (members.some(isWideOpen)) return revert('it is open to anyone or grants everything, and had no review');
  if (members.some((finding) => risksOf(finding, rules).some(({ kind }) => kind !== 'caller')))
    return revert('it gives access or takes protection away, and had no review');
  if (members.every(({ caller }) => caller?.kind === 'service' || caller?.kind === 'pipeline'))
    return { path: 'managed-elsewhere', why: 'automation created it, and would create it again' };
  if (members.every(({ member, caller }) => member?.importable && caller?.kind === 'person'))
    return {
      path: 'import',
      why: 'a person added it, so removing it may break something that depends on it; an import brings it into code review',
    };
  return { path: null, why: 'nothing shows who needs it; the owner decides' };
}
