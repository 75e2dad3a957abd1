import { CLOCK_MARGIN } from '../../../../domain/attribution/attribute.js';
import type {
  AuditEvent,
  AuditLog,
  LogReading,
  LogWindow,
  ReadingWindow,
} from '../../../../domain/attribution/audit-log.js';
import { joinNearest, joinWindows, type Uncovered } from '../../../../domain/attribution/coverage.js';
import { messageOf, UserError } from '../../../../domain/errors.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import { field, type Json } from '../../../../domain/json.js';
import { byText, groupBy, unique } from '../../../../domain/lists.js';
import { DAY, formatDuration, instant, later } from '../../../../domain/time.js';
import type { IndexedLog, LogIndex, LogQuery } from '../../../../ports/log-index.js';
import type { AwsClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { feedOf } from '../inventory/names.js';
import type { TrailSettings } from '../settings.js';
import { parseEvent, type CloudTrailEvent } from './cloudtrail-event.js';
import type { CloudTrailLog, RegionReading } from './cloudtrail-log.js';
import { eventNamesFor } from './event-names.js';
import { cloudTrailReading, mentionsIn, type Limits } from './reading.js';
import { ResourceMatch } from './resource-match.js';
import type { TrailBucket } from './trail-bucket.js';
import { HAS_REGIONAL_WRITES, HAS_WRITES } from './trail-file.js';
import { toWatchedWrite } from './watched-write.js';

/** A quiet region has many silences. The nearest are looked up together. */
const MOST_SPANS_LOOKED_UP = 4;
const MOST_LEADS_KEPT = 2000;

/** Time that the trail does not cover, as `LookupEvents` gave it. */
type Span = Uncovered & RegionReading;

/** What is known of one account and region. */
interface Place {
  indexed: CloudTrailEvent[];
  /** The writes of which CloudTrail left out the request, so that they name no resource. */
  unnamed: CloudTrailEvent[];
  spans: Span[];
  /** The last minutes, which the trail may not have delivered. */
  pending?: Span;
}

/** CloudTrail leaves out a request of more than 100 KB. */
const isOmitted = ({ record, request }: CloudTrailEvent): boolean =>
  [record.omitted, field(request, 'omitted')].some((omitted) => omitted === true || omitted === 'true');

/**
 * Selects the writes that mention a resource. A workload may mention one all day, as when it creates log streams. Such
 * calls explain nothing and only serve as leads, so a few are enough.
 */
function selectionFor(matches: ResourceMatch[]): Pick<LogQuery<CloudTrailEvent>, 'mentioning' | 'select'> {
  const names = new Set(matches.flatMap((match) => match.names.map((name) => name.toLowerCase())));
  const needs = matches.map((match) => ({ service: match.service, calls: eventNamesFor(match) }));
  const isNeeded = ({ service, operation }: CloudTrailEvent): boolean =>
    needs.some((need) => need.service === service && (need.calls?.some((call) => call.startsWith(operation)) ?? true));
  let leads = 0;
  return {
    mentioning: [...names, 'omitted'],
    select(record) {
      const event = parseEvent(record);
      if (!event || !(isOmitted(event) || mentionsIn(event).some((name) => names.has(name.toLowerCase()))))
        return undefined;
      return isNeeded(event) || ++leads <= MOST_LEADS_KEPT ? { ...event, unordered: true } : undefined;
    },
  };
}

/** The watch remembers each event that it is given, so it is not given those that it would do nothing about. */
function selectWatched(record: Json): CloudTrailEvent | undefined {
  const event = parseEvent(record);
  const write = event && toWatchedWrite(event);
  return write && write.targets.length + write.deletes.length > 0 ? event : undefined;
}

/** A write that was not read may have undone any earlier one, so no earlier one counts. */
function limitsIn({ unnamed, spans, pending }: Place, match: ResourceMatch): Limits {
  const unread = spans.flatMap(({ from, to, why, gapOf }) => {
    const gap = gapOf(match);
    return gap ? [{ from, to, why: `${why}, and ${gap}` }] : [];
  });
  const hidden = unnamed
    .filter((event) => match.isNear(event) && (eventNamesFor(match)?.includes(event.name) ?? true))
    .map(({ name, time }) => ({ from: time, to: time, why: `CloudTrail left out the request of ${name} at ${time}` }));
  const newest = [...unread, ...hidden].sort(byText(({ to }) => to)).at(-1);
  const lateGap = pending?.gapOf(match);
  return {
    gap: newest?.why,
    pending: pending && lateGap ? { from: pending.from, why: `${pending.why}, and ${lateGap}` } : undefined,
    counts: (event) => !newest || (event.unordered ? event.time > newest.to : event.time >= newest.from),
  };
}

/** CloudTrail as a trail's files have it. `LookupEvents` is asked only about the time that they do not cover. */
export class TrailLog implements AuditLog {
  private readonly reader: AwsClients;

  /** `delay` is the environment's `logDelay`. */
  constructor(
    private readonly clients: AwsClients,
    private readonly lookups: CloudTrailLog,
    private readonly index: LogIndex,
    private readonly settings: TrailSettings & { delay: number },
  ) {
    this.reader = clients.ofTrail();
  }

  covers(finding: ComparedFinding): boolean {
    return this.lookups.covers(finding);
  }

  async read(findings: ComparedFinding[], window: ReadingWindow, signal?: AbortSignal): Promise<LogReading> {
    const matches = findings.map((finding) => new ResourceMatch(finding)).filter(({ service }) => service);
    const widened = { ...window, from: later(window.from, -CLOCK_MARGIN) };
    let own: string;
    try {
      ({ account: own } = await this.clients.caller(signal, matches[0]?.regions(this.clients.regions)[0]));
    } catch (error) {
      signal?.throwIfAborted();
      return cloudTrailReading([], () => describeLogFailure(error));
    }
    const feedsOf = (match: ResourceMatch): string[] =>
      match.regions(this.clients.regions).map((region) => feedOf(match.account ?? own, region));
    const wanted = matches.flatMap((match) => feedsOf(match).map((feed) => ({ match, feed })));
    const places = new Map<string, Place>();
    for (const [feed, here] of groupBy(wanted, ({ feed }) => feed)) {
      const matchesHere = here.map(({ match }) => match);
      places.set(feed, await this.readPlace(feed, own, matchesHere, widened, signal));
    }

    const all = [...places.values()];
    const lookedUp = all.flatMap(({ spans, pending }) => [...spans, pending].flatMap((span) => span?.events ?? []));
    // Only LookupEvents keeps the order within a second, and lists the resources of most events.
    const ids = new Set(lookedUp.map(({ id }) => id));
    const indexed = all.flatMap((place) => place.indexed).filter(({ id }) => !ids.has(id));
    return cloudTrailReading(
      [...lookedUp, ...indexed],
      (match) => (feedsOf(match).length ? undefined : 'its region is not known; set aws.regions'),
      (match) => {
        const limits = feedsOf(match)
          .flatMap((feed) => places.get(feed) ?? [])
          .map((place) => limitsIn(place, match));
        const account = match.account ?? own;
        return {
          gap: limits.find(({ gap }) => gap)?.gap,
          pending: limits.flatMap(({ pending }) => pending ?? []).sort(byText(({ from }) => from))[0],
          counts: (event) => (event.account ?? account) === account && limits.every(({ counts }) => counts(event)),
        };
      },
    );
  }

  /** The newest writes are not in the trail yet, and in a busy account only the newest can be looked up. */
  async recentWrites(window: LogWindow, signal?: AbortSignal): Promise<AuditEvent[]> {
    const { account } = await this.clients.caller(signal);
    const writes = await this.lookups.recentWrites(window, signal).catch((): AuditEvent[] => []);
    for (const region of this.clients.regions)
      writes.push(...(await this.query({ feed: feedOf(account, region), window, select: parseEvent }, signal)).found);
    return [...new Map(writes.map((event) => [event.id, event])).values()];
  }

  /**
   * For the watch: a region's successful writes, newest first. The last `delay` is left to the trail, because the next
   * poll reads it again.
   */
  async sweep(
    region: string,
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<{ events: CloudTrailEvent[]; complete: boolean }> {
    const { account } = await this.clients.caller(signal, region);
    const feed = feedOf(account, region);
    const { found, uncovered, pendingFrom, marks } = await this.query(
      { feed, window, withLate: true, select: selectWatched },
      signal,
    );
    const isOverdue = pendingFrom !== undefined && pendingFrom < later(window.to, -this.settings.delay);
    const missing = [...uncovered, ...(isOverdue ? [{ from: pendingFrom, to: window.to }] : [])];
    const spans = marks.has(HAS_REGIONAL_WRITES) ? joinNearest(joinWindows(missing), MOST_SPANS_LOOKED_UP) : [window];
    const events = new Map(found.map((event) => [event.id, event]));
    let complete = true;
    for (const span of spans) {
      const sweep = await this.lookups.sweep(region, span, signal).catch((error: unknown) => {
        throw new UserError([uncovered[0]?.why, describeLogFailure(error)].filter(Boolean).join(', and '));
      });
      complete &&= sweep.complete;
      for (const event of sweep.events) events.set(event.id, event);
    }
    const byTime = byText<CloudTrailEvent>(({ time }) => time);
    return { events: [...events.values()].sort((a, b) => byTime(b, a)), complete };
  }

  private async query(
    query: Omit<LogQuery<CloudTrailEvent>, 'delay'>,
    signal?: AbortSignal,
  ): Promise<IndexedLog<CloudTrailEvent>> {
    return withBucket(this.reader, this.settings, (bucket) =>
      this.index.read(bucket, { ...query, delay: this.settings.delay }, signal),
    );
  }

  private async readPlace(
    feed: string,
    ownAccount: string,
    matches: ResourceMatch[],
    window: ReadingWindow,
    signal?: AbortSignal,
  ): Promise<Place> {
    const [, account = '', region = ''] = feed.split('.');
    const { found, uncovered, pendingFrom, marks } = await this.query(
      { feed, window, ...selectionFor(matches) },
      signal,
    );

    const lookUp = async (span: Uncovered, own: ResourceMatch[]): Promise<Span> => {
      const { events, gapOf } =
        account === ownAccount
          ? await this.lookups.readRegion(region, own, span, signal)
          : { events: [], gapOf: () => `the worker can look up only the events of ${ownAccount}; set aws.roleArn` };
      const services = new Set(own.map(({ service }) => service));
      return { ...span, events, gapOf: (match) => (services.has(match.service) ? gapOf(match) : undefined) };
    };
    // A trail can be set to leave out writes, a region's own services, the global ones, or KMS.
    const isRecorded = ({ service }: ResourceMatch): boolean => marks.has(HAS_WRITES) && marks.has(service);
    const recorded = matches.filter(isRecorded);
    const others = matches.filter((match) => !isRecorded(match));
    const spans: Span[] = [];
    if (others.length) {
      const lacking = marks.has(HAS_WRITES)
        ? `events of ${unique(others.map(({ service }) => service)).join(', ')}`
        : 'writes';
      const why =
        (marks.size === 0 && uncovered.at(-1)?.why) || `the trail has no ${lacking} in ${region} in that time`;
      spans.push(await lookUp({ from: window.from, to: window.to, why }, others));
    }
    if (recorded.length === 0) return { indexed: [], unnamed: [], spans };
    for (const span of joinNearest(uncovered, MOST_SPANS_LOOKED_UP)) spans.push(await lookUp(span, recorded));
    const place = { indexed: found, unnamed: found.filter(isOmitted), spans };
    if (!pendingFrom || pendingFrom >= (window.seenBy ?? window.to)) return place;
    const why = `the trail may not have delivered the events since ${pendingFrom}`;
    return { ...place, pending: await lookUp({ from: pendingFrom, to: window.to, why }, recorded) };
  }
}

/** S3's SDK is loaded only by a worker that has a trail. */
async function withBucket<T>(
  reader: AwsClients,
  settings: TrailSettings,
  work: (bucket: TrailBucket) => Promise<T>,
): Promise<T> {
  const bucket = new (await import('./trail-bucket.js')).TrailBucket(reader, settings);
  try {
    return await work(bucket);
  } finally {
    bucket.close();
  }
}

/** For `doctor`: reads the newest file of each region, and says how old it is. */
export function describeTrail(clients: AwsClients, settings: TrailSettings): Promise<string> {
  return withBucket(clients.ofTrail(), settings, async (bucket) => {
    const regions = unique([...clients.regions, clients.globalRegion]);
    const now = Date.now();
    const ages = new Map<string, string>();
    let account: string;
    try {
      ({ account } = await clients.caller());
      for (const region of regions) {
        const days = [now - DAY, now].map((time) => bucket.list(feedOf(account, region), instant(time).slice(0, 10)));
        const files = (await Promise.all(days)).flat();
        const newest = files.sort(byText(({ running }) => running.to)).at(-1);
        if (!newest) continue;
        const { damage } = await bucket.read(newest, 0);
        if (damage) throw new UserError(`${newest.name} is damaged: ${damage}`);
        const age = now - Date.parse(newest.running.to);
        const note = age > bucket.longestSilence ? ', so the trail has stopped or the region is quiet' : '';
        ages.set(region, `${formatDuration(age)} old in ${region}${note}`);
      }
    } catch (error) {
      const why = error instanceof UserError ? messageOf(error) : describeLogFailure(error);
      throw new UserError(`The trail cannot be read: ${why}.`);
    }
    if (ages.size) {
      const each = regions.map((region) => ages.get(region) ?? `more than a day old in ${region}, or missing`);
      return `the newest file in ${bucket.url} is ${each.join('; ')}`;
    }
    const organisation = await bucket.findOrganisation();
    const advice = organisation
      ? `It looks like an organisation's trail: set aws.trail.url to ${organisation}.`
      : 'Check that the trail is logging, and that aws.trail.url is its log location.';
    throw new UserError(
      `${bucket.url} has no file of today or yesterday for account ${account} in ${regions.join(', ')}. ${advice}`,
    );
  });
}
