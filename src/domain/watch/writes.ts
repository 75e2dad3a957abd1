import { CLOCK_MARGIN, describeCaller } from '../attribution/attribute.js';
import { kindOfActor, type KnownPrincipals, type LogWindow } from '../attribution/audit-log.js';
import { endOf } from '../attribution/explain.js';
import type { Fleet } from '../estate/resource-index.js';
import { byText, unique } from '../lists.js';
import { DAY, later, type Instant } from '../time.js';
import type { Feed, WatchedWrite } from './feed.js';
import { queueCheck } from './pending-checks.js';
import { isInScope, type Scope } from './scope.js';

const MOST_CREATIONS = 500;
const MOST_UNINDEXED = 10_000;
/** After a longer outage, every environment is checked instead. */
const LONGEST_CATCH_UP = 7 * DAY;

export interface WatchedEnvironment {
  name: string;
  principals: KnownPrincipals;
  scope: Scope;
  logDelay: number;
}

/**
 * The window for the next poll. Events carry the time of the call but are delivered later, so each poll rereads the
 * last `logDelay`.
 */
export function nextPollWindow(
  { readUntil }: Feed,
  watchers: WatchedEnvironment[],
  now: Instant,
): LogWindow & { isCut: boolean } {
  const overlap = Math.max(CLOCK_MARGIN, ...watchers.map(({ logDelay }) => logDelay));
  const wanted = later(readUntil && readUntil < now ? readUntil : now, -overlap);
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
  // The checks that this write starts will index the resource.
  for (const target of targets) Reflect.deleteProperty(feed.unindexed, target);
  return made.flatMap((entry) => (entry?.near.length ? entry.near : feed.environments));
}

function queueChecksOfOwners(
  feed: Feed,
  write: WatchedWrite,
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  now: Instant,
): void {
  const { actor, name: call, time } = write.event;
  const outsideFor = watchers.filter(({ principals }) => !actor || kindOfActor(actor, principals) !== 'pipeline');
  const indexed = fleet.environmentsConcernedBy(write.targets);
  const isPipeline = outsideFor.length < watchers.length;
  if (isPipeline && indexed.length === 0) noteUnindexed(feed, write, fleet);
  const owners = indexed.length || isPipeline ? indexed : probableOwners(feed, write);
  for (const { name } of outsideFor.filter((watcher) => owners.includes(watcher.name)))
    queueCheck(feed, name, `${actor?.name ?? 'somebody'} called ${call} at ${time}`, endOf(write.event), now);
}

function noteCreations(
  feed: Feed,
  write: WatchedWrite,
  watchers: WatchedEnvironment[],
  fleet: Fleet,
  now: Instant,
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
    const replaces = earlier?.ended ? earlier.ended.at < event.time : cameFirst;
    if ((earlier && !replaces) || fleet.managersOf(resource.key).length) continue;
    if (feed.creations.filter(({ ended }) => !ended).length >= MOST_CREATIONS) {
      feed.problem = `more than ${MOST_CREATIONS} resources are unmanaged, and further resources are not tracked; narrow the scope`;
      continue;
    }
    const proof = { confidence: 'high', basis: 'the call created this resource', evidence } as const;
    const creator = describeCaller({ ...event, actor }, watcher.principals, { ...proof, explains: [] });
    // A resource that is created again stays in its case, if that case is still open.
    const announced = earlier?.announced ?? false;
    const creation = { ...resource, environment: watcher.name, feed: feed.key, creator, announced };
    feed.creations = [...feed.creations.filter((creation) => creation !== earlier), creation];
    if (announced) queueCheck(feed, watcher.name, `an unmanaged ${resource.type} was created again`, now, now);
  }
}

function noteDeletions(feed: Feed, write: WatchedWrite, now: Instant): void {
  const { deletes, event } = write;
  for (const creation of deletes.length ? feed.creations : []) {
    const { key, inside, creator, ended, announced, environment, type } = creation;
    if (ended || event.time < creator.time || ![key, ...inside].some((deleted) => deletes.includes(deleted))) continue;
    creation.ended = { as: 'gone', at: event.time };
    if (announced) queueCheck(feed, environment, `an unmanaged ${type} was deleted`, now, now);
  }
}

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
    noteCreations(feed, write, watchers, fleet, now);
    noteDeletions(feed, write, now);
    feed.seen[write.event.id] = endOf(write.event);
  }
  feed.seen = Object.fromEntries(Object.entries(feed.seen).filter(([, time]) => time >= window.from));
  const isPending = ([target, { madeAt }]: [string, { madeAt: Instant }]): boolean =>
    later(madeAt, LONGEST_CATCH_UP) > now && fleet.environmentsConcernedBy([target]).length === 0;
  feed.unindexed = Object.fromEntries(Object.entries(feed.unindexed).filter(isPending));
  feed.readUntil = now;
}
