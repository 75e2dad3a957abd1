import { findingKey, isOutsidePlan, type Finding } from '../../domain/findings/finding.js';
import type { Plan } from '../../domain/plan/plan.js';
import type { EngineSession, LaterComparison, StoredPlan } from '../../ports/engine.js';

/**
 * The last check's findings that seem to have been applied with other values, although their own code is as it was. A
 * provider stores many values in a spelling of its own, and any commit to the root would make that look like other code.
 * It costs a plan, and only where there is such a finding.
 */
export async function withSameCode(
  session: EngineSession,
  earlier: StoredPlan & { findings: Finding[] },
  later: Omit<LaterComparison, 'codeMoved'> & { findings: Finding[] },
): Promise<string[]> {
  const { plan: laterPlan } = later.comparison;
  if (!laterPlan || !session.declaredValues) return [];
  const remaining = new Map(later.findings.map((finding) => [findingKey(finding), finding]));
  const missedIn = (plan: Plan, findings: Finding[]): Finding[] => {
    const fates = earlier.outcomesIn({ ...later, comparison: { ...later.comparison, plan }, codeMoved: true });
    const isMissed = (finding: Finding): boolean =>
      fates.of(finding, remaining.get(findingKey(finding))).some((fate) => fate === 'remade' || fate === 'diverged');
    return findings.filter((finding) => !isOutsidePlan(finding) && isMissed(finding));
  };
  const addressOf = (finding: Finding): string => earlier.index.changes.get(findingKey(finding))?.address ?? '';
  const suspects = missedIn(laterPlan, earlier.findings).filter(addressOf);
  if (suspects.length === 0) return [];

  const declared = await session.declaredValues(suspects.map(addressOf));
  const resources = laterPlan.resources.map((change) => ({
    ...change,
    before: declared.get(change.address) ?? change.before,
  }));
  const missed = missedIn({ ...laterPlan, resources }, suspects);
  return suspects.filter((finding) => !missed.includes(finding)).map(findingKey);
}
