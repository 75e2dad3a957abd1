import type { EngineSession, StoredPlan } from '../../ports/engine.js';
import type { LaterPlan } from '../../domain/plan/fate.js';
import type { Plan } from '../../domain/plan/plan.js';
import { findingKey, isOutsidePlan, type Finding } from '../../domain/report.js';

/**
 * The last check's findings that seem to have been applied with other values, although their own code is as it was. A
 * provider stores many values in a spelling of its own, and any commit to the root would make that look like other code.
 * It costs a plan, and only where there is such a finding.
 */
export async function withSameCode(
  session: EngineSession,
  earlier: StoredPlan & { findings: Finding[] },
  later: Omit<LaterPlan, 'codeMoved'> & { findings: Finding[] },
): Promise<string[]> {
  const remaining = new Map(later.findings.map((finding) => [findingKey(finding), finding]));
  const missedIn = (plan: Plan, findings: Finding[]): Finding[] => {
    const fates = earlier.outcomesIn({ ...later, plan, codeMoved: true });
    const isMissed = (finding: Finding): boolean =>
      fates.of(finding, remaining.get(findingKey(finding))).some((fate) => fate === 'remade' || fate === 'diverged');
    return findings.filter((finding) => !isOutsidePlan(finding) && isMissed(finding));
  };
  const addressOf = (finding: Finding): string => earlier.index.changes.get(findingKey(finding))?.address ?? '';
  const suspects = missedIn(later.plan, earlier.findings).filter(addressOf);
  if (suspects.length === 0) return [];

  const declared = await session.declaredValues(suspects.map(addressOf));
  const resources = later.plan.resources.map((change) => ({
    ...change,
    before: declared.get(change.address) ?? change.before,
  }));
  const missed = missedIn({ ...later.plan, resources }, suspects);
  return suspects.filter((finding) => !missed.includes(finding)).map(findingKey);
}
