import { earliest, HOUR, later, MINUTE, SECOND, type Instant } from '../time.js';
import type { Feed, PendingCheck } from './feed.js';

/** A job that writes all day must not make an environment plan all day. */
const MOST_CHECKS_AN_HOUR = 6;
/**
 * How long pushed writes must pause, by the number of recent checks. The first edit is checked at once, and somebody who
 * goes on editing does not use up the hour's checks in a minute.
 */
const PAUSES_AFTER_PUSH = [2 * SECOND, 5 * SECOND, 30 * SECOND];
const RECENT = 10 * MINUTE;
/** A worker that has not finished asking after this long has died. */
const LONGEST_ASKING = MINUTE;

export function entryFor<T>(record: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

export function queueCheck(feed: Feed, environment: string, why: string, writtenAt: Instant, now: Instant): void {
  const before = entryFor(feed.owed, environment);
  if (before && before.lastWriteAt >= writtenAt) return;
  feed.owed[environment] = { ...before, since: earliest([before?.since, now]) ?? now, lastWriteAt: writtenAt, why };
}

export function notePushed(feed: Feed, environment: string, now: Instant): void {
  const pending = entryFor(feed.owed, environment);
  if (pending) pending.pushedAt = now;
}

function countAsked(feed: Feed, environment: string, since: Instant): number {
  return entryFor(feed.asked, environment)?.filter((time) => time > since).length ?? 0;
}

/** Undefined while the environment has had the hour's checks. */
function dueAt(
  feed: Feed,
  [environment, { since, lastWriteAt, pushedAt }]: [string, PendingCheck],
  interval: number,
  now: Instant,
): Instant | undefined {
  if (countAsked(feed, environment, later(now, -HOUR)) >= MOST_CHECKS_AN_HOUR) return undefined;
  const shorter = pushedAt && PAUSES_AFTER_PUSH[countAsked(feed, environment, later(now, -RECENT))];
  const pause = Math.min(interval / 2, typeof shorter === 'number' ? shorter : Infinity);
  // A write's own time is some seconds before it arrives, so it does not show that pushed writes have paused.
  return earliest([later(pushedAt ?? lastWriteAt, pause), later(since, 3 * pause)]);
}

/** When the next check that a pushed write has queued is due. */
export function nextPushedCheckAt(feed: Feed, interval: number, now: Instant): Instant | undefined {
  const pushed = Object.entries(feed.owed).filter(([, { pushedAt }]) => pushedAt);
  return earliest(pushed.map((entry) => dueAt(feed, entry, interval, now)));
}

/**
 * Removes and returns the checks that are due. A burst of edits gets a single check, which waits until the writes have
 * paused for half an interval, but for at most two polls. After a pushed write it waits for less.
 */
export function takeDueChecks(feed: Feed, interval: number, now: Instant): [string, PendingCheck][] {
  const recent = Object.entries(feed.asked).map(
    ([environment, times]) => [environment, times.filter((time) => time > later(now, -HOUR))] as const,
  );
  feed.asked = Object.fromEntries(recent.filter(([, times]) => times.length));
  const isDue = (entry: [string, PendingCheck]): boolean => {
    const due = dueAt(feed, entry, interval, now);
    return due !== undefined && due <= now;
  };
  const pending = Object.entries(feed.owed).filter(([environment]) => feed.environments.includes(environment));
  feed.owed = Object.fromEntries(pending.filter((entry) => !isDue(entry)));
  return pending.filter(isDue);
}

/**
 * Hands the checks that are due to one worker, which calls `endAsking` for each. They stay in the feed meanwhile, so a
 * crash repeats a request and loses none.
 */
export function beginAsking(feed: Feed, interval: number, now: Instant, takenAt: Instant): [string, PendingCheck][] {
  for (const [environment, taken] of Object.entries(feed.asking))
    if (later(taken.takenAt, LONGEST_ASKING) <= takenAt) endAsking(feed, environment, taken.takenAt, 'failed');
  const due = takeDueChecks(feed, interval, now);
  for (const [environment, pending] of due) feed.asking[environment] = { ...pending, takenAt };
  return due;
}

export type AskingOutcome = 'asked' | 'not-needed' | 'failed';

export function endAsking(feed: Feed, environment: string, takenAt: Instant, outcome: AskingOutcome): void {
  if (outcome === 'asked') noteAsked(feed, environment, takenAt);
  const taken = entryFor(feed.asking, environment);
  if (taken?.takenAt !== takenAt) return;
  Reflect.deleteProperty(feed.asking, environment);
  if (outcome !== 'failed') return;
  queueCheck(feed, environment, taken.why, taken.lastWriteAt, taken.since);
  if (taken.pushedAt) notePushed(feed, environment, taken.pushedAt);
}

export function noteAsked(feed: Feed, environment: string, now: Instant): void {
  feed.asked[environment] = [...(entryFor(feed.asked, environment) ?? []), now];
}

/**
 * Queues a check of every environment, for when the log could not be read in full and any of them may have been written
 * to.
 */
export function queueCheckOfAll(feed: Feed, why: string, now: Instant): void {
  const isFresh = (environment: string): boolean => countAsked(feed, environment, later(now, -HOUR)) > 0;
  for (const environment of feed.environments.filter((environment) => !isFresh(environment)))
    queueCheck(feed, environment, why, now, now);
}
