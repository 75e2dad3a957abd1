import { UserError } from '../../../domain/errors.js';
import { unlessRefused } from '../../../infra/hosting/step.js';
import type { HostPull, PullApi } from '../../../ports/git-host-api.js';
import { commentApi, NO_RETRY, type GitHubClient } from './client.js';

interface Listed {
  number: number;
  html_url: string;
  state: string;
  merged_at: string | null;
  title: string;
  body: string | null;
  /** The repository is null for a fork that was deleted. */
  head: { ref: string; sha: string; repo: { id: number | bigint } | null };
  base: { ref: string; repo: { id: number | bigint } };
}

function toPull({ number, html_url, state, merged_at, title, body, head, base }: Listed): HostPull {
  return {
    number,
    url: html_url,
    state: merged_at ? 'merged' : state === 'open' ? 'open' : 'closed',
    title,
    body: body ?? '',
    branch: head.ref,
    commit: head.sha,
    base: base.ref,
    isFork: head.repo?.id !== base.repo.id,
    ref: `refs/pull/${number}/head`,
  };
}

export function lacksContents(holder: string): string {
  return `GitHub opens a pull request only for somebody who can read its branches, so give ${holder} the Contents right.`;
}

export function pullApi(client: GitHubClient, holder: string): PullApi {
  const { api, repository } = client;
  return {
    async list(branch, state) {
      const query = { ...repository, head: `${repository.owner}:${branch}`, per_page: 100 };
      const route = 'GET /repos/{owner}/{repo}/pulls';
      return (await api.paginate(route, { ...query, state: state === 'open' ? state : 'closed' })).map(toPull);
    },
    async get(number) {
      const route = 'GET /repos/{owner}/{repo}/pulls/{pull_number}';
      return toPull((await api.request(route, { ...repository, pull_number: number })).data);
    },
    async create({ branch, ...fields }) {
      const route = 'POST /repos/{owner}/{repo}/pulls';
      return toPull((await api.request(route, { ...repository, ...fields, head: branch, ...NO_RETRY })).data);
    },
    async edit({ number }, { closes, ...fields }) {
      const route = 'PATCH /repos/{owner}/{repo}/pulls/{pull_number}';
      await api.request(route, { ...repository, pull_number: number, ...fields, ...(closes && { state: 'closed' }) });
    },
    comments: (number) => commentApi(client, number),
    async examine() {
      const query = { ...repository, per_page: 1 };
      await api.request('GET /repos/{owner}/{repo}/pulls', query);
      const branches = await unlessRefused([403], api.request('GET /repos/{owner}/{repo}/branches', query));
      if (!branches) throw new UserError(lacksContents(holder));
      return [];
    },
  };
}
