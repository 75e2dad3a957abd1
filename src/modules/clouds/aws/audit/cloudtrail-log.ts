import { CloudTrailClient, LookupEventsCommand, type LookupAttribute } from '@aws-sdk/client-cloudtrail';
import { CLOCK_MARGIN } from '../../../../domain/attribution/attribute.js';
import type { AuditEvent, AuditLog, LogReading, LogWindow } from '../../../../domain/attribution/audit-log.js';
import type { LogApi } from '../../../../domain/attribution/log-rate.js';
import { UserError } from '../../../../domain/errors.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { instant, later, SECOND, type Instant } from '../../../../domain/time.js';
import { OWN_TURNS } from '../../../../infra/store/limits/turns.js';
import type { RateLimit } from '../../../../ports/rate-limit.js';
import type { AwsClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { feedOf, isAwsResource } from '../inventory/names.js';
import { parseEvent, type CloudTrailEvent } from './cloudtrail-event.js';
import { eventNamesFor } from './event-names.js';
import { cloudTrailReading } from './reading.js';
import { ResourceMatch } from './resource-match.js';

/** Fifty pages hold 2,500 writes, and take half a minute. In a busier account, narrower lookups follow. */
const MOST_SWEEP_PAGES = 50;
const PAGE_SIZE = 50;
const MOST_NARROW_PAGES = 120;
const MOST_PAGES_OF_AN_EVENT = 20;
const MOST_TARGETED_PAGES = 4;
const ALL_WRITES: LookupAttribute = { AttributeKey: 'ReadOnly', AttributeValue: 'false' };

/** CloudTrail allows two lookups a second for each account and region, whichever environments they are for. */
const rateLimitOf = (account: string, region: string): RateLimit => ({
  name: `CloudTrail in ${account} ${region}`,
  calls: 2,
  interval: 1.1 * SECOND,
});

interface Lookup {
  events: CloudTrailEvent[];
  complete: boolean;
  pages: number;
}

/** What `LookupEvents` gave of one region. */
export interface RegionReading {
  events: CloudTrailEvent[];
  /** Why it may lack some of a resource's writes. */
  gapOf: (match: ResourceMatch) => string | undefined;
}

function failedReading(error: unknown, signal: AbortSignal | undefined): RegionReading {
  signal?.throwIfAborted();
  return { events: [], gapOf: () => describeLogFailure(error) };
}

const isCovered = (match: ResourceMatch, whole: Set<string>): boolean =>
  eventNamesFor(match)?.every((name) => whole.has(name)) ?? false;

/** The seconds in which one resource had events of different names, with those seconds' events. */
function findTies(events: CloudTrailEvent[], matches: ResourceMatch[]): [Instant, CloudTrailEvent[]][] {
  const isMixed = (some: CloudTrailEvent[]): boolean => some.some(({ name }) => name !== some[0]?.name);
  return [...groupBy(events, ({ time }) => time)].filter(
    ([, tied]) => isMixed(tied) && matches.some((match) => isMixed(tied.filter((event) => match.callIn(event)))),
  );
}

export class CloudTrailLog implements AuditLog {
  constructor(
    private readonly clients: AwsClients,
    private readonly turns = OWN_TURNS,
  ) {}

  covers(finding: ComparedFinding): boolean {
    return isAwsResource(finding);
  }

  async read(findings: ComparedFinding[], window: LogWindow, signal?: AbortSignal): Promise<LogReading> {
    const matches = findings.map((finding) => new ResourceMatch(finding)).filter(({ service }) => service);
    const places = matches.flatMap((match) => match.regions(this.clients.regions).map((region) => ({ match, region })));
    const widened = { ...window, from: later(window.from, -CLOCK_MARGIN) };
    const readings = new Map<string, RegionReading>();
    let account: string | undefined;

    for (const [region, here] of groupBy(places, (place) => place.region)) {
      try {
        ({ account } = await this.clients.caller(signal, region));
        const own = here.map(({ match }) => match).filter((match) => !match.account || match.account === account);
        if (own.length) readings.set(region, await this.readRegion(region, own, widened, signal));
      } catch (error) {
        readings.set(region, failedReading(error, signal));
      }
    }
    const events = [...readings.values()].flatMap((reading) => reading.events);
    return cloudTrailReading(events, (match) => {
      const regions = match.regions(this.clients.regions);
      if (regions.length === 0) return 'its region is not known; set aws.regions';
      if (account && match.account && match.account !== account) {
        return `it is in account ${match.account}, and the worker reads the log of ${account}; set aws.roleArn`;
      }
      return regions.map((region) => readings.get(region)?.gapOf(match)).find(Boolean);
    });
  }

  /** It gives events only if every lookup succeeds, because a partial log could name the wrong caller. */
  async readRegion(
    region: string,
    matches: ResourceMatch[],
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<RegionReading> {
    try {
      const sweep = await this.sweep(region, window, signal);
      if (sweep.complete) return { events: sweep.events, gapOf: () => undefined };
      // Events come newest first, so the sweep has everything after its last one.
      const rest = { ...window, to: sweep.events.at(-1)?.time ?? window.to };
      const narrow = await this.lookUpEach(region, matches, rest, signal);
      const advice = this.clients.trail ? '' : '; set aws.trail';
      const gap = `${region} has more than ${sweep.events.length} writes in that time, and not all were read${advice}`;
      return {
        events: [...sweep.events, ...narrow.events],
        gapOf: (match) => (isCovered(match, narrow.whole) ? undefined : gap),
      };
    } catch (error) {
      return failedReading(error, signal);
    }
  }

  async recentWrites(window: LogWindow, signal?: AbortSignal): Promise<AuditEvent[]> {
    const lookups = this.clients.regions.map((region) =>
      this.lookUp(region, ALL_WRITES, window, MOST_TARGETED_PAGES, signal),
    );
    return (await Promise.all(lookups))
      .flatMap(({ events }) => events)
      .filter(({ successfulWrite }) => successfulWrite);
  }

  sweep(region: string, window: LogWindow, signal?: AbortSignal): Promise<Lookup> {
    return this.lookUp(region, ALL_WRITES, window, MOST_SWEEP_PAGES, signal);
  }

  get api(): LogApi {
    return {
      name: 'LookupEvents',
      entries: 'writes',
      mostRead: MOST_SWEEP_PAGES * PAGE_SIZE,
      margin: 0,
      fix: "Set aws.trail.url, to read the trail's files in S3 instead.",
      feeds: async (signal) => {
        const { account } = await this.clients.caller(signal);
        const regions = unique([...this.clients.regions, this.clients.globalRegion]);
        return regions.map((region) => ({ feed: feedOf(account, region), place: region }));
      },
      sample: async (region, window, signal) => {
        const { events, complete } = await this.lookUp(region, ALL_WRITES, window, 1, signal);
        return { times: events.map(({ time }) => time), complete };
      },
    };
  }

  async describeAccess(): Promise<string> {
    const regions = unique([...this.clients.regions, this.clients.globalRegion]);
    const to = instant(Date.now());
    for (const region of regions) {
      await this.lookUp(region, ALL_WRITES, { from: later(to, -CLOCK_MARGIN), to }, 1).catch((error: unknown) => {
        throw new UserError(`In ${region}, ${describeLogFailure(error)}.`);
      });
    }
    return `CloudTrail answers in ${regions.join(', ')}`;
  }

  private async lookUp(
    region: string,
    attribute: LookupAttribute,
    window: LogWindow,
    mostPages: number,
    signal?: AbortSignal,
  ): Promise<Lookup> {
    const { account } = await this.clients.caller(signal, region);
    const client = new CloudTrailClient(this.clients.settingsFor('CLOUDTRAIL', region));
    const query = {
      LookupAttributes: [attribute],
      StartTime: new Date(window.from),
      EndTime: new Date(window.to),
      MaxResults: PAGE_SIZE,
    };
    const events: CloudTrailEvent[] = [];
    let NextToken: string | undefined;
    let pages = 0;
    try {
      while (pages < mostPages) {
        pages += 1;
        await this.turns.waitForTurn(rateLimitOf(account, region), signal);
        const reply = await client.send(new LookupEventsCommand({ ...query, NextToken }), { abortSignal: signal });
        for (const { CloudTrailEvent = '', Resources = [] } of reply.Events ?? []) {
          const event = parseEvent({ CloudTrailEvent, Resources: Resources as Json[] });
          if (!event) throw new Error('it returned an event with no record');
          events.push(event);
        }
        NextToken = reply.NextToken;
        if (!NextToken) break;
      }
      return { events, complete: !NextToken, pages };
    } finally {
      client.destroy();
    }
  }

  /**
   * Reads the time that a sweep did not reach, one event name at a time. Workloads fill a log with a few kinds of call,
   * so the kinds that bear on a finding are seldom many. `whole` are the names of which every event was read. The resources
   * that need others are looked up by name too, which can find a deletion but proves nothing, since CloudTrail indexes only some events.
   */
  private async lookUpEach(
    region: string,
    matches: ResourceMatch[],
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<{ events: CloudTrailEvent[]; whole: Set<string> }> {
    const events: CloudTrailEvent[] = [];
    let pagesLeft = MOST_NARROW_PAGES;
    const readsAll = async (attribute: LookupAttribute, mostPages: number): Promise<boolean> => {
      if (pagesLeft <= 0) return false;
      const found = await this.lookUp(region, attribute, window, Math.min(mostPages, pagesLeft), signal);
      pagesLeft -= found.pages;
      events.push(...found.events);
      return found.complete;
    };
    const whole = new Set<string>();
    for (const name of unique(matches.flatMap((match) => eventNamesFor(match) ?? []))) {
      if (await readsAll({ AttributeKey: 'EventName', AttributeValue: name }, MOST_PAGES_OF_AN_EVENT)) whole.add(name);
    }
    // Only one lookup of all writes shows the order of a second's events, so its events go before the others.
    for (const [time, tied] of findTies(events, matches)) {
      const second = { from: time, to: time };
      const found = pagesLeft > 0 ? await this.lookUp(region, ALL_WRITES, second, MOST_TARGETED_PAGES, signal) : null;
      pagesLeft -= found?.pages ?? 0;
      if (found?.complete) events.unshift(...found.events);
      else for (const { name } of tied) whole.delete(name);
    }
    const unread = matches.filter((match) => !isCovered(match, whole));
    for (const name of unique(unread.flatMap(({ names }) => names)))
      await readsAll({ AttributeKey: 'ResourceName', AttributeValue: name }, MOST_TARGETED_PAGES);
    return { events, whole };
  }
}
