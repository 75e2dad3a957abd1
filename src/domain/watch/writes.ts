import { CLOCK_MARGIN, describeCaller } from '../attribution/attribute.js';
import { kindOfActor, type KnownPrincipals, type LogWindow } from '../attribution/audit-log.js';
import { endOf } from '../attribution/explain.js';
import { ONLY_PUSHED } from '../attribution/pushed.js';
import type { Fleet } from '../estate/resource-index.js';
import { byText, unique } from '../lists.js';
import { DAY, later, type Instant } from '../time.js';
import type { Creation, Feed, WatchedWrite } from './feed.js';
import { entryFor, notePushed, queueCheck } from './pending-checks.js';
import { hasPlaces, isInScope, type Scope } from './scope.js';

const MOST_CREATIONS = 500;
const MOST_UNINDEXED = 10_000;
/** After a longer outage, every environment is checked instead. */
const LONGEST_CATCH_UP = 7 * DAY;

/** Pushed writes are remembered for this long at most, if the log cannot be read. */
const LONGEST_UNPOLLED = DAY;

const PROOFS = {
  log: { confidence: 'high', basis: 'the call created this resource' },
  push: { confidence: 'medium', basis: `the call created this resource, ${ONLY_PUSHED}` },
} as const;

const isUnconfirmed = ({ creator }: Creation): boolean => creator.confidence === PROOFS.push.confidence;

export interface WatchedEnvironment {
  name: string;
  principals: KnownPrincipals;
  scope: Scope;
  logDelay: number;
}

const overlapOf = (watchers: WatchedEnvironment[]): number =>
  Math.max(CLOCK_MARGIN, ...watchers.map(({ logDelay }) => logDelay));

/**
 * The window for the next poll. Events carry the time of the call but are delivered later, so each poll rereads the
 * last `logDelay`.
 */
export function nextPollWindow(
  { readUntil }: Feed,
  watchers: WatchedEnvironment[],
  now: Instant,
): LogWindow & { isCut: boolean } {
  const wanted = later(readUntil && readUntil < now ? readUntil : now, -overlapOf(watchers));
  const oldest = later(now, -LONGEST_CATCH_UP);
  return { from: wanted < oldest ? oldest : wanted, to: now, isCut: wanted < oldest };
}

/**
 * Remembers a resource that the pipeline created. An index is only as new as its environment's last check, which may
 * predate that apply.
 */
function noteUnindexed(feed: Feed, { creates, targets, event }: WatchedWrite, fleet: Fleet): void {
  if (creates.length === 0 || Object.keys(feed.unindexed).length >= MOST_UNINDEXED) return;
  const holders = creates.flatMap(({ inside }) => inside.flatMap((key) => fleet.managersOf(key)));
  const near = unique(holders.map(({ environment }) => environment));
  for (const target of targets) feed.unindexed[target] = { madeAt: event.time, near };
}

function probableOwners(feed: Feed, { targets }: WatchedWrite): string[] {
  const made = targets.flatMap((target) => (Object.hasOwn(feed.unindexed, target) ? [feed.unindexed[target]] : []));
  return made.flatMap((entry) => (entry?.near.length ? entry.near : feed.environments));
}

/** Returns the environments whose checks it has queued. */
function queueChecksOfOwners(
  feed: Feed,
  write: WatchedWrite,
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  now: Instant,
): string[] {
  const { actor, name: call, time } = write.event;
  const outsideFor = watchers.filter(({ principals }) => !actor || kindOfActor(actor, principals) !== 'pipeline');
  const indexed = fleet.environmentsConcernedBy(write.targets);
  const isPipeline = outsideFor.length < watchers.length;
  if (isPipeline && indexed.length === 0) noteUnindexed(feed, write, fleet);
  const owners = indexed.length || isPipeline ? indexed : probableOwners(feed, write);
  // The checks that this write starts will index the resource.
  if (owners !== indexed) for (const target of write.targets) Reflect.deleteProperty(feed.unindexed, target);
  const queued = outsideFor.map(({ name }) => name).filter((name) => owners.includes(name));
  for (const name of queued)
    queueCheck(feed, name, `${actor?.name ?? 'somebody'} called ${call} at ${time}`, endOf(write.event), now);
  return queued;
}

function noteCreations(
  feed: Feed,
  write: WatchedWrite,
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  now: Instant,
  source: keyof typeof PROOFS,
): void {
  const { event, evidence } = write;
  const { actor } = event;
  for (const resource of write.creates) {
    // If scopes overlap, the first environment gets the case.
    const watcher = watchers.find(({ scope }) => isInScope(resource, scope));
    if (!watcher || !actor || ['pipeline', 'service'].includes(kindOfActor(actor, watcher.principals))) continue;
    const earlier = feed.creations.find(({ key }) => key === resource.key);
    // A late event may show that somebody else's write came first.
    const cameFirst = earlier && !Object.hasOwn(feed.seen, event.id) && event.time < earlier.creator.time;
    // The log has the last word on what was pushed, and a pushed write has none on what the log has shown.
    const isSurer = earlier && source === 'log' && isUnconfirmed(earlier);
    const isWeaker = earlier && source === 'push' && !isUnconfirmed(earlier);
    const replaces = isSurer === true || (earlier?.ended ? earlier.ended.at < event.time : cameFirst && !isWeaker);
    if ((earlier && !replaces) || fleet.managersOf(resource.key).length) continue;
    if (feed.creations.filter((creation) => !creation.ended && creation !== earlier).length >= MOST_CREATIONS) {
      feed.problem = `more than ${MOST_CREATIONS} resources are unmanaged, and further resources are not tracked; narrow the scope`;
      continue;
    }
    const creator = describeCaller({ ...event, actor }, watcher.principals, {
      ...PROOFS[source],
      evidence,
      explains: [],
    });
    // A resource that is created again stays in its case, if that case is still open.
    const announced = earlier?.announced ?? false;
    const creation = { ...resource, environment: watcher.name, feed: feed.key, creator, announced };
    feed.creations = [...feed.creations.filter((creation) => creation !== earlier), creation];
    const onlyConfirms = isSurer && !earlier.ended && earlier.creator.principal === creator.principal;
    if (announced && !onlyConfirms)
      queueCheck(feed, watcher.name, `an unmanaged ${resource.type} was created again`, now, now);
  }
}

function noteDeletions(feed: Feed, deletes: string[], time: Instant, now: Instant, source: keyof typeof PROOFS): void {
  for (const creation of deletes.length ? feed.creations : []) {
    const { key, inside, creator, ended, announced, environment, type } = creation;
    if (ended || time < creator.time || ![key, ...inside].some((deleted) => deletes.includes(deleted))) continue;
    if (source === 'push' && !isUnconfirmed(creation)) {
      // A message must not end a case by itself, so the next poll asks the cloud.
      delete creation.probedAt;
      continue;
    }
    creation.ended = { as: 'gone', at: time };
    if (announced) queueCheck(feed, environment, `an unmanaged ${type} was deleted`, now, now);
  }
}

const keptSince = (times: Record<string, Instant>, since: Instant): Record<string, Instant> =>
  Object.fromEntries(Object.entries(times).filter(([, time]) => time >= since));

/**
 * Updates the feed with one poll's writes. Writes within the same second must be given newest first. Applying a write
 * twice changes nothing.
 */
export function applyWrites(
  feed: Feed,
  writes: WatchedWrite[],
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  window: LogWindow,
): void {
  const now = window.to;
  for (const write of [...writes].reverse().sort(byText(({ event }) => event.time))) {
    if (!Object.hasOwn(feed.seen, write.event.id)) queueChecksOfOwners(feed, write, watchers, fleet, now);
    // These run for writes that were seen before too, because a resource's creates and deletes can be delivered in any
    // order.
    noteCreations(feed, write, watchers, fleet, now, 'log');
    noteDeletions(feed, write.deletes, write.event.time, now, 'log');
    feed.seen[write.event.id] = endOf(write.event);
  }
  feed.seen = keptSince(feed.seen, window.from);
  feed.deleted = keptSince(feed.deleted, window.from);
  const isPending = ([target, { madeAt }]: [string, { madeAt: Instant }]): boolean =>
    later(madeAt, LONGEST_CATCH_UP) > now && fleet.environmentsConcernedBy([target]).length === 0;
  feed.unindexed = Object.fromEntries(Object.entries(feed.unindexed).filter(isPending));
  feed.readUntil = now;
}

/** Ends the pushed creations that the log lacks, although it was read in full and can no longer be late with them. */
export function dismissUnconfirmed(feed: Feed, watchers: WatchedEnvironment[], { from, to: now }: LogWindow): void {
  for (const creation of feed.creations.filter((creation) => !creation.ended && isUnconfirmed(creation))) {
    const { creator, announced, environment, type } = creation;
    if (creator.time < from || later(creator.time, overlapOf(watchers)) > now) continue;
    creation.ended = { as: 'dismissed', at: now };
    if (announced) queueCheck(feed, environment, `the log does not show that a pushed ${type} was created`, now, now);
  }
}

/** The environments that have, or probably have, a resource that the write names. */
export function ownersOf(feed: Feed, write: WatchedWrite, fleet: Fleet): string[] {
  const indexed = fleet.environmentsConcernedBy(write.targets);
  return indexed.length ? indexed : unique(probableOwners(feed, write));
}

/** Whether a write that has no owner may still change the feed. Most of a busy account's writes do not. */
export function isWorthNoting({ creates, deletes, event }: WatchedWrite, watchers: WatchedEnvironment[]): boolean {
  return watchers.some(
    ({ principals, scope }) =>
      (deletes.length > 0 && hasPlaces(scope)) ||
      creates.some(
        (resource) =>
          isInScope(resource, scope) || (event.actor && kindOfActor(event.actor, principals) === 'pipeline'),
      ),
  );
}

/**
 * Updates the feed with pushed writes, which come in any order and may be repeated. The cursor stays where it is, since
 * some writes are never pushed.
 */
export function applyPushed(
  feed: Feed,
  writes: WatchedWrite[],
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  now: Instant,
): void {
  for (const write of writes.toSorted(byText(({ event }) => event.time))) {
    const { event, creates, deletes } = write;
    if (Object.hasOwn(feed.seen, event.id)) continue;
    for (const name of queueChecksOfOwners(feed, write, watchers, fleet, now)) notePushed(feed, name, now);
    // No poll will read an older creation again, to confirm it or to find its deletion.
    if (later(event.time, overlapOf(watchers)) > now) noteCreations(feed, write, watchers, fleet, now, 'push');
    for (const key of deletes) if ((entryFor(feed.deleted, key) ?? '') < event.time) feed.deleted[key] = event.time;
    for (const key of [...deletes, ...creates.flatMap((resource) => [resource.key, ...resource.inside])]) {
      const deletedAt = entryFor(feed.deleted, key);
      if (deletedAt) noteDeletions(feed, [key], deletedAt, now, 'push');
    }
    feed.seen[event.id] = endOf(event);
  }
  feed.seen = keptSince(feed.seen, later(now, -Math.max(LONGEST_UNPOLLED, 2 * overlapOf(watchers))));
  feed.deleted = keptSince(feed.deleted, later(now, -overlapOf(watchers)));
}
