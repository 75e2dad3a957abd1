import type { Environment } from '../../ports/environment.js';
import {
  attribute,
  findAuditEvidence,
  notChecked,
  withAttribution,
  type AttributionContext,
} from '../../domain/attribution/attribute.js';
import type { AuditLog } from '../../domain/attribution/audit-log.js';
import type { OpenedPlan } from '../../domain/plan/analyse.js';
import type { Finding } from '../../domain/report.js';

import { DAY, earliest, instant, later, type Instant } from '../../domain/time.js';
import type { GoneFinding, Member } from '../../domain/triage/ledger.js';
import { isSettled, nextLook, wantsCaller } from '../../domain/triage/looking.js';
import type { StoredPlans } from '../stored-plans.js';

/** CloudTrail and the Activity Log keep 90 days. */
export const oldestEvent = (): Instant => instant(Date.now() - 89 * DAY);

export interface LookupContext {
  environment: Environment;
  logs: AuditLog[];
  /** The check that the members are from. */
  checkId: string;
  plans: StoredPlans;
  signal: AbortSignal;
}

const noLogFor = ({ type }: Finding): string => `driftwarden reads no audit log for ${type}`;

/**
 * Reads each cloud's log once, and writes what it says into the members that lack a caller and the departures that
 * lack a witness. Returns when to read again, if the log may still be late.
 */
export async function consultLogs(
  allMembers: Member[],
  allDepartures: GoneFinding[],
  context: LookupContext,
): Promise<Instant | null> {
  const { environment, logs, checkId, plans, signal } = context;
  const { logDelay, principals: known } = environment;
  const lookedAt = instant(Date.now());
  const isCovered = ({ finding }: Member | GoneFinding): boolean => logs.some((log) => log.covers(finding));
  const members = allMembers.filter((member) => wantsCaller(member) && !isSettled(member, logDelay));
  const departures = allDepartures.filter((departure) => !departure.witness?.caller && !isSettled(departure, logDelay));

  for (const member of members.filter((member) => !isCovered(member))) {
    member.finding = withAttribution(member.finding, notChecked(noLogFor(member.finding)));
  }
  for (const departure of departures.filter((goneFinding) => !isCovered(goneFinding))) {
    departure.witness = { caller: null, byApply: false, checked: false, note: noLogFor(departure.finding) };
  }

  for (const log of logs) {
    const changed = members.filter(({ finding }) => log.covers(finding));
    const gone = departures.filter(({ finding }) => log.covers(finding));
    const start = earliest([...changed.map(({ madeAfter }) => madeAfter), ...gone.map(({ after }) => after)]);
    if (start === undefined) continue;
    const from = start < oldestEvent() ? oldestEvent() : start;
    const planOf = (item: Member | GoneFinding): Promise<OpenedPlan> =>
      plans.open('checkId' in item ? item.checkId : checkId);
    const inClear = await Promise.all(
      [...changed, ...gone].map(async (item) => (await planOf(item)).index.inClear(item.finding)),
    );
    const reading = await log.read(inClear, { from, to: lookedAt }, signal);
    const contextOf = async (item: Member | GoneFinding): Promise<AttributionContext> => {
      const { index, redactor } = await planOf(item);
      return { reading, known, redactor, inClear: (finding) => index.inClear(finding) };
    };

    for (const member of changed) {
      const { madeAfter, seenAt } = member;
      const doubts = { mayBeLate: lookedAt < later(seenAt, logDelay), tooOld: madeAfter < from };
      const found = attribute(member.finding, await contextOf(member), { from: madeAfter, to: seenAt, ...doubts });
      // A log that cannot be read now does not take back a name that it gave before.
      if (found.status !== 'not-checked' || !member.finding.caller)
        member.finding = withAttribution(member.finding, found);
      member.lookedAt = lookedAt;
    }
    for (const departure of gone) {
      departure.witness = findAuditEvidence(departure.finding, await contextOf(departure), {
        from: departure.after,
        to: departure.noticedAt,
      });
      departure.lookedAt = lookedAt;
    }
  }

  const sightings = [
    ...members.filter((member) => isCovered(member) && wantsCaller(member)).map(({ seenAt }) => seenAt),
    ...departures
      .filter((departure) => isCovered(departure) && !departure.witness?.caller)
      .map(({ noticedAt }) => noticedAt),
  ];
  return nextLook(sightings, logDelay, lookedAt);
}
