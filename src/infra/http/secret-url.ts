import { UserError } from '../../domain/errors.js';
import { formatDuration, HOUR, SECOND } from '../../domain/time.js';
import { RateLimited } from '../../ports/notifier.js';
import { NetworkFailure } from './connection.js';
import { fetchWith } from './fetch.js';

const TIMEOUT = 15 * SECOND;
const LONGEST_HOLD = HOUR;

export interface Answer {
  status: number;
  /** The body, if it is one word such as `no_service`. A longer body is dropped, because it may repeat the URL. */
  word: string;
}

/** The wait in milliseconds. The header gives either seconds or a date. */
export function parseRetryAfter(header: string | null | undefined): number {
  const wait = /^\d+$/.test(header ?? '') ? Number(header) * SECOND : Date.parse(header ?? '') - Date.now();
  return wait > 0 ? Math.min(wait, LONGEST_HOLD) : 0;
}

async function firstWord({ body }: Response): Promise<string> {
  const reader = body?.getReader();
  const start = (await reader?.read())?.value as Uint8Array | undefined;
  await reader?.cancel();
  return /^[a-z_]{1,60}$/.exec(Buffer.from(start ?? []).toString())?.[0] ?? '';
}

/** A URL that is itself a credential. It comes from a variable, and errors name the variable and never the URL. */
export class SecretUrl {
  constructor(
    private readonly variable: string,
    private readonly parentEnv: NodeJS.ProcessEnv,
    /** For a URL that is in the configuration. `variable` is then its key there. */
    private readonly given = parentEnv[variable],
  ) {}

  hasHost(pattern: RegExp): boolean {
    return pattern.test(this.parse().hostname);
  }

  warnings(): string[] {
    return this.parse().protocol === 'http:' ? [`The URL in ${this.variable} is http, so it is sent in clear.`] : [];
  }

  post(body: string, headers: Record<string, string>, signal: AbortSignal): Promise<Answer> {
    const all = { 'content-type': 'application/json', ...headers };
    return this.request(this.parse(), { method: 'POST', body, headers: all }, signal);
  }

  /** Asks the host's root, since some receivers act on any request for their own path. */
  async reach(signal: AbortSignal): Promise<void> {
    await this.request(new URL(this.parse().origin), { method: 'HEAD', headers: {} }, signal);
  }

  private parse(): URL {
    const { variable } = this;
    const given = this.given?.trim();
    if (!given) throw new UserError(`${variable} is not set. Start the worker with the URL in it.`);
    const url = URL.canParse(given) ? new URL(given) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) throw new UserError(`${variable} does not hold an http or https URL.`);
    if (url.username || url.password) throw new UserError(`The URL in ${variable} must not hold a user or a password.`);
    return url;
  }

  private async request(
    url: URL,
    init: { method: string; body?: string; headers: Record<string, string> },
    signal: AbortSignal,
  ): Promise<Answer> {
    const timeout = AbortSignal.timeout(TIMEOUT);
    const headers = { 'user-agent': 'driftwarden', ...init.headers };
    // A redirect would turn the POST into a GET that succeeds.
    const options = { ...init, headers, redirect: 'manual', signal: AbortSignal.any([signal, timeout]) } as const;
    const response = await fetchWith(this.parentEnv)(url, options).catch((error: unknown) => {
      signal.throwIfAborted();
      const unreached = `The URL in ${this.variable} could not be reached`;
      if (error instanceof NetworkFailure) throw new UserError(`${unreached}. ${error.describe('its host')}`);
      if (error instanceof UserError) throw error;
      // Only the code is kept, because the error's message names the host.
      const code = (error as { cause?: { code?: string } }).cause?.code ?? 'no answer';
      const why = timeout.aborted ? `no answer in ${formatDuration(TIMEOUT)}` : code;
      throw new UserError(`${unreached} (${why}).`);
    });
    const { status } = response;
    const word = await firstWord(response).catch(() => '');
    if (status !== 429) return { status, word: word === 'ok' || !url.href.includes(word) ? word : '' };
    const problem = `The URL in ${this.variable} answered 429: it is over its rate limit.`;
    throw new RateLimited(problem, parseRetryAfter(response.headers.get('retry-after')));
  }
}
