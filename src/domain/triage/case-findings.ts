import { withAttribution } from '../attribution/attribute.js';
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import { groupBy, unique } from '../lists.js';
import type { GoneFinding } from '../proof/destruction.js';
import { risksOf } from '../risk/risk.js';
import { earliest, later, type Instant } from '../time.js';
import { kindOf } from './grouping.js';
import { isPending, type Member, type SnapshotCase } from './snapshot.js';

export interface PlanSighting {
  findings: Finding[];
  marks: Record<string, string[]>;
  finishedAt: Instant;
  /** What this plan shows for the first time was done after this. */
  newSince: Instant;
}

export function hasNewMarks(now: string[], before: string[]): boolean {
  const known = new Set(before);
  return now.some((mark) => !known.has(mark));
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

export function hasSpread(now: SnapshotCase, before: SnapshotCase | undefined, rules: CloudRules): boolean {
  return hasNewMarks(placesOf(now, rules), placesOf(before, rules));
}

/** A listing that fails must not make a destroy easier to approve than the one before it did. */
function withLastCount(finding: Finding, before: Finding | undefined): Finding {
  const [now, earlier] = [finding.contents, before?.contents];
  const lastCount = earlier && (earlier.lastCount ?? earlier.items.length + earlier.more);
  return now?.status === 'not-checked' && lastCount ? { ...finding, contents: { ...now, lastCount } } : finding;
}

/** The plan's findings, each with what is already known of it. A finding whose values changed is looked up afresh. */
export function membersOf(plan: PlanSighting, open: SnapshotCase[]): Member[] {
  const known = new Map(open.flatMap(({ members }) => members).map((member) => [findingKey(member.finding), member]));
  return plan.findings.map((found) => {
    const marks = plan.marks[findingKey(found)] ?? [];
    const before = known.get(findingKey(found));
    const finding = withLastCount(found, before?.finding);
    const fresh = { finding, marks, madeAfter: plan.newSince, seenAt: plan.finishedAt };
    if (!before || kindOf(before.finding) !== kindOf(finding)) return fresh;
    if (hasNewMarks(marks, before.marks) || marks.length !== before.marks.length)
      return { ...fresh, madeAfter: before.madeAfter };
    const { attribution } = before.finding;
    return { ...before, finding: attribution ? withAttribution(finding, attribution) : finding };
  });
}

/** What has left a case between two plans. A knock-on finding has no fate of its own, unless it is all there is. */
export function departuresOf(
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

export function wantsCaller({ finding }: Member): boolean {
  const { attribution } = finding;
  const certain =
    attribution?.status === 'named' && attribution.callers.every(({ confidence }) => confidence === 'high');
  return kindOf(finding) === 'live' && !certain;
}

/** The log has had its time once it was read, without fault, `logDelay` after the plan. */
export function isSettled(item: Member | GoneFinding, logDelay: number): boolean {
  const isMember = 'seenAt' in item;
  const failed = isMember ? item.finding.attribution?.status === 'not-checked' : item.witness?.checked === false;
  return (
    !failed && item.lookedAt !== undefined && item.lookedAt >= later(isMember ? item.seenAt : item.noticedAt, logDelay)
  );
}

export function nextLook(sightings: Instant[], logDelay: number, now: Instant): Instant | null {
  const deadline = earliest(sightings.map((seen) => later(seen, logDelay)).filter((end) => end > now));
  return deadline ? (earliest([deadline, later(now, logDelay / LOOKS_WITHIN_DELAY)]) ?? null) : null;
}
