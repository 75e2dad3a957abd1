import type { PullRequest } from 'gitea-js';
import { UserError } from '../../../domain/errors.js';
import type { HostPull, PullApi } from '../../../ports/git-host-api.js';
import { commentApi, readPages, type GiteaClient } from './client.js';

/** The API cannot list by branch, and a page is slow. A fix's pull request is among the latest when it has just ended. */
const MOST_ENDED = 500;

function toPull({
  number = 0,
  html_url = '',
  state,
  merged,
  title = '',
  body = '',
  head,
  base,
}: PullRequest): HostPull {
  return {
    number,
    url: html_url,
    state: merged ? 'merged' : state === 'open' ? 'open' : 'closed',
    title,
    body,
    // Once the branch is deleted, only the label has its name.
    branch: head?.label ?? '',
    commit: head?.sha ?? '',
    base: base?.ref ?? '',
    isFork: head?.repo_id === undefined || head.repo_id !== base?.repo_id,
    ref: `refs/pull/${number}/head`,
  };
}

export function pullApi(client: GiteaClient): PullApi {
  const { repos, where } = client;
  return {
    async list(_branch, state) {
      const filter = state === 'open' ? { state } : ({ state: 'closed', sort: 'recentupdate' } as const);
      const most = state === 'open' ? Infinity : MOST_ENDED;
      const listed = await readPages((page) => repos.repoListPullRequests(...where, { ...filter, ...page }), most);
      // One that the server cannot read any more is listed as null.
      return listed.filter(Boolean).map(toPull);
    },
    get: async (number) => toPull((await repos.repoGetPullRequest(...where, number)).data),
    create: async ({ branch, ...fields }) =>
      toPull((await repos.repoCreatePullRequest(...where, { ...fields, head: branch })).data),
    async edit({ number, title: present }, { title, closes, ...fields }) {
      // The prefix is a reviewer's way to hold a pull request back, so it stays.
      const held = /^(?:wip:|\[wip\]) /i.exec(present)?.[0] ?? '';
      const edited = { ...fields, title: title && held + title, state: closes && 'closed' };
      await repos.repoEditPullRequest(...where, number, edited);
    },
    comments: (number) => commentApi(client, number),
    async examine() {
      const { data } = await repos.repoGet(...where);
      if (!data.has_pull_requests)
        throw new UserError(`${where.join('/')} has its pull requests turned off. Turn them on.`);
      await repos.repoListPullRequests(...where, { limit: 1 });
      return data.permissions?.push ? [] : ["The token's user has no write access, so it cannot push a fix."];
    },
  };
}
