import { field, type JsonObject } from '../../src/domain/json.js';
import { forbidden, nextLink, ok, refusal, type ArmRequest, type Reply } from './http.js';
import { principalOf, SUBSCRIPTION_SCOPE } from './identities.js';
import { rowsOf, type Write } from './log-rows.js';

export const LOG_PATH = `${SUBSCRIPTION_SCOPE}/providers/Microsoft.Insights/eventtypes/management/values`;

const PAGE = 200;
const RETENTION = 90 * 24 * 60 * 60 * 1000;
const FILTER = /^eventTimestamp ge '([^']+)' and eventTimestamp le '([^']+)'(?: and (\w+) eq '([^']+)')?$/;

/** The fields that a filter may name, and where a row has them. */
const FILTER_FIELDS = new Map<string, (row: JsonObject) => unknown>([
  ['resourceGroupName', (row) => row.resourceGroupName],
  ['resourceUri', (row) => row.resourceId],
  ['resourceProvider', (row) => field(row.resourceProviderName, 'value')],
  ['correlationId', (row) => row.correlationId],
]);

interface Logged {
  serial: number;
  at: number;
  row: JsonObject;
}

/** Unlike the rest of ARM, this API capitalises its errors and does not wrap them. */
const badRequest = (Message: string): Reply => ({ status: 400, body: { Code: 'BadRequest', Message } });

/** The subscription's Activity Log, over the calls that were really made. */
export class ActivityLog {
  /** How late rows are delivered, in milliseconds. */
  delay = 1000;
  denied = false;
  /** Whether the Started rows of later writes hold the request's body. */
  bodies = true;
  /** How many of the next requests are answered with 429. */
  throttleNext = 0;
  /** How many list requests came, refused ones included. */
  requests = 0;
  /** Is told of each write's rows at once, however late the API has them. */
  onRecord: ((rows: JsonObject[]) => void) | undefined;

  private readonly events: Logged[] = [];
  private isSorted = true;

  constructor(private readonly audience: string) {}

  /** Adds the rows of a write and returns them, and changes no resource. */
  record({ at = Date.now(), body, ...write }: Write): JsonObject[] {
    const rows = rowsOf({ ...write, at, body: this.bodies ? body : undefined }, this.audience);
    for (const row of rows) this.events.push({ serial: this.events.length, at, row });
    this.isSorted = false;
    this.onRecord?.(rows);
    return rows;
  }

  list({ identity, url }: ArmRequest): Reply {
    this.requests += 1;
    if (this.denied) {
      return forbidden(principalOf(identity).objectId, 'Microsoft.Insights/eventtypes/values/read', SUBSCRIPTION_SCOPE);
    }
    if (this.throttleNext > 0) {
      this.throttleNext -= 1;
      return { ...refusal(429, 'TooManyRequests', 'Too many requests.'), headers: { 'retry-after': '1' } };
    }

    const [, from = '', to = '', name, wanted] = FILTER.exec(url.searchParams.get('$filter') ?? '') ?? [];
    const start = Date.parse(from);
    const end = Date.parse(to);
    const valueIn = name ? FILTER_FIELDS.get(name) : undefined;
    if (Number.isNaN(start + end) || (name && !valueIn)) return badRequest('The $filter parameter is invalid.');
    if (start > end) return badRequest('The start time cannot be later than the end time.');
    if (start < Date.now() - RETENTION) return badRequest('The start time cannot be more than 90 days in the past.');

    const newest = Math.min(end, Date.now() - this.delay);
    return this.page(
      url,
      ({ at, row }) =>
        at >= start && at <= newest && (!valueIn || String(valueIn(row)).toLowerCase() === wanted?.toLowerCase()),
    );
  }

  /** The token names a row, not a position, so that rows delivered between two pages repeat nothing. */
  private page(url: URL, matches: (event: Logged) => boolean): Reply {
    if (!this.isSorted) this.events.sort((event, other) => other.at - event.at || other.serial - event.serial);
    this.isSorted = true;
    const token = url.searchParams.get('$skipToken');
    const resumeAt = Number(token);
    const first = token ? this.events.findIndex(({ serial }) => serial === resumeAt) : 0;
    if (first < 0) return badRequest('The $skipToken parameter is invalid.');

    const selected = url.searchParams.get('$select')?.split(/\s*,\s*/);
    const value: JsonObject[] = [];
    for (const event of this.events.slice(first)) {
      if (!matches(event)) continue;
      if (value.length === PAGE) return ok({ value, nextLink: nextLink(url, event.serial) });
      const { row } = event;
      value.push(selected ? Object.fromEntries(Object.entries(row).filter(([key]) => selected.includes(key))) : row);
    }
    return ok({ value });
  }
}
