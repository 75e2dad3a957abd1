import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Config } from '../../config/schema.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { messageOf } from '../../domain/errors.js';
import { GIVE_UP_AFTER, isUnsettled, withDone, withFailure, type ChannelRecord } from '../../domain/notify/channel.js';
import { isUnresolved, nextIncident, type IncidentStep, type KeptIncident } from '../../domain/notify/incidents.js';
import { mergeNotices, summarise, type Notice } from '../../domain/notify/notice.js';
import { withoutDigest } from '../../domain/notify/routes.js';
import { isOfSeveral } from '../../domain/notify/wording.js';
import { cutText } from '../../domain/text.js';
import { earliest, instant, later, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import type { Outbox, Pending } from '../../infra/store/outbox.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import type { Environment } from '../../ports/environment.js';
import type { Page } from '../../ports/git-host.js';
import { RateLimited, type Notifier } from '../../ports/notifier.js';
import type { Dependencies } from '../dependencies.js';
import { channelSettings, computeEdition, hashJson } from './announce.js';
import { Group } from './groups.js';
import { isOutdated } from './handoffs.js';
import { buildPage, consoleLink, withLinks } from './page.js';
import { incidentsOf } from './routing.js';

const LONGEST_PROBLEM = 500;
/** How long a message waits for the issue that it would link to. */
const LINK_PATIENCE = 15 * SECOND;
const LANE_PATIENCE = 30 * SECOND;
const CONFIG_PATIENCE = 10 * MINUTE;
const INCIDENT_POLL = 5 * MINUTE;

/** The milliseconds until there is more to do. Null if nothing is left. */
export type Wait = number | null;

/** Each post holds one of the worker's 100 activity slots, and checks need those too. */
const MOST_POSTS = { lane: 8, worker: 40 };

/** One post at a time for each destination, however many environments share it. */
export class Lanes {
  private readonly lanes = new Map<string, LimitFunction>();
  private posts = 0;

  isFull(destination: string): boolean {
    return this.posts >= MOST_POSTS.worker || (this.lanes.get(destination)?.pendingCount ?? 0) >= MOST_POSTS.lane;
  }

  run<T>(destination: string, gap: number, work: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(destination) ?? pLimit(1);
    this.lanes.set(destination, lane);
    this.posts += 1;
    return lane(() => work().finally(() => sleep(gap))).finally(() => (this.posts -= 1));
  }
}

interface Turn {
  config: Config;
  environment: Environment;
  state: EnvironmentState;
  channel: string;
  notifier: Notifier;
  record: ChannelRecord;
  notice: Notice | undefined;
  /** The notices that are sent together with `notice`. */
  others?: Notice[];
  incident?: IncidentStep;
  /** Further notices wait behind these. */
  hasMore: boolean;
}

const now = (): Instant => instant(Date.now());
const waitFor = (time: Instant | undefined): Wait => (time ? Math.max(0, Date.parse(time) - Date.now()) : null);

/** The link to the environment's page. `awaited` means that the page is about to be made, so the post should wait. */
async function findLink(
  { store, openNotifiers, parentEnv }: Dependencies,
  { environment, notifier, notice }: Turn,
): Promise<{ link?: string; awaited?: boolean }> {
  const [pageChannel] = [...(await openNotifiers(environment, parentEnv))].find(([, { pageLimit }]) => pageLimit) ?? [];
  if (!pageChannel || !notice || notice.handoff || notifier.pageLimit) return {};
  const record = await store.outbox.record(environment.name, pageChannel).catch(() => undefined);
  const link = record?.receipt.url;
  return { link, awaited: !link && record?.failure === null && later(notice.at, LINK_PATIENCE) > now() };
}

async function currentPage(dependencies: Dependencies, turn: Turn): Promise<[Page?, ChannelRecord['page']?]> {
  const { config, environment, state, notifier, hasMore } = turn;
  if (!notifier.pageLimit) return [];
  const current = await buildPage(dependencies, config, environment, state, notifier.pageLimit);
  // The page stays open until its last notice has been posted.
  const page = { ...current, isOpen: current.isOpen || hasMore };
  const digest = hashJson([page, ...channelSettings(environment)]);
  return [page, { edition: computeEdition(state, environment), digest, isOpen: page.isOpen }];
}

function messageFor({ config, channel, notice, others = [] }: Turn): Notice | undefined {
  const isDigest = channel !== withoutDigest(channel);
  return notice && withLinks(config, { ...mergeNotices(notice, ...others), isDigest });
}

/** Makes one attempt to post, and returns the channel's updated record. */
async function attempt(
  dependencies: Dependencies,
  turn: Turn,
  link: string | undefined,
  signal: AbortSignal,
): Promise<ChannelRecord> {
  const { log } = dependencies;
  const { environment, channel, notifier, record, notice, incident } = turn;
  try {
    const [page, shown = null] = await currentPage(dependencies, turn);
    if (!notice && !record.failure && shown && shown.digest === record.page?.digest)
      return { ...record, page: shown, heldUntil: null };
    const shared = dependencies.store.outbox.sharedBy(notifier.destination);
    const message = messageFor(turn);
    const content = { notice: message, page, incident, link: message && isOfSeveral(message) ? undefined : link };
    const receipt = await notifier.send({ ...content, last: record.receipt, shared }, signal);
    if ('heldUntil' in receipt) return { ...record, failure: null, heldUntil: receipt.heldUntil };
    const sentAt = notice || page || incident ? now() : record.sentAt;
    return { ...withDone(record, notice?.id), receipt, page: shown, sentAt, failure: null, heldUntil: null };
  } catch (error) {
    signal.throwIfAborted();
    const problem = cutText(messageOf(error), LONGEST_PROBLEM);
    if (problem !== record.failure?.problem) log.warn(`${environment.name}: ${channel} is not notified: ${problem}`);
    const failed = withFailure(record, problem, now(), error instanceof RateLimited ? error.retryAfter : 0);
    if (!notice || !record.failure || later(notice.at, GIVE_UP_AFTER) > now()) return failed;
    log.warn(`${environment.name}: ${channel} never accepted the notice of ${notice.at}, so the notice is given up`);
    return { ...withDone(failed, notice.id), givenUp: { count: (record.givenUp?.count ?? 0) + 1, lastAt: now() } };
  }
}

/** Drops the notices of a channel that is not configured. A recent notice is kept: this worker may not have seen the edit yet. */
async function dropAll(outbox: Outbox, name: string, queued: Pending[]): Promise<Wait> {
  for (const pending of queued) {
    const notice = await outbox.notice(name, pending).catch(skipUnreadable);
    if (notice && later(notice.at, CONFIG_PATIENCE) > now()) return MINUTE;
    await outbox.remove(name, pending);
  }
  return null;
}

/** A notice that cannot be read stays in the outbox for a person, and does not hold up later notices. */
async function firstTwoReadable(
  outbox: Outbox,
  name: string,
  queued: Pending[],
): Promise<{ pending: Pending; notice: Notice | undefined }[]> {
  const found = [];
  for (const pending of queued) {
    const readable = await outbox.notice(name, pending).then((notice) => ({ pending, notice }), skipUnreadable);
    if (readable) found.push(readable);
    if (found.length === 2) break;
  }
  return found;
}

const waitForLane = (): Wait => Math.ceil((1 + Math.random()) * LANE_PATIENCE);

function stepFor(config: Config, state: EnvironmentState, { key, level, cases: ids }: KeptIncident): IncidentStep {
  const cases = state.cases
    .filter(({ id }) => ids.includes(id))
    .map((driftCase) => ({ ...summarise(driftCase), url: consoleLink(config, state.environment, driftCase.id) }));
  return ids.length ? { action: 'open', key, level, cases } : { action: 'resolve', key };
}

/** The incidents of an environment that has left the configuration last as long as their cases. */
function outlastingIncidents({ incidents = [] }: ChannelRecord, { cases }: EnvironmentState): KeptIncident[] {
  const unresolved = new Set(cases.filter(isUnresolved).map(({ id }) => id));
  return incidents.map((incident) => ({ ...incident, cases: incident.cases.filter((id) => unresolved.has(id)) }));
}

/** Opens or resolves one incident. While any is open the workflow stays, to notice an edit of the configuration. */
async function keepIncidents(
  dependencies: Dependencies,
  lanes: Lanes,
  {
    config,
    name,
    channel,
    notifiers,
  }: { config: Config; name: string; channel: string; notifiers: Map<string, Notifier> },
  signal: AbortSignal,
): Promise<Wait> {
  const { store, log, openNotifiers, parentEnv } = dependencies;
  const [state, before] = await Promise.all([store.checkpoints.read(name), store.outbox.record(name, channel)]);
  const configured = config.environments.get(name);
  // A pager needs nothing of an environment but its name.
  const [lender] = config.environments.values();
  const environment = configured ?? (lender && { ...lender, name });
  if (!state || !environment) return null;
  // This worker may not have seen the edit that added the channel.
  if (!notifiers.has(channel) && before.sentAt && later(before.sentAt, CONFIG_PATIENCE) > now()) return MINUTE;
  const incidents = configured
    ? incidentsOf({ environment, notifiers, state, channel, record: before })
    : outlastingIncidents(before, state);
  const next = nextIncident(incidents);
  if (!next) return incidents.length ? INCIDENT_POLL : null;
  if (before.heldUntil && before.heldUntil > now()) return waitFor(before.heldUntil);

  const { kind, settings, destination } = next.via;
  const asOpened = await openNotifiers({ ...environment, notify: { groupFor: 0, [kind]: settings } }, parentEnv);
  const notifier = asOpened.get(kind);
  if (!notifier) return null;
  if (lanes.isFull(destination)) return waitForLane();
  const record = { ...before, incidents };
  await store.outbox.saveRecord(name, channel, record);
  const turn = { config, environment, state, channel, notifier, record, notice: undefined, hasMore: false };
  return lanes.run(destination, notifier.gap, async () => {
    signal.throwIfAborted();
    const after = await attempt(dependencies, { ...turn, incident: stepFor(config, state, next) }, undefined, signal);
    const isAbandoned = notifiers.get(channel)?.destination !== destination && next.cases.length === 0;
    const isGivenUp = isAbandoned && after.failure !== null && later(after.failure.since, GIVE_UP_AFTER) <= now();
    if (isGivenUp) log.warn(`${name}: ${channel} never resolved the incident ${next.key}. Resolve it by hand`);
    const failure = isGivenUp ? null : after.failure;
    const retryAt = failure?.retryAt ?? after.heldUntil;
    const told = next.cases.length ? [{ ...next, isTold: true }] : [];
    const left = retryAt ? incidents : incidents.flatMap((incident) => (incident === next ? told : [incident]));
    await store.outbox.saveRecord(name, channel, { ...after, failure, incidents: left });
    return retryAt ? waitFor(retryAt) : 0;
  });
}

/** Posts the turn's notice with the rest of its group, or only brings the page up to date while the group is not due. */
async function post(
  dependencies: Dependencies,
  lanes: Lanes,
  { turn, group, queued }: { turn: Turn; group: Group | undefined; queued: number },
  signal: AbortSignal,
): Promise<{ after: ChannelRecord; askAgainAt?: Instant } | { wait: Wait }> {
  const { environment, channel, notifier, notice } = turn;
  const { link, awaited } = await findLink(dependencies, turn);
  if (awaited) return { wait: SECOND };
  if (lanes.isFull(notifier.destination)) return { wait: waitForLane() };
  const taken = notice && (await group?.take(notice));
  const askAgainAt = taken && 'askAgainAt' in taken ? taken.askAgainAt : undefined;
  if (askAgainAt && !notifier.pageLimit) return { wait: waitFor(askAgainAt) };
  const others = taken && 'others' in taken ? taken.others : undefined;
  const hasMore = others ? queued > others.length + 1 : turn.hasMore;
  const sent = askAgainAt ? { ...turn, notice: undefined, hasMore: true } : { ...turn, others, hasMore };
  const after = await lanes.run(notifier.destination, notifier.gap, async () => {
    signal.throwIfAborted();
    const result = await attempt(dependencies, sent, link, signal);
    if (notice && others) await group?.release(result.failure || result.heldUntil ? [] : [notice, ...others], result);
    await dependencies.store.outbox.saveRecord(environment.name, channel, result);
    return result;
  });
  return { after, askAgainAt };
}

/** Gives a channel its oldest notice, or brings its page or its incidents up to date. A failure is recorded, and never thrown. */
export async function deliverNext(
  dependencies: Dependencies,
  lanes: Lanes,
  { name, channel }: { name: string; channel: string },
  signal: AbortSignal,
): Promise<Wait> {
  const { store, openNotifiers, parentEnv } = dependencies;
  const { outbox } = store;
  const config = await dependencies.config();
  const environment = config.environments.get(name);
  const notifiers = environment ? await openNotifiers(environment, parentEnv) : new Map<string, Notifier>();
  const notifier = notifiers.get(withoutDigest(channel));
  if (notifier ? notifier.incidents : (await outbox.record(name, channel)).incidents?.length)
    return keepIncidents(dependencies, lanes, { config, name, channel, notifiers }, signal);
  const queued = (await outbox.pending(name)).filter((pending) => pending.channel === channel);
  if (!environment || !notifier) return dropAll(outbox, name, queued);
  const [state, record] = await Promise.all([store.checkpoints.read(name), outbox.record(name, channel)]);
  if (!state) return null;
  // A notice is queued before its checkpoint, whose saving wakes this channel again.
  const saved = queued.filter(({ number }) => number <= state.journalLength);
  const [oldest, ...rest] = await firstTwoReadable(outbox, name, saved);
  const { pending: first, notice } = oldest ?? {};
  const turn = { config, environment, state, channel, notifier, record, notice, hasMore: rest.length > 0 };
  if (first && (!notice || record.done.includes(notice.id) || isOutdated(notice, state, environment)))
    return outbox.remove(name, first).then(() => 0);
  const group = notice && Group.of(store, turn, notice);
  const sentAt = notice && (await group?.sentAt(notice));
  if (sentAt) {
    await outbox.saveRecord(name, channel, { ...withDone(record, notice.id), sentAt, failure: null, heldUntil: null });
    return 0;
  }
  const isShown = notifier.pageLimit && (isUnsettled(state) || record.page?.isOpen === true || record.failure !== null);
  const { lookAgainAt } = record.receipt;
  if (!notice && !isShown && !(lookAgainAt && lookAgainAt <= now())) return waitFor(lookAgainAt);
  if (record.heldUntil && record.heldUntil > now()) return waitFor(record.heldUntil);

  const posted = await post(dependencies, lanes, { turn, group, queued: saved.length }, signal);
  if ('wait' in posted) return posted.wait;
  const { after, askAgainAt } = posted;
  if (first && notice && after.done.includes(notice.id)) {
    await outbox.remove(name, first);
    return rest.length || after.failure ? 0 : waitFor(after.receipt.lookAgainAt);
  }
  return waitFor(after.failure?.retryAt ?? after.heldUntil ?? earliest([askAgainAt, after.receipt.lookAgainAt]));
}
