import type { GitHubSettings } from './settings.js';
import { messageOf, UserError } from '../../../domain/errors.js';
import { Redactor } from '../../../domain/secrets/redactor.js';
import { cutText } from '../../../domain/text.js';
import { HOUR, MINUTE, SECOND } from '../../../domain/time.js';
import { RateLimited } from '../../../ports/notifier.js';

export type Subject = 'pull requests' | 'issues';

export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number } | null)?.status;
}

const isLimited = (error: unknown): boolean => statusOf(error) === 429 || /rate limit/i.test(messageOf(error));

/** As GitHub asks: its own figure, else the end of a used-up hour, else a minute. */
function holdFor(headers: Partial<Record<string, string>> = {}): number {
  const reset =
    headers['x-ratelimit-remaining'] === '0' ? Number(headers['x-ratelimit-reset']) * SECOND - Date.now() : 0;
  const wait = Number(headers['retry-after']) * SECOND || reset;
  return wait > 0 ? Math.min(wait, HOUR) : MINUTE;
}

function adviceFor(error: unknown, { repository, tokenEnv }: GitHubSettings, subject: Subject): string {
  const status = statusOf(error) ?? 0;
  if (isLimited(error)) return `The token in ${tokenEnv} is over its rate limit. Try later.`;
  if (status === 401) return `The token in ${tokenEnv} is wrong or has expired. Replace it, and restart the worker.`;
  if (status === 403) return `Give the token in ${tokenEnv} read and write access to the ${subject} of ${repository}.`;
  if (status === 404) return `Check github.repository and github.apiUrl, and that the token in ${tokenEnv} can see it.`;
  if (status === 422 && subject === 'issues') return 'Check the settings in notify.issue.';
  if (status === 422) return `Check that github.repository is where the branch was pushed, and that it has a commit.`;
  return 'Check github.apiUrl, and that the worker can reach it.';
}

/** Octokit's own error holds the request, so it is not kept as the cause. */
export function githubFailure(error: unknown, settings: GitHubSettings, token: string, subject: Subject): UserError {
  const { response } = error as { response?: { status: number; headers?: Record<string, string> } };
  const said = cutText(new Redactor([token]).text(messageOf(error)).replace(/ - https:\S+$/, ''), 300);
  const what = response ? `answered ${response.status}` : 'gave no usable answer';
  const problem = `GitHub ${what} for ${settings.repository}: ${said}. ${adviceFor(error, settings, subject)}`;
  return isLimited(error) ? new RateLimited(problem, holdFor(response?.headers)) : new UserError(problem);
}
