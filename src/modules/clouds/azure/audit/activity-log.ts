import type { AuditEvent, AuditLog, LogReading, LogWindow } from '../../../../domain/attribution/audit-log.js';
import type { LogApi } from '../../../../domain/attribution/log-rate.js';
import { UserError } from '../../../../domain/errors.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { instant, later, MINUTE, SECOND } from '../../../../domain/time.js';
import { OWN_TURNS } from '../../../../infra/store/limits/turns.js';
import type { RateLimit } from '../../../../ports/rate-limit.js';
import type { AzureClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { armIdentityOf, feedOf, isAzureResource } from '../inventory/names.js';
import { groupNameOf, keyOf, subscriptionOf, typeOf } from '../resource-id.js';
import { parseRow, type ActivityRow } from './activity-row.js';
import { operationsIn, type Operation } from './operations.js';
import { activityReading } from './reading.js';

/** Fifty pages hold about 10,000 rows. In a busier subscription each resource group is queried separately. */
const MOST_SWEEP_PAGES = 50;
const MOST_NARROW_PAGES = 25;
const MOST_NARROW_QUERIES = 30;
/**
 * Up to this many resource groups are queried one by one. That is cheaper than reading their subscription, and needs a
 * role only on those groups.
 */
const FEW_QUERIES = 5;
/**
 * Only an operation's first row is sure to name its caller, and creating a cluster or a database can take this long.
 */
export const LONG_OPERATION = 30 * MINUTE;
const PAGE_SIZE = 200;
const LONGEST_QUERY = 5 * MINUTE;

/** ARM limits reads for each subscription, so environments that share a subscription take turns. */
const rateLimitOf = (subscription: string): RateLimit => ({
  name: `the Activity Log of ${subscription.toLowerCase()}`,
  calls: 5,
  interval: SECOND,
});

const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** A filter on the resource's own id would miss the writes to its children and its parent. */
export function narrowingFor(id: string): string {
  const group = groupNameOf(keyOf(id));
  return group
    ? `resourceGroupName eq ${quoted(group)}`
    : `resourceProvider eq ${quoted(typeOf(id).split('/')[0] ?? '')}`;
}

/** The ids of the findings' resources, by subscription. */
export function idsOf(findings: ComparedFinding[]): Map<string, string[]> {
  const ids = findings.flatMap(({ type, identity, member }) => member?.id ?? armIdentityOf(type, identity)?.id ?? []);
  return groupBy(ids, subscriptionOf);
}

interface Rows {
  rows: ActivityRow[];
  complete: boolean;
}

export class ActivityLog implements AuditLog {
  constructor(
    private readonly clients: AzureClients,
    private readonly turns = OWN_TURNS,
  ) {}

  covers(finding: ComparedFinding): boolean {
    return isAzureResource(finding);
  }

  async read(findings: ComparedFinding[], window: LogWindow, signal?: AbortSignal): Promise<LogReading> {
    const widened = { ...window, from: later(window.from, -LONG_OPERATION) };
    const rows: ActivityRow[][] = [];
    const gaps = new Map<string, string>();
    for (const [subscription, own] of idsOf(findings)) {
      const narrowings = unique(own.map(narrowingFor));
      const found = await this.readSubscription(subscription, narrowings, widened, '; set azure.activityLog', signal);
      rows.push(...found.rows);
      for (const [narrowing, gap] of found.gaps) gaps.set(`${subscription} ${narrowing}`, gap);
    }
    return activityReading(operationsIn(rows.flat()), (id) => ({
      gap: gaps.get(`${subscriptionOf(id)} ${narrowingFor(id)}`),
    }));
  }

  async recentWrites(window: LogWindow, signal?: AbortSignal): Promise<AuditEvent[]> {
    const subscription = this.clients.env.ARM_SUBSCRIPTION_ID;
    if (!subscription) return [];
    const rows = await this.newestRows(keyOf(subscription), window, signal);
    return operationsIn(rows).filter(({ successfulWrite, unfinished }) => successfulWrite || unfinished);
  }

  async newestRows(subscription: string, window: LogWindow, signal?: AbortSignal): Promise<ActivityRow[]> {
    return (await this.query(subscription, window, '', FEW_QUERIES, signal)).rows;
  }

  sweep(subscription: string, window: LogWindow, signal?: AbortSignal): Promise<Rows> {
    return this.query(subscription, window, '', MOST_SWEEP_PAGES, signal);
  }

  /** The successful writes that ended in the window. */
  async writesIn(
    subscription: string,
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<{ writes: Operation[]; complete: boolean }> {
    const widened = { ...window, from: later(window.from, -LONG_OPERATION) };
    const { rows, complete } = await this.sweep(subscription, widened, signal);
    const writes = operationsIn(rows).filter(
      ({ successfulWrite, endedAt = '' }) => successfulWrite && endedAt >= window.from,
    );
    return { writes, complete };
  }

  get api(): LogApi {
    const subscription = keyOf(this.clients.env.ARM_SUBSCRIPTION_ID ?? '');
    return {
      name: 'the Activity Log API',
      entries: 'rows',
      mostRead: MOST_SWEEP_PAGES * PAGE_SIZE,
      margin: LONG_OPERATION,
      fix: "Set azure.activityLog.url, to read a diagnostic setting's blobs instead.",
      feeds: () => Promise.resolve(subscription ? [{ feed: feedOf(subscription), place: subscription }] : []),
      sample: async (place, window, signal) => {
        // The SDK shows that a page was the last only when it is asked for the next.
        const { rows, complete } = await this.query(place, window, '', 2, signal);
        return { times: rows.map(({ time }) => time), complete };
      },
    };
  }

  async describeAccess(): Promise<string> {
    const subscription = this.clients.env.ARM_SUBSCRIPTION_ID;
    if (!subscription)
      throw new UserError('The subscription is not known, so its log was not tried. Set azure.subscriptionId.');
    const to = instant(Date.now());
    await this.query(subscription, { from: later(to, -MINUTE), to }, '', 1).catch((error: unknown) => {
      throw new UserError(`In ${subscription}, ${describeLogFailure(error)}.`);
    });
    return `the Activity Log of ${subscription} answers`;
  }

  /**
   * Reads a subscription's rows. The API promises no order, so the rows of a query that was cut short are dropped, and
   * its gap ends in `advice`.
   */
  async readSubscription(
    subscription: string,
    narrowings: string[],
    window: LogWindow,
    advice: string,
    signal?: AbortSignal,
  ): Promise<{ rows: ActivityRow[][]; gaps: Map<string, string> }> {
    const attempt = (narrowing: string, pages: number): Promise<ActivityRow[] | { gap: string }> =>
      this.query(subscription, window, narrowing, pages, signal).then(
        ({ rows, complete }) =>
          complete
            ? rows
            : { gap: `the log has more than ${rows.length} rows in that time, and not all were read${advice}` },
        (error: unknown) => {
          signal?.throwIfAborted();
          return { gap: describeLogFailure(error) };
        },
      );
    const sweep = narrowings.length > FEW_QUERIES ? await attempt('', MOST_SWEEP_PAGES) : undefined;
    if (Array.isArray(sweep)) return { rows: [sweep], gaps: new Map() };

    const found = { rows: [] as ActivityRow[][], gaps: new Map<string, string>() };
    for (const [index, narrowing] of narrowings.entries()) {
      const result = sweep && index >= MOST_NARROW_QUERIES ? sweep : await attempt(narrowing, MOST_NARROW_PAGES);
      if (Array.isArray(result)) found.rows.push(result);
      else found.gaps.set(narrowing, result.gap);
    }
    return found;
  }

  private async query(
    subscription: string,
    { from, to }: LogWindow,
    narrowing: string,
    mostPages: number,
    signal?: AbortSignal,
  ): Promise<Rows> {
    const filter = [`eventTimestamp ge '${from}'`, `eventTimestamp le '${to}'`, narrowing]
      .filter(Boolean)
      .join(' and ');
    const abortSignal = AbortSignal.any([AbortSignal.timeout(LONGEST_QUERY), ...(signal ? [signal] : [])]);
    const client = await this.clients.monitor(subscription);
    // The query has no `$select`, because that cannot return the caller.
    const pages = client.activityLogs.list(filter, { abortSignal }).byPage();
    const rows: ActivityRow[] = [];
    for (let count = 0; count < mostPages; count++) {
      await this.turns.waitForTurn(rateLimitOf(subscription), abortSignal);
      const page = await pages.next();
      if (page.done) return { rows, complete: true };
      for (const event of JSON.parse(JSON.stringify(page.value)) as Json[]) {
        const row = parseRow(event);
        if (row) rows.push(row);
      }
    }
    return { rows, complete: false };
  }
}
