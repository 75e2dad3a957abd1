import type {
  AuditEvent,
  AuditLog,
  LogReading,
  LogWindow,
  ReadingWindow,
} from '../../../../domain/attribution/audit-log.js';
import { joinNearest, joinWindows } from '../../../../domain/attribution/coverage.js';
import { messageOf, UserError } from '../../../../domain/errors.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { Json } from '../../../../domain/json.js';
import { byText, unique } from '../../../../domain/lists.js';
import { DAY, formatDuration, instant, later } from '../../../../domain/time.js';
import type { LogIndex, LogQuery, LogSource } from '../../../../ports/log-index.js';
import type { AzureClients } from '../clients.js';
import { describeLogFailure } from '../failures.js';
import { feedOf } from '../inventory/names.js';
import { ancestorsOf, groupOf, isGroup, isUnder, keyOf, subscriptionOf } from '../resource-id.js';
import { idsOf, LONG_OPERATION, narrowingFor, type ActivityLog } from './activity-log.js';
import { fingerprintOf, parseRow, type ActivityRow } from './activity-row.js';
import { findExportCoverage, isOfSetting, LEAD_IN, SETTING_TYPE, type ExportCoverage } from './export-coverage.js';
import { operationsIn, resourceKeyOf, type Operation } from './operations.js';
import { activityReading, type Limits } from './reading.js';

/** A quiet subscription has many silences. The nearest are asked for together. */
const MOST_SPANS_ASKED = 4;
const SAMPLE_BYTES = 1024 * 1024;
const MOST_SAMPLED_BLOBS = 3;

export interface ExportSettings {
  /** The container's URL. */
  url: string;
  /** The environment's `logDelay`. */
  delay: number;
}

/** Blob Storage's SDK is loaded only where the log is read from blobs. */
async function openBlobs(url: string, clients: AzureClients): Promise<LogSource> {
  const { ExportBlobs } = await import('./export-blobs.js');
  return new ExportBlobs(url, clients);
}

/** Of two copies of a row the later is used. The API's go last, because only they have the HTTP method. */
const operationsOf = (exported: ActivityRow[], asked: ActivityRow[]): Operation[] =>
  operationsIn([...exported, ...asked].map((row) => ({ ...row, id: fingerprintOf(row) })));

/** The outermost resource that contains an id, below its resource group. */
const outermostOf = (id: string): string => ancestorsOf(id).findLast((key) => !isGroup(key)) ?? keyOf(id);

/** Selects the rows that can bear on some resources: those of their groups, and of everything in or around them. */
function rowsNear(ids: string[]): Pick<LogQuery<ActivityRow>, 'mentioning' | 'select'> {
  const outermost = new Set(ids.map(outermostOf).filter((key) => !isGroup(key)));
  const groups = new Set(ids.map(groupOf));
  return {
    mentioning: [...groups, SETTING_TYPE],
    select(record) {
      const row = parseRow(record);
      const key = row ? resourceKeyOf(row) : '';
      return row && (groups.has(key) || outermost.has(outermostOf(key)) || isOfSetting(row)) ? row : undefined;
    },
  };
}

/** The Activity Log as a diagnostic setting's blobs have it. The API is asked only about the time that they do not cover. */
export class ExportedLog implements AuditLog {
  private source: Promise<LogSource> | undefined;

  constructor(
    private readonly clients: AzureClients,
    private readonly api: ActivityLog,
    private readonly index: LogIndex,
    private readonly settings: ExportSettings,
  ) {}

  covers(finding: ComparedFinding): boolean {
    return this.api.covers(finding);
  }

  async read(findings: ComparedFinding[], window: ReadingWindow, signal?: AbortSignal): Promise<LogReading> {
    const widened = { from: later(window.from, -LONG_OPERATION), to: window.to };
    const operations: Operation[][] = [];
    const limits = new Map<string, Limits>();
    const placeOf = (id: string): string => `${subscriptionOf(id)} ${narrowingFor(id)}`;

    for (const [subscription, ids] of idsOf(findings)) {
      const { rows, uncovered, pendingFrom } = await this.query(subscription, widened, rowsNear(ids), signal);
      const asked: ActivityRow[][] = [];
      const ask = async (span: LogWindow, limitOf: (gap: string) => Limits): Promise<void> => {
        const found = await this.api.readSubscription(subscription, unique(ids.map(narrowingFor)), span, '', signal);
        asked.push(...found.rows);
        for (const [narrowing, gap] of found.gaps) {
          const place = `${subscription} ${narrowing}`;
          limits.set(place, { ...limits.get(place), ...limitOf(gap) });
        }
      };
      for (const span of joinNearest(uncovered, MOST_SPANS_ASKED))
        await ask(span, (gap) => ({ gap: `${span.why}, and ${gap}` }));
      // An operation that began before the change was seen may have ended since.
      if (pendingFrom && pendingFrom < later(window.seenBy ?? window.to, LONG_OPERATION)) {
        const why = `the blobs may not have the rows since ${pendingFrom} yet`;
        await ask({ from: pendingFrom, to: window.to }, (gap) => ({
          pending: { from: pendingFrom, why: `${why}, and ${gap}` },
        }));
      }
      operations.push(operationsOf(rows, asked.flat()));
    }
    const reading = activityReading(operations.flat(), (id) => ({ ...limits.get(placeOf(id)), logIsEmpty: false }));
    return {
      ...reading,
      subjectOf(finding) {
        const subject = reading.subjectOf(finding);
        // With a part of the log missing, what is left could name the wrong caller.
        return subject.gap ? { ...subject, writes: [] } : subject;
      },
    };
  }

  /** The newest writes may not be in the blobs yet, and in a busy subscription the API gives only some. */
  async recentWrites(window: LogWindow, signal?: AbortSignal): Promise<AuditEvent[]> {
    const subscription = keyOf(this.clients.env.ARM_SUBSCRIPTION_ID ?? '');
    if (!subscription) return [];
    const { rows } = await this.query(subscription, window, { select: parseRow }, signal);
    const asked = await this.api.newestRows(subscription, window, signal).catch(() => []);
    return operationsOf(rows, asked).filter(({ successfulWrite, unfinished }) => successfulWrite || unfinished);
  }

  /**
   * For the watch: the successful writes that ended in the window, or that reached the blobs late within it. The rows
   * that are still on their way are left to the next poll, which reads that time again.
   */
  async writesIn(
    subscription: string,
    window: LogWindow,
    signal?: AbortSignal,
  ): Promise<{ writes: Operation[]; complete: boolean }> {
    const select = (record: Json): ActivityRow | undefined => {
      const row = parseRow(record);
      return row && isUnder(row.resourceId, `/subscriptions/${subscription}`) ? row : undefined;
    };
    const widened = { ...window, from: later(window.from, -LONG_OPERATION) };
    const { rows, uncovered } = await this.query(subscription, widened, { select }, signal);
    const { found: news } = await this.index.read(
      await this.open(),
      { feed: feedOf(subscription), window, delay: this.settings.delay, withLate: true, select },
      signal,
    );
    const asked: ActivityRow[][] = [];
    let complete = true;
    for (const span of joinNearest(uncovered, MOST_SPANS_ASKED)) {
      const sweep = await this.api.sweep(subscription, span, signal).catch((error: unknown) => {
        throw new UserError(`${span.why}, and ${describeLogFailure(error)}`);
      });
      asked.push(sweep.rows);
      // Earlier rows only name the caller of an operation that ends in the window.
      complete &&= sweep.complete || span.to < window.from;
    }
    const newIds = new Set(news.map(fingerprintOf));
    const writes = operationsOf([...rows, ...news], asked.flat()).filter(
      ({ id, successfulWrite, endedAt = '' }) =>
        successfulWrite && (endedAt >= window.from || newIds.has(id.split(' ')[0] ?? '')),
    );
    return { writes, complete };
  }

  private open(): Promise<LogSource> {
    return (this.source ??= openBlobs(this.settings.url, this.clients));
  }

  private async query(
    subscription: string,
    window: LogWindow,
    wanted: Pick<LogQuery<ActivityRow>, 'mentioning' | 'select'>,
    signal?: AbortSignal,
  ): Promise<ExportCoverage & { rows: ActivityRow[] }> {
    const { delay } = this.settings;
    const now = instant(Date.now());
    const around = { from: later(window.from, -LEAD_IN), to: now };
    const query = { ...wanted, feed: feedOf(subscription), window: around, delay };
    const { found, marks, uncovered: unread } = await this.index.read(await this.open(), query, signal);
    const { uncovered, pendingFrom } = findExportCoverage(window, marks, found, delay, now);
    const missing = unread
      .filter(({ from, to }) => to > window.from && from <= window.to)
      .map((span) => ({ ...span, from: span.from > window.from ? span.from : window.from }));
    return {
      rows: found.filter(({ time }) => time >= window.from && time <= window.to),
      // Of two reasons for the same time the first is given, and a blob that cannot be read is the more telling.
      uncovered: joinWindows([...missing, ...uncovered]),
      pendingFrom,
    };
  }
}

/** For `doctor`: reads the start of the subscription's newest blobs, and says how old the newest is. */
export async function describeExport(clients: AzureClients, url: string): Promise<string> {
  const subscription = keyOf(clients.env.ARM_SUBSCRIPTION_ID ?? '');
  const blobs = await openBlobs(url, clients);
  const now = Date.now();
  const fail = (error: unknown): never => {
    throw new UserError(`The blobs of azure.activityLog cannot be read: ${messageOf(error)}.`);
  };
  const days = [now - DAY, now].map((time) => blobs.list(feedOf(subscription), instant(time).slice(0, 10)));
  const files = (await Promise.all(days).catch(fail)).flat().sort(byText(({ running }) => running.from));
  const newest = files.at(-1);
  if (!newest) {
    throw new UserError(
      `${url} has no blob of today or yesterday for ${subscription}. Check that the subscription has a diagnostic setting that sends the Administrative category to this storage account.`,
    );
  }
  for (const file of files.slice(-MOST_SAMPLED_BLOBS).reverse()) {
    const start = { ...file, size: Math.min(file.size, SAMPLE_BYTES), writtenAt: instant(now) };
    const { marks = [], damage } = await blobs.read(start, 0).catch(fail);
    if (damage) throw new UserError(`${file.name} is damaged: ${damage}.`);
    if (marks.length)
      return `its newest blob in ${url} was written ${formatDuration(now - Date.parse(newest.running.to))} ago`;
  }
  throw new UserError(
    `The newest blobs of ${subscription} in ${url} begin with no Administrative row. Turn that category on in the diagnostic setting.`,
  );
}
