import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import { retry } from '@octokit/plugin-retry';
import { throttling, type ThrottlingOptions } from '@octokit/plugin-throttling';
import { messageOf, UserError } from '../../../domain/errors.js';
import { Redactor } from '../../../domain/secrets/redactor.js';
import { cutText } from '../../../domain/text.js';
import { formatDuration, HOUR, MINUTE, SECOND } from '../../../domain/time.js';
import { fetchWith, type Fetch } from '../../../infra/http/fetch.js';
import { RateLimited } from '../../../ports/notifier.js';

const Api = Octokit.plugin(paginateRest, retry, throttling);

const RETRIES = 2;
const LONGEST_LIMIT_SECONDS = 60;

export interface GitHubSettings {
  repository: string;
  tokenEnv: string;
  apiUrl: string;
}

export interface Timing {
  request: number;
  /** The time allowed for one step, with all its requests and retries. */
  step: number;
  /** The first wait before a retry. */
  backOff: number;
  throttle?: Pick<ThrottlingOptions, 'write' | 'notifications' | 'retryAfterBaseValue'>;
}

const TIMING: Timing = { request: 20 * SECOND, step: 2 * MINUTE, backOff: SECOND };

type Subject = 'pull requests' | 'issues';

export function readStatus(error: unknown): number | undefined {
  return (error as { status?: number } | null)?.status;
}

const isLimited = (error: unknown): boolean => readStatus(error) === 429 || /rate limit/i.test(messageOf(error));

/** How long to wait, as GitHub's documentation asks: `retry-after`, or until a used-up limit resets, or a minute. */
function holdFor(headers: Partial<Record<string, string>> = {}): number {
  const reset =
    headers['x-ratelimit-remaining'] === '0' ? Number(headers['x-ratelimit-reset']) * SECOND - Date.now() : 0;
  const wait = Number(headers['retry-after']) * SECOND || reset;
  return wait > 0 ? Math.min(wait, HOUR) : MINUTE;
}

function adviceFor(error: unknown, { repository, tokenEnv }: GitHubSettings, subject: Subject): string {
  const status = readStatus(error) ?? 0;
  if (isLimited(error)) return `The token in ${tokenEnv} is over its rate limit. Try later.`;
  if (status === 401) return `The token in ${tokenEnv} is wrong or has expired. Replace it, and restart the worker.`;
  if (status === 403) return `Give the token in ${tokenEnv} read and write access to the ${subject} of ${repository}.`;
  if (status === 404) return `Check github.repository and github.apiUrl, and that the token in ${tokenEnv} can see it.`;
  if (status === 422 && subject === 'issues') return 'Check the settings in notify.issue.';
  if (status === 422) return `Check that github.repository is where the branch was pushed, and that it has a commit.`;
  return 'Check github.apiUrl, and that the worker can reach it.';
}

/** Octokit's own error holds the request, so it is not kept as the cause. */
function githubFailure(error: unknown, settings: GitHubSettings, token: string, subject: Subject): UserError {
  const { cause } = error as Error;
  if (cause instanceof UserError) return new UserError(`GitHub could not be reached. ${cause.message}`);
  const { response } = error as { response?: { status: number; headers?: Record<string, string> } };
  const said = cutText(new Redactor([token]).text(messageOf(error)).replace(/ - https:\S+$/, ''), 300);
  const what = response ? `answered ${response.status}` : 'gave no usable answer';
  const problem = `GitHub ${what} for ${settings.repository}: ${said}. ${adviceFor(error, settings, subject)}`;
  return isLimited(error) ? new RateLimited(problem, holdFor(response?.headers)) : new UserError(problem);
}

/** Runs `work` until `signal` aborts or the time is up, even if `work` is asleep then. */
async function within<T>(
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

/** Octokit reads a body that breaks off as an empty list, which would wrongly mean that there is no pull request yet. */
async function fetchWhole(fetch: Fetch, url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  return new Response(response.body && (await response.arrayBuffer()), response);
}

/** One repository's API, for one step. */
export class GitHubClient {
  readonly api: InstanceType<typeof Api>;
  readonly repository: { owner: string; repo: string };

  private constructor(
    { repository, apiUrl }: GitHubSettings,
    token: string,
    fetch: Fetch,
    private readonly timing: Timing,
    private readonly signal: AbortSignal,
  ) {
    const [owner = '', repo = ''] = repository.split('/');
    const isWorthWaiting = (seconds: number, _request: unknown, _api: unknown, retries: number): boolean =>
      retries < RETRIES && seconds <= LONGEST_LIMIT_SECONDS;
    this.repository = { owner, repo };
    this.api = new Api({
      auth: token,
      baseUrl: apiUrl.replace(/\/+$/, ''),
      userAgent: 'driftwarden',
      request: {
        fetch: (url: string, init: RequestInit) =>
          within(timing.request, signal, (either) => fetchWhole(fetch, url, { ...init, signal: either })),
      },
      retry: { retries: RETRIES, retryAfterBaseValue: timing.backOff },
      throttle: { id: apiUrl, onRateLimit: isWorthWaiting, onSecondaryRateLimit: isWorthWaiting, ...timing.throttle },
    });
  }

  /** Runs one step. Any failure except an abort is thrown as a `UserError` that says how to fix it. */
  static async use<T>(
    { settings, parentEnv, timing = TIMING, subject = 'pull requests' }: GitHubAccess,
    signal: AbortSignal | undefined,
    work: (client: GitHubClient) => Promise<T>,
  ): Promise<T> {
    const { tokenEnv, repository } = settings;
    const token = parentEnv[tokenEnv]?.trim() ?? '';
    if (!/^[!-~]+$/.test(token)) {
      const problem = token ? 'holds more than a token' : 'is not set';
      throw new UserError(
        `${tokenEnv} ${problem}. Start the worker with a token in it that can write ${subject} in ${repository}.`,
      );
    }
    try {
      const fetch = fetchWith(parentEnv);
      return await within(timing.step, signal, (either) =>
        work(new GitHubClient(settings, token, fetch, timing, either)),
      );
    } catch (error) {
      signal?.throwIfAborted();
      throw githubFailure(error, settings, token, subject);
    }
  }

  /** A POST that failed may have done its work all the same, so each retry first looks for the result. */
  async createOnce<T>(
    create: (options: { request: { retries: 0 } }) => Promise<T>,
    find: () => Promise<T | undefined>,
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await create({ request: { retries: 0 } });
      } catch (error) {
        const status = readStatus(error) ?? 0;
        const lostRace = status === 422 && /already exists/i.test((error as Error).message);
        if (status < 500 && !lostRace) throw error;
        await sleep(attempt * this.timing.backOff, undefined, { signal: this.signal });
        const found = await find();
        if (found) return found;
        if (attempt > RETRIES) throw error;
      }
    }
  }
}

export interface GitHubAccess {
  settings: GitHubSettings;
  parentEnv: NodeJS.ProcessEnv;
  timing?: Timing;
  /** What the step reads and writes. */
  subject?: Subject;
}
