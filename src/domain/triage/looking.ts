import { earliest, later, type Instant } from '../time.js';
import { kindOf } from './grouping.js';
import type { GoneFinding, Member } from './ledger.js';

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
