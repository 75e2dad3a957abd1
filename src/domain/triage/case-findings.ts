import { withAttribution } from '../attribution/attribute.js';
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import { groupBy, hasNewItems, unique } from '../lists.js';
import type { GoneFinding } from '../proof/destruction.js';
import { risksOf } from '../risk/risk.js';
import { earliest, later, type Instant } from '../time.js';
import { kindOf } from './grouping.js';
import { isPending, type CaseFinding, type SnapshotCase } from './snapshot.js';

export interface PlanFindings {
  findings: Finding[];
  marks: Record<string, string[]>;
  finishedAt: Instant;
  /** A change that this plan is the first to show was made after this time. */
  newSince: Instant;
}

/** Where a case differs, without the values. Two rules of one set share a path, so each is numbered. */
function placesOf(driftCase: SnapshotCase | undefined, rules: CloudRules): string[] {
  return (driftCase?.members ?? []).flatMap(({ finding }) => {
    if (driftCase && isPending(driftCase.kind, finding)) return [];
    const paths = finding.attributes.flatMap(({ elements }) => elements.map(({ path }) => path));
    const numbered = [...groupBy(paths, String)].flatMap(([path, same]) => same.map((_, index) => `${path} ${index}`));
    const risks = risksOf(finding, rules).map(({ reason }) => reason);
    return [finding.action, ...numbered, ...risks].map((place) => `${findingKey(finding)} ${place}`);
  });
}

/** Whether a case has gained a resource, an attribute or a risk, as opposed to a value that has moved again. */
export function hasSpread(now: SnapshotCase, before: SnapshotCase | undefined, rules: CloudRules): boolean {
  return hasNewItems(placesOf(now, rules), placesOf(before, rules));
}

/** A listing that fails must not make a destroy easier to approve than the previous listing did. */
function withLastCount(finding: Finding, before: Finding | undefined): Finding {
  const now = finding.contents;
  const earlier = before?.contents;
  const lastCount = earlier && (earlier.lastCount ?? earlier.items.length + earlier.more);
  return now?.status === 'not-checked' && lastCount ? { ...finding, contents: { ...now, lastCount } } : finding;
}

/** The plan's findings, each with what is already known of it. A finding whose values changed is looked up afresh. */
export function trackFindings(plan: PlanFindings, open: SnapshotCase[]): CaseFinding[] {
  const known = new Map(open.flatMap(({ members }) => members).map((member) => [findingKey(member.finding), member]));
  return plan.findings.map((found) => {
    const marks = plan.marks[findingKey(found)] ?? [];
    const before = known.get(findingKey(found));
    const finding = withLastCount(found, before?.finding);
    const fresh = { finding, marks, madeAfter: plan.newSince, seenAt: plan.finishedAt };
    if (!before || kindOf(before.finding) !== kindOf(finding)) return fresh;
    if (hasNewItems(marks, before.marks) || marks.length !== before.marks.length)
      return { ...fresh, madeAfter: before.madeAfter };
    const { attribution } = before.finding;
    return { ...before, finding: attribution ? withAttribution(finding, attribution) : finding };
  });
}

/** The findings that have left a case between two plans. Knock-on findings count only in a case that has no others. */
export function findGoneFromCase(
  before: SnapshotCase,
  findings: Map<string, Finding>,
  outcomesOf: (finding: Finding, now: Finding | undefined) => FindingOutcome[],
  between: Pick<GoneFinding, 'checkId' | 'after' | 'noticedAt'>,
): GoneFinding[] {
  const own = before.members.filter(({ finding }) => finding.cause !== 'knock-on');
  return (own.length ? own : before.members).flatMap(({ finding }) => {
    const fates = unique(outcomesOf(finding, findings.get(findingKey(finding))));
    return fates.length ? [{ finding, fates, ...between }] : [];
  });
}

/** How many times the log is read again while it may still be late. */
const LOOKS_WITHIN_DELAY = 5;

export function wantsCaller({ finding }: CaseFinding): boolean {
  const { attribution } = finding;
  const certain =
    attribution?.status === 'named' && attribution.callers.every(({ confidence }) => confidence === 'high');
  return kindOf(finding) === 'live' && !certain;
}

/** Whether the log has no more to say: it has been read without a fault, at least `logDelay` after the plan. */
export function isSettled(item: CaseFinding | GoneFinding, logDelay: number): boolean {
  const isPresent = 'seenAt' in item;
  const failed = isPresent ? item.finding.attribution?.status === 'not-checked' : item.witness?.checked === false;
  return (
    !failed && item.lookedAt !== undefined && item.lookedAt >= later(isPresent ? item.seenAt : item.noticedAt, logDelay)
  );
}

/** When to read the log again, for changes that were first seen at these times. Null once the log can no longer be late. */
export function nextLook(seenAt: Instant[], logDelay: number, now: Instant): Instant | null {
  const deadline = earliest(seenAt.map((seen) => later(seen, logDelay)).filter((end) => end > now));
  return deadline ? (earliest([deadline, later(now, logDelay / LOOKS_WITHIN_DELAY)]) ?? null) : null;
}
