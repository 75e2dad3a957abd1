import { trackedIn, type Tracked } from '../domain/estate/tracked.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import type { Report } from '../domain/findings/report.js';
import { isWideOpen, judgeEffects, type Candidate } from '../domain/members/candidate.js';
import { automationIn, findExclusion } from '../domain/members/exclusions.js';
import { MemberReview } from '../domain/members/review.js';
import { withoutInstanceKeys } from '../domain/plan/addresses.js';
import type { Analysis } from '../domain/plan/analyse.js';
import type { Plan } from '../domain/plan/plan.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';

/** Names the callers of a report's findings. `inClear` gives a finding with nothing hidden. */
export type NameCallers = (report: Report, inClear: (finding: Finding) => Finding) => Promise<Report>;

/** The resources of a plan's state. A refresh-only plan lists them only as drift. */
function stateOf(plan: Plan): Tracked[] {
  const planned = new Set(plan.drift.length ? plan.resources.map(findingKey) : []);
  const refreshed = plan.drift
    .filter((drift) => !planned.has(findingKey(drift)))
    .map((drift) => ({ ...drift, before: drift.after }));
  return trackedIn({ ...plan, resources: [...plan.resources, ...refreshed] });
}

function warningOf(review: MemberReview, candidate: Candidate): string {
  const what = `${review.writer.address(candidate.collection.parent)} (${review.writer.name(candidate)})`;
  return `${what} is open to anyone or grants everything, and is in the state already. A saved plan cannot show whether a dynamic block or another state declares it; a check can.`;
}

/**
 * The report of one saved plan, with its undeclared members and every caller. With no earlier check and no other state
 * to go by, only a member that is new against the state is a finding.
 */
export async function withUndeclaredMembers(
  plan: Plan,
  analysis: Analysis,
  keyedHash: KeyedHash,
  nameCallers: NameCallers,
): Promise<Report> {
  if (plan.errored) return nameCallers(analysis.report, (finding) => finding);
  const review = new MemberReview({ analysis, state: stateOf(plan), rules: CLOUD_RULES, keyedHash });
  review.resolveUnsure(({ collection: { parent, attribute } }) => {
    const constants = plan.configuration.get(withoutInstanceKeys(parent.address))?.constants;
    return constants?.has(attribute) ? { value: constants.get(attribute) } : undefined;
  });
  const candidates = review.candidates.filter(({ collection }) => !review.isLeaving(collection.parent));
  const added = candidates
    .filter(({ isNew }) => isNew)
    .map((candidate) => ({ candidate, ...review.finding(candidate) }));
  const byKey = new Map(added.map(({ finding, candidate }) => [findingKey(finding), candidate]));
  const named = await nameCallers(review.reportWith(added.map(({ finding }) => finding)), (finding) => {
    const candidate = byKey.get(findingKey(finding));
    return candidate ? review.writer.inClear(candidate, finding) : analysis.index.inClear(finding);
  });

  const findings: Finding[] = [];
  const suppressed = [...named.suppressed];
  for (const finding of named.findings) {
    const candidate = byKey.get(findingKey(finding));
    const exclusion = candidate && findExclusion(candidate, finding, { madeBy: automationIn(finding) });
    if (exclusion)
      suppressed.push({ address: finding.address, path: finding.member?.name ?? '', reason: exclusion.reason });
    else findings.push(finding);
  }
  const absorbed = candidates.filter(
    (candidate) =>
      !candidate.isNew && !candidate.isUnsure && isWideOpen(judgeEffects(candidate, analysis.redactor, CLOUD_RULES)),
  );
  return {
    ...named,
    ...(findings.length === 0 && { verdict: analysis.report.verdict, error: analysis.report.error }),
    findings,
    suppressed,
    warnings: [...named.warnings, ...absorbed.map((candidate) => warningOf(review, candidate))],
  };
}
