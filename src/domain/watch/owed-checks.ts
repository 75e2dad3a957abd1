import { earliest, HOUR, later, type Instant } from '../time.js';
import type { Feed, OwedCheck } from './feed.js';

/** Something that writes all day must not keep an environment planning all day. */
const MOST_CHECKS_AN_HOUR = 6;

function own<T>(record: Record<string, T>, environment: string): T | undefined {
  return Object.hasOwn(record, environment) ? record[environment] : undefined;
}

export function owe(feed: Feed, environment: string, why: string, writtenAt: Instant, now: Instant): void {
  const before = own(feed.owed, environment);
  if (before && before.lastWriteAt >= writtenAt) return;
  feed.owed[environment] = { since: earliest([before?.since, now]) ?? now, lastWriteAt: writtenAt, why };
}

/**
 * Takes out the checks that are due. A burst of edits gets one: it waits until the writes have paused for half an
 * interval, but only for two polls.
 */
export function takeDueChecks(feed: Feed, interval: number, now: Instant): [string, OwedCheck][] {
  const recent = Object.entries(feed.asked).map(
    ([environment, times]) => [environment, times.filter((time) => time > later(now, -HOUR))] as const,
  );
  feed.asked = Object.fromEntries(recent.filter(([, times]) => times.length));
  const isDue = ([environment, { since, lastWriteAt }]: [string, OwedCheck]): boolean =>
    (later(lastWriteAt, interval / 2) <= now || later(since, interval * 1.5) <= now) &&
    (own(feed.asked, environment)?.length ?? 0) < MOST_CHECKS_AN_HOUR;
  const owed = Object.entries(feed.owed).filter(([environment]) => feed.environments.includes(environment));
  feed.owed = Object.fromEntries(owed.filter((entry) => !isDue(entry)));
  return owed.filter(isDue);
}

export function noteAsked(feed: Feed, environment: string, now: Instant): void {
  feed.asked[environment] = [...(own(feed.asked, environment) ?? []), now];
}

/** For a log that could not be read whole. Any of its environments may have been written to. */
export function oweEveryone(feed: Feed, why: string, now: Instant): void {
  const isFresh = (environment: string): boolean =>
    own(feed.asked, environment)?.some((time) => time > later(now, -HOUR)) ?? false;
  for (const environment of feed.environments.filter((environment) => !isFresh(environment)))
    owe(feed, environment, why, now, now);
}
