import { later, MINUTE, SECOND, type Instant } from '../../../domain/time.js';

/** Azure's five minutes, and a little for its clock. */
const WINDOW = 5 * MINUTE + 5 * SECOND;
const MOST = { group: 2, subscription: 5 };

/** A test notification that was asked for, in one subscription. */
export interface Call {
  group: string;
  at: Instant;
}

export function recent(calls: Call[], now: Instant): Call[] {
  return calls.filter(({ at }) => later(at, WINDOW) > now);
}

/** When Azure's limits next allow a call, unless they allow one now. `calls` are oldest first. */
export function nextAllowed(calls: Call[], group: string, now: Instant): Instant | undefined {
  const counted = recent(calls, now);
  const blocking = [counted.at(-MOST.subscription), counted.filter((call) => call.group === group).at(-MOST.group)];
  return blocking
    .flatMap((call) => (call ? [later(call.at, WINDOW)] : []))
    .sort()
    .at(-1);
}
