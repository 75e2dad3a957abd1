// The time limits and retries of one step on a git host, such as publishing a fix.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, HOUR, MINUTE, SECOND } from '../../domain/time.js';
import { fetchWith, type Fetch } from '../http/fetch.js';
import { parseRetryAfter } from '../http/secret-url.js';

export const RETRIES = 2;
/** A rate limit that ends later than this is waited out by the workflow. */
export const LONGEST_LIMIT = MINUTE;

export interface Timing {
  request: number;
  /** The time allowed for one step, with all its requests and retries. */
  step: number;
  /** The first wait before a retry. */
  backOff: number;
}

export const TIMING: Timing = { request: 20 * SECOND, step: 2 * MINUTE, backOff: SECOND };

export interface Refusal {
  status: number;
  headers: Partial<Record<string, string>>;
}

/** A request that failed. Without a `response` it may have been carried out all the same, like one that got a 500. */
export class HostError extends Error {
  readonly status: number;

  constructor(
    message: string,
    readonly response?: Refusal,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.status = response?.status ?? 500;
  }
}

export function readStatus(error: unknown): number | undefined {
  return (error as { status?: number } | null)?.status;
}

/** Gives nothing if the call is refused with one of these statuses. */
export async function unlessRefused<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (statuses.includes(readStatus(error) ?? 0)) return undefined;
    throw error;
  }
}

/** How long a rate limit lasts: as `retry-after` says, or until a used-up limit resets, or a minute. */
export function holdFor(headers: Refusal['headers'] = {}): number {
  const read = (name: string): string | undefined => headers[`x-ratelimit-${name}`] ?? headers[`ratelimit-${name}`];
  const reset = read('remaining') === '0' ? Number(read('reset')) * SECOND - Date.now() : 0;
  const wait = parseRetryAfter(headers['retry-after']) || reset;
  return wait > 0 ? Math.min(wait, HOUR) : MINUTE;
}

/** Runs `work` until `signal` aborts or the time is up, even if `work` is asleep then. */
export async function within<T>(
  limit: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const own = new AbortController();
  const timer = setTimeout(() => {
    own.abort(new Error(`it took more than ${formatDuration(limit)}`));
  }, limit);
  const either = signal ? AbortSignal.any([signal, own.signal]) : own.signal;
  const stopped = once(either, 'abort').then(() => Promise.reject(either.reason as Error));
  try {
    return await Promise.race([stopped, work(either)]);
  } finally {
    clearTimeout(timer);
    own.abort();
  }
}

export interface JsonAnswer extends Refusal {
  headers: Record<string, string>;
  /** Valid JSON, or nothing for a 204. */
  text: string;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A web page is not quoted, because it is long and may hold a session's secrets. */
function readComplaint(text: string): string {
  const json = parseJson(text) as { message?: unknown; error_description?: unknown; error?: unknown } | undefined;
  const said = json?.message ?? json?.error_description ?? json?.error;
  if (said) return typeof said === 'string' ? said : JSON.stringify(said);
  return text.includes('<') ? 'a web page, and not its API' : text.trim() || 'no reason';
}

export class Step {
  /** The tokens that the step has used, which no error may show. */
  readonly secrets: string[] = [];
  private readonly network: Fetch;

  constructor(
    parentEnv: NodeJS.ProcessEnv,
    readonly timing: Timing,
    private readonly signal: AbortSignal,
  ) {
    this.network = fetchWith(parentEnv);
  }

  /** Reads the whole body in time. A client could take one that breaks off for an empty list, and so open a duplicate. */
  readonly fetch: Fetch = (url, init) =>
    within(this.timing.request, this.signal, async (signal) => {
      const response = await this.network(url, { ...init, signal });
      return new Response(response.body && (await response.arrayBuffer()), response);
    });

  /**
   * A request for a client that has no retries of its own. It waits out a short rate limit, and tries again after a
   * fault if `isRepeatable`. Anything but a success in JSON is a `HostError`.
   */
  async send(url: string | URL, init: RequestInit, isRepeatable = init.method !== 'POST'): Promise<JsonAnswer> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.sendOnce(url, init);
      } catch (error) {
        const { status, response } = error as HostError;
        const wait = status === 429 ? holdFor(response?.headers) : attempt * this.timing.backOff;
        const mayPass = status === 429 ? wait <= LONGEST_LIMIT : status >= 500 && isRepeatable;
        if (!mayPass || attempt > RETRIES) throw error;
        await sleep(wait, undefined, { signal: this.signal });
      }
    }
  }

  /** A creation that failed may have done its work all the same, so each retry first looks for the result. */
  async createOnce<T>(create: () => Promise<T>, find: () => Promise<T | undefined>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await create();
      } catch (error) {
        const status = readStatus(error) ?? 0;
        const lostRace = status === 409 || (status === 422 && /already exists/i.test(messageOf(error)));
        if (status < 500 && !lostRace) throw error;
        await sleep(attempt * this.timing.backOff, undefined, { signal: this.signal });
        const found = await find();
        if (found) return found;
        if (attempt > RETRIES) throw error;
      }
    }
  }

  private async sendOnce(url: string | URL, init: RequestInit): Promise<JsonAnswer> {
    const sent = new Headers(init.headers);
    sent.set('user-agent', 'driftwarden');
    // A redirect would turn a POST into a GET that succeeds.
    const response = await this.fetch(url, { ...init, headers: Object.fromEntries(sent), redirect: 'manual' }).catch(
      (cause: unknown) => {
        throw new HostError(messageOf(cause), undefined, { cause });
      },
    );
    const answer = { status: response.status, headers: Object.fromEntries(response.headers) };
    const text = await response.text();
    const isEmpty = text === '' && (answer.status === 204 || init.method === 'DELETE');
    if (response.ok && (isEmpty || parseJson(text) !== undefined)) return { ...answer, text };
    throw new HostError(answer.headers.location ? 'a redirect, which is not followed' : readComplaint(text), answer);
  }
}
