import {
  findAuditEvidence,
  notChecked,
  withAttribution,
  type AttributionContext,
} from '../../domain/attribution/attribute.js';
import { attributeEarly } from '../../domain/attribution/pushed.js';
import { LONGEST_LOOK_BACK } from '../../domain/attribution/audit-log.js';
import { isLeaving, type Finding } from '../../domain/findings/finding.js';
import { unique } from '../../domain/lists.js';
import type { OpenedPlan } from '../../domain/plan/analyse.js';
import type { GoneFinding } from '../../domain/proof/destruction.js';
import { earliest, instant, later, latest, type Instant } from '../../domain/time.js';
import { isSettled, nextLook, wantsCaller } from '../../domain/triage/case-findings.js';
import type { CaseFinding, SnapshotCase } from '../../domain/triage/snapshot.js';
import type { Store } from '../../infra/store/store.js';
import { requestCheck } from '../request-check.js';
import type { TriageContext } from './context.js';

export const oldestEvent = (): Instant => instant(Date.now() - LONGEST_LOOK_BACK);

const noLogFor = ({ type }: Finding): string => `driftwarden reads no audit log for ${type}`;

/**
 * Reads each cloud's log once, and writes what it says into the findings that lack a caller and the gone findings that
 * lack audit evidence. Returns when to read again, if the log may still be late.
 */
async function consultLogs(
  allMembers: CaseFinding[],
  allGone: GoneFinding[],
  checkId: string,
  { environment, clouds, plans, store, signal }: TriageContext,
): Promise<Instant | null> {
  const logs = clouds.map(({ log }) => log);
  const { logDelay, principals: known } = environment;
  const lookedAt = instant(Date.now());
  const isCovered = ({ finding }: CaseFinding | GoneFinding): boolean => logs.some((log) => log.covers(finding));
  const members = allMembers.filter((member) => wantsCaller(member) && !isSettled(member, logDelay));
  const goneFindings = allGone.filter(
    (goneFinding) => !goneFinding.witness?.caller && !isSettled(goneFinding, logDelay),
  );

  for (const member of members.filter((member) => !isCovered(member))) {
    member.finding = withAttribution(member.finding, notChecked(noLogFor(member.finding)));
  }
  for (const goneFinding of goneFindings.filter((goneFinding) => !isCovered(goneFinding))) {
    goneFinding.witness = { caller: null, byApply: false, checked: false, note: noLogFor(goneFinding.finding) };
  }

  for (const log of logs) {
    const changed = members.filter(({ finding }) => log.covers(finding));
    const gone = goneFindings.filter(({ finding }) => log.covers(finding));
    const start = earliest([...changed.map(({ madeAfter }) => madeAfter), ...gone.map(({ after }) => after)]);
    if (start === undefined) continue;
    const from = start < oldestEvent() ? oldestEvent() : start;
    const planOf = (item: CaseFinding | GoneFinding): Promise<OpenedPlan> =>
      plans.open('checkId' in item ? item.checkId : checkId);
    const inClear = await Promise.all(
      [...changed, ...gone].map(async (item) => (await planOf(item)).index.inClear(item.finding)),
    );
    const seenBy = latest([...changed.map(({ seenAt }) => seenAt), ...gone.map(({ noticedAt }) => noticedAt)]);
    const reading = await log.read(inClear, { from, to: lookedAt, seenBy }, signal);
    const contextOf = async (item: CaseFinding | GoneFinding): Promise<AttributionContext> => {
      const { index, redactor } = await planOf(item);
      return { reading, known, redactor, inClear: (finding) => index.inClear(finding) };
    };

    // Pushed writes name callers early. They are never evidence that a finding was undone.
    const pushed = changed.length && reading.including ? await store.push.writes(environment.name) : [];
    const withPushed = pushed.length ? reading.including?.(pushed.map(({ record }) => record)) : undefined;
    for (const member of changed) {
      const { madeAfter, seenAt } = member;
      const doubts = { mayBeLate: lookedAt < later(seenAt, logDelay), tooOld: madeAfter < from };
      const window = { from: madeAfter, to: seenAt, ...doubts };
      const found = attributeEarly(member.finding, await contextOf(member), window, withPushed);
      // A log that cannot be read now does not take back a name that it gave before.
      if (found.status !== 'not-checked' || !member.finding.caller)
        member.finding = withAttribution(member.finding, found);
      member.lookedAt = lookedAt;
    }
    for (const goneFinding of gone) {
      goneFinding.witness = findAuditEvidence(goneFinding.finding, await contextOf(goneFinding), {
        from: goneFinding.after,
        to: goneFinding.noticedAt,
      });
      goneFinding.lookedAt = lookedAt;
    }
  }

  const awaitedSince = [
    ...members.filter((member) => isCovered(member) && wantsCaller(member)).map(({ seenAt }) => seenAt),
    ...goneFindings
      .filter((goneFinding) => isCovered(goneFinding) && !goneFinding.witness?.caller)
      .map(({ noticedAt }) => noticedAt),
  ];
  return nextLook(awaitedSince, logDelay, lookedAt);
}

/** Applied code needs no audit evidence. None can be found for a finding whose last plan is no longer stored. */
async function goneFindingsToExplain(store: Store, environment: string, cases: SnapshotCase[]): Promise<GoneFinding[]> {
  const all = cases.flatMap(({ kind, departures }) =>
    departures
      .filter(({ finding }) => kind === 'live' || kind === 'orphan' || isLeaving(finding))
      .filter(({ finding, fates }) => (finding.member ? fates.includes('gone') : !finding.importOf)),
  );
  const checks = unique(all.map(({ checkId }) => checkId));
  const stored = await Promise.all(checks.map((checkId) => store.hasPlan({ environment, checkId })));
  return all.filter(({ checkId }) => stored[checks.indexOf(checkId)]);
}

/** Only a check can take back the finding of an undeclared member that automation turns out to have made. */
const isMadeByAutomation = ({ finding: { member, caller } }: CaseFinding): boolean =>
  member !== undefined && (caller?.kind === 'pipeline' || caller?.kind === 'service');

/**
 * Asks the audit log who changed each of a check's findings, and who made each case's gone findings go. It writes the
 * answers into them, and returns when to ask again if the log may still be late.
 */
export async function nameCallers(
  context: TriageContext,
  checkId: string,
  findings: CaseFinding[],
  cases: SnapshotCase[],
): Promise<Instant | null> {
  const { dependencies, store, environment } = context;
  const others = findings.filter((finding) => !isMadeByAutomation(finding));
  const gone = await goneFindingsToExplain(store, environment.name, cases);
  const lookAgainAt = await consultLogs(findings, gone, checkId, context);
  if (others.some(isMadeByAutomation)) await requestCheck(dependencies, environment.name);
  return lookAgainAt;
}
