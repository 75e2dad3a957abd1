import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import { retry } from '@octokit/plugin-retry';
import { throttling, type ThrottlingOptions } from '@octokit/plugin-throttling';
import { SECOND } from '../../../domain/time.js';
import { LONGEST_LIMIT, RETRIES, type Step, type Timing } from '../../../infra/hosting/step.js';
import type { CommentApi, HostComment } from '../../../ports/git-host-api.js';

const Api = Octokit.plugin(paginateRest, retry, throttling);

export type GitHubApi = InstanceType<typeof Api>;

export interface GitHubTiming extends Timing {
  throttle?: Pick<ThrottlingOptions, 'write' | 'notifications' | 'retryAfterBaseValue'>;
}

/** One repository's API, for one step. */
export interface GitHubClient {
  api: GitHubApi;
  repository: { owner: string; repo: string };
}

/** The throttle decides whether a rate limit is worth waiting for, so a 429 is not retried like a fault. */
const REFUSALS = [400, 401, 403, 404, 409, 410, 422, 429, 451];

/** For a request that creates something. */
export const NO_RETRY = { request: { retries: 0 } };

export function openClient(step: Step, apiUrl: string, repository: string, token: string): GitHubClient {
  const [owner = '', repo = ''] = repository.split('/');
  const timing: GitHubTiming = step.timing;
  const isWorthWaiting = (seconds: number, _request: unknown, _api: unknown, retries: number): boolean =>
    retries < RETRIES && seconds * SECOND <= LONGEST_LIMIT;
  step.secrets.push(token);
  const api = new Api({
    auth: token,
    baseUrl: apiUrl.replace(/\/+$/, ''),
    userAgent: 'driftwarden',
    request: { fetch: step.fetch },
    retry: { retries: RETRIES, retryAfterBaseValue: timing.backOff, doNotRetry: REFUSALS },
    throttle: { id: apiUrl, onRateLimit: isWorthWaiting, onSecondaryRateLimit: isWorthWaiting, ...timing.throttle },
  });
  return { api, repository: { owner, repo } };
}

function toComment(comment: { id: number | bigint; body?: string; user: { login: string } | null }): HostComment {
  return { id: Number(comment.id), body: comment.body ?? '', author: comment.user?.login ?? '' };
}

/** A pull request has the comments of the issue with its number. */
export function commentApi({ api, repository }: GitHubClient, number: number): CommentApi {
  const thread = { ...repository, issue_number: number };
  return {
    async list() {
      const route = 'GET /repos/{owner}/{repo}/issues/{issue_number}/comments';
      return (await api.paginate(route, { ...thread, per_page: 100 })).map(toComment);
    },
    async add(body) {
      const route = 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments';
      return toComment((await api.request(route, { ...thread, body, ...NO_RETRY })).data);
    },
    async edit({ id }, body) {
      const route = 'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}';
      await api.request(route, { ...repository, comment_id: id, body });
    },
    async remove({ id }) {
      await api.request('DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}', { ...repository, comment_id: id });
    },
  };
}
