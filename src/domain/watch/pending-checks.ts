import { earliest, HOUR, later, type Instant } from '../time.js';
import type { Feed, PendingCheck } from './feed.js';

/** A job that writes all day must not make an environment plan all day. */
const MOST_CHECKS_AN_HOUR = 6;

function entryFor<T>(record: Record<string, T>, environment: string): T | undefined {
  return Object.hasOwn(record, environment) ? record[environment] : undefined;
}

export function queueCheck(feed: Feed, environment: string, why: string, writtenAt: Instant, now: Instant): void {
  const before = entryFor(feed.owed, environment);
  if (before && before.lastWriteAt >= writtenAt) return;
  feed.owed[environment] = { since: earliest([before?.since, now]) ?? now, lastWriteAt: writtenAt, why };
}

/**
 * Removes and returns the checks that are due. A burst of edits gets a single check, which waits until the writes have
 * paused for half an interval, but for at most two polls.
 */
export function takeDueChecks(feed: Feed, interval: number, now: Instant): [string, PendingCheck][] {
  const recent = Object.entries(feed.asked).map(
    ([environment, times]) => [environment, times.filter((time) => time > later(now, -HOUR))] as const,
  );
  feed.asked = Object.fromEntries(recent.filter(([, times]) => times.length));
  const isDue = ([environment, { since, lastWriteAt }]: [string, PendingCheck]): boolean =>
    (later(lastWriteAt, interval / 2) <= now || later(since, interval * 1.5) <= now) &&
    (entryFor(feed.asked, environment)?.length ?? 0) < MOST_CHECKS_AN_HOUR;
  const pending = Object.entries(feed.owed).filter(([environment]) => feed.environments.includes(environment));
  feed.owed = Object.fromEntries(pending.filter((entry) => !isDue(entry)));
  return pending.filter(isDue);
}

export function noteAsked(feed: Feed, environment: string, now: Instant): void {
  feed.asked[environment] = [...(entryFor(feed.asked, environment) ?? []), now];
}

/**
 * Queues a check of every environment, for when the log could not be read in full and any of them may have been written
 * to.
 */
export function queueCheckOfAll(feed: Feed, why: string, now: Instant): void {
  const isFresh = (environment: string): boolean =>
    entryFor(feed.asked, environment)?.some((time) => time > later(now, -HOUR)) ?? false;
  for (const environment of feed.environments.filter((environment) => !isFresh(environment)))
    queueCheck(feed, environment, why, now, now);
}
