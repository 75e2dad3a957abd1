import type { Case, CaseEnding, CaseKind, Path } from '../cases/case.js';
import type { Decider } from '../cases/deciders.js';
import { titleOf } from '../cases/title.js';
import { DAY, instant, type Instant } from '../time.js';

export interface CaseRecord {
  environment: string;
  id: string;
  kind: CaseKind;
  title: string;
  owner: string;
  path: Path | null;
  approver: string | null;
  /** The approver's identity at the sign-in provider. */
  signedIn?: Decider['signedIn'];
  openedAt: Instant;
  endedAt: Instant | null;
  outcome: CaseEnding | null;
}

export function toCaseRecord(environment: string, driftCase: Case): CaseRecord {
  const { id, kind, owner, openedAt, approval, ending } = driftCase;
  return {
    environment,
    id,
    kind,
    title: titleOf(driftCase),
    owner,
    openedAt,
    path: approval?.path ?? null,
    approver: approval?.actor ?? null,
    signedIn: approval?.signedIn,
    endedAt: ending?.at ?? null,
    outcome: ending?.as ?? null,
  };
}

export function timeOpen({ openedAt, endedAt }: CaseRecord, now: number): number {
  return (endedAt ? Date.parse(endedAt) : now) - Date.parse(openedAt);
}

export function median(values: number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  const low = sorted[Math.ceil(sorted.length / 2) - 1];
  const high = sorted[Math.floor(sorted.length / 2)];
  return low === undefined || high === undefined ? null : (low + high) / 2;
}

/** A case that vanished or was overtaken has ended, but nobody reconciled it. */
const isReconciled = ({ outcome }: CaseRecord): boolean =>
  outcome === 'resolved' || outcome === 'verified' || outcome === 'accepted';

export interface TrendDay {
  /** In UTC. */
  day: string;
  /** How many cases were open at some time on that day. */
  open: number;
  reconciled: number;
  /** The median for the cases that were reconciled on that day, in milliseconds. */
  timeToReconcile: number | null;
}

export interface Trend {
  days: TrendDay[];
  reconciled: number;
  timeToReconcile: number | null;
}

export const periodStart = (days: number, now: number): number => (Math.floor(now / DAY) - days + 1) * DAY;

/** The trend over the last `days` days, today included. A failing check is not drift, so its case is left out. */
export function computeTrend(cases: CaseRecord[], days: number, now: number): Trend {
  const first = periodStart(days, now);
  const dayIndex = (time: number): number => Math.floor((time - first) / DAY);
  const slots = Array.from({ length: days }, () => ({ open: 0, times: [] as number[] }));
  for (const record of cases.filter(({ kind }) => kind !== 'failing')) {
    const last = dayIndex(record.endedAt ? Date.parse(record.endedAt) : now);
    if (last < 0) continue;
    for (const slot of slots.slice(Math.max(0, dayIndex(Date.parse(record.openedAt))), last + 1)) slot.open += 1;
    if (isReconciled(record)) slots[last]?.times.push(timeOpen(record, now));
  }
  const all = slots.flatMap(({ times }) => times);
  return {
    days: slots.map(({ open, times }, index) => ({
      day: instant(first + index * DAY).slice(0, 10),
      open,
      reconciled: times.length,
      timeToReconcile: median(times),
    })),
    reconciled: all.length,
    timeToReconcile: median(all),
  };
}
