export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** UTC with milliseconds, as `toISOString` writes it, so that two instants compare as text. */
export type Instant = string;

export function instant(time: number | string | Date): Instant {
  return new Date(time).toISOString();
}

export function later(from: Instant, milliseconds: number): Instant {
  return instant(Date.parse(from) + milliseconds);
}

export function earliest(instants: (Instant | null | undefined)[]): Instant | undefined {
  return instants.filter((time) => typeof time === 'string').sort()[0];
}

export function latest(instants: (Instant | null | undefined)[]): Instant | undefined {
  return instants
    .filter((time) => typeof time === 'string')
    .sort()
    .at(-1);
}

export function formatDuration(milliseconds: number): string {
  const span = Math.max(0, milliseconds);
  const pair = (unit: number, name: string, smaller: number, smallerName: string): string => {
    const rest = Math.floor((span % unit) / smaller);
    return `${Math.floor(span / unit)}${name}${rest ? ` ${rest}${smallerName}` : ''}`;
  };
  if (span >= DAY) return pair(DAY, 'd', HOUR, 'h');
  if (span >= HOUR) return pair(HOUR, 'h', MINUTE, 'm');
  if (span >= MINUTE) return pair(MINUTE, 'm', SECOND, 's');
  return `${Math.floor(span / SECOND)}s`;
}

import parse from 'parse-duration';

const WELL_FORMED =
  /^(?:\d+(?:\.\d+)?\s*(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)\s*)+$/i;

/** Milliseconds. A bare number other than 0 is refused, since it could mean any unit. */
export function parseDuration(text: string): number | undefined {
  if (text.trim() === '0') return 0;
  return WELL_FORMED.test(text.trim()) ? (parse(text.toLowerCase()) ?? undefined) : undefined;
}
