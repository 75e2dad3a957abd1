import { DateTime } from 'luxon';
import { matchesPattern } from '../globs.js';
import { HOUR, instant, later, type Instant } from '../time.js';

export interface WorkingWeek {
  timeZone: string;
  /** 1 is Monday. */
  days: number[];
  /** The end of the working day; without one, midnight. */
  closesAt?: { hour: number; minute: number };
}

export interface Ownership {
  owner: string;
  ownerRules: { address: string; owner: string }[];
}

export const EVERY_DAY: WorkingWeek = { timeZone: 'UTC', days: [1, 2, 3, 4, 5, 6, 7] };

/** How long a case may stay open: some working days after the current one, or some milliseconds by the clock. */
export type Allowance = { workingDays: number } | { within: number };

export const TODAY: Allowance = { workingDays: 0 };

/** A case that opens minutes before closing time would be overdue before anyone could read it. */
const LEAST_WORKING_TIME = HOUR;

export function ownerOf(address: string, { owner, ownerRules }: Ownership): string {
  return ownerRules.find((rule) => matchesPattern(rule.address, address))?.owner ?? owner;
}

/** Working days are counted from the owner's current one: today, or the next one if today's is over. */
export function dueTime(openedAt: Instant, { timeZone, days, closesAt }: WorkingWeek, allowance = TODAY): Instant {
  if ('within' in allowance) return later(openedAt, allowance.within);
  const opened = DateTime.fromISO(openedAt, { zone: timeZone });
  let daysLeft = allowance.workingDays;
  for (let day = opened; ; day = day.plus({ days: 1 })) {
    const closing = closesAt ? day.startOf('day').set(closesAt) : day.endOf('day');
    const timeLeft = closing.toMillis() - opened.toMillis();
    if (!days.includes(day.weekday) || timeLeft < (closesAt ? LEAST_WORKING_TIME : 0)) continue;
    if (daysLeft === 0) return instant(closing.toMillis());
    daysLeft -= 1;
  }
}
