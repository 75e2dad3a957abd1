import { AccessLevel } from '@gitbeaker/core';
import type { HostPull, PullApi } from '../../../ports/git-host-api.js';
import { commentApi, PAGES, type GitLabClient } from './client.js';

interface Listed {
  iid: number;
  web_url: string;
  state: string;
  title: string;
  description: string | null;
  source_branch: string;
  target_branch: string;
  sha: string;
  source_project_id: number | null;
  target_project_id: number;
}

function toPull(request: Listed): HostPull {
  const { iid, state } = request;
  return {
    number: iid,
    url: request.web_url,
    // One that is "locked" is being merged, which may still fail.
    state: state === 'merged' || state === 'closed' ? state : 'open',
    title: request.title,
    body: request.description ?? '',
    branch: request.source_branch,
    commit: request.sha,
    base: request.target_branch,
    isFork: request.source_project_id !== request.target_project_id,
    ref: `refs/merge-requests/${iid}/head`,
  };
}

/** The token's role, if GitLab says. It does not for a role that comes from a share with another group. */
async function readRole({ projects, projectId }: GitLabClient): Promise<number | undefined> {
  const { permissions } = await projects.show(projectId);
  const grants = Object.values(permissions as Record<string, { access_level: number } | null>);
  const levels = grants.flatMap((grant) => grant?.access_level ?? []);
  return levels.length ? Math.max(...levels) : undefined;
}

export function pullApi(client: GitLabClient): PullApi {
  const { mergeRequests, mergeRequestNotes, projectId } = client;
  return {
    // No filter gives both "opened" and "locked", or both "closed" and "merged".
    list: async (sourceBranch) => (await mergeRequests.all({ projectId, sourceBranch, ...PAGES })).map(toPull),
    get: async (number) => toPull(await mergeRequests.show(projectId, number)),
    create: async ({ branch, base, title, body }) =>
      toPull(await mergeRequests.create(projectId, branch, base, title, { description: body })),
    async edit({ number, title: present }, { title, body, base, closes }) {
      // The prefix is a reviewer's way to hold a merge request back, so it stays.
      const draft = /^draft: /i.exec(present)?.[0] ?? '';
      await mergeRequests.edit(projectId, number, {
        title: title && draft + title,
        description: body,
        targetBranch: base,
        stateEvent: closes && 'close',
      });
    },
    comments: (number) => commentApi(mergeRequestNotes, projectId, number),
    async examine() {
      await mergeRequests.all({ projectId, perPage: 1, maxPages: 1 });
      const isTooLow = ((await readRole(client)) ?? Infinity) < AccessLevel.DEVELOPER.valueOf();
      return isTooLow ? ['The token lacks the Developer role, so it cannot push a fix or open its merge request.'] : [];
    },
  };
}
