import { CloudTrailClient, LookupEventsCommand, type LookupAttribute } from '@aws-sdk/client-cloudtrail';
import { CLOCK_MARGIN } from '../../../../domain/attribution/attribute.js';
import type { AuditEvent, AuditLog, LogReading, LogWindow } from '../../../../domain/attribution/audit-log.js';
import { UserError } from '../../../../domain/errors.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { instant, later, SECOND } from '../../../../domain/time.js';
import { OWN_TURNS } from '../../../../infra/store/limits/turns.js';
import type { RateLimit } from '../../../../ports/rate-limit.js';
import type { AwsClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { isAwsResource } from '../inventory/names.js';
import { parseEvent, type CloudTrailEvent } from './cloudtrail-event.js';
import { cloudTrailReading } from './reading.js';
import { ResourceMatch } from './resource-match.js';

/** Fifty pages hold 2,500 writes, and take half a minute. In a busier account each resource is looked up by name. */
const MOST_SWEEP_PAGES = 50;
const MOST_TARGETED_LOOKUPS = 30;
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
    const events: CloudTrailEvent[][] = [];
    const gaps = new Map<string, string>();
    let account: string | undefined;

    for (const [region, here] of groupBy(places, (place) => place.region)) {
      try {
        ({ account } = await this.clients.caller(signal, region));
        const own = here.map(({ match }) => match).filter((match) => !match.account || match.account === account);
        if (own.length === 0) continue;
        const sweep = await this.sweep(region, widened, signal);
        // The events are kept only after every lookup has succeeded, because a partial log could name the wrong caller.
        events.push(sweep.events, ...(sweep.complete ? [] : await this.lookUpEach(region, own, widened, signal)));
        if (!sweep.complete)
          gaps.set(region, `${region} has more than ${sweep.events.length} writes in that time, and not all were read`);
      } catch (error) {
        signal?.throwIfAborted();
        gaps.set(region, describeLogFailure(error));
      }
    }
    return cloudTrailReading(events.flat(), (match) => {
      const regions = match.regions(this.clients.regions);
      if (regions.length === 0) return 'its region is not known; set aws.regions';
      if (account && match.account && match.account !== account) {
        return `it is in account ${match.account}, and the worker reads the log of ${account}; set aws.roleArn`;
      }
      return regions.map((region) => gaps.get(region)).find(Boolean);
    });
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
      MaxResults: 50,
    };
    const events: CloudTrailEvent[] = [];
    let NextToken: string | undefined;
    try {
      for (let page = 0; page < mostPages; page++) {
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
      return { events, complete: !NextToken };
    } finally {
      client.destroy();
    }
  }

  /**
   * Looks resources up by name where CloudTrail indexes them, and by event where only `requestParameters` names them.
   */
  private async lookUpEach(
    region: string,
    matches: ResourceMatch[],
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<CloudTrailEvent[][]> {
    const queries = unique(
      matches.flatMap((match) => [
        ...match.names.map((name) => `ResourceName ${name}`),
        ...match.operations.map((name) => `EventName ${name}`),
      ]),
    );
    const found: CloudTrailEvent[][] = [];
    for (const query of queries.slice(0, MOST_TARGETED_LOOKUPS)) {
      const [key, ...value] = query.split(' ');
      const attribute = { AttributeKey: key as LookupAttribute['AttributeKey'], AttributeValue: value.join(' ') };
      found.push((await this.lookUp(region, attribute, window, MOST_TARGETED_PAGES, signal)).events);
    }
    return found;
  }
}
