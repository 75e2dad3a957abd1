import { DateTime } from 'luxon';
import { HOUR, instant, later, type Instant } from '../time.js';
import { TODAY, type WorkingWeek } from './owners.js';

/** A case that opens minutes before closing time would be overdue before anyone could read it. */
const LEAST_WORKING_TIME = HOUR;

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
