import { IssueNotes, Issues, MergeRequestNotes, MergeRequests, ProjectMembers, Projects, Users } from '@gitbeaker/core';
import { createRequesterFn, type RequestOptions, type ResponseBodyTypes } from '@gitbeaker/requester-utils';
import type { Step } from '../../../infra/hosting/step.js';
import type { CommentApi, HostComment } from '../../../ports/git-host-api.js';

export const PAGES = { perPage: 100 };

/** One project's API, for one step. */
export interface GitLabClient {
  projectId: string;
  projects: Projects;
  members: ProjectMembers;
  users: Users;
  mergeRequests: MergeRequests;
  mergeRequestNotes: MergeRequestNotes;
  issues: Issues;
  issueNotes: IssueNotes;
}

/** Gitbeaker's own requester knows no proxy, and repeats a POST after a 502, so its requests go through the step. */
export function openClient(step: Step, host: string, projectId: string, token: string): GitLabClient {
  const requesterFn = createRequesterFn(
    (_service, request) => Promise.resolve(request),
    async (endpoint, request) => {
      const { prefixUrl = '', searchParams, method, headers, body } = request as RequestOptions;
      const url = `${prefixUrl.replace(/\/$/, '')}/${endpoint}${searchParams ? `?${searchParams}` : ''}`;
      const { text, ...answer } = await step.send(url, { method, headers, body });
      return { ...answer, body: JSON.parse(text || 'null') as ResponseBodyTypes };
    },
  );
  // As a bearer token, an access token of any kind and an OAuth token are both taken.
  const options = { host, oauthToken: token, requesterFn, rateLimits: {}, queryTimeout: null };
  return {
    projectId,
    projects: new Projects(options),
    members: new ProjectMembers(options),
    users: new Users(options),
    mergeRequests: new MergeRequests(options),
    mergeRequestNotes: new MergeRequestNotes(options),
    issues: new Issues(options),
    issueNotes: new IssueNotes(options),
  };
}

function toComment({ id, body, author }: { id: number; body: string; author: { username: string } }): HostComment {
  return { id, body, author: author.username };
}

export function commentApi(notes: IssueNotes | MergeRequestNotes, projectId: string, iid: number): CommentApi {
  return {
    async list() {
      const all = await notes.all(projectId, iid, { ...PAGES, sort: 'asc', orderBy: 'created_at' });
      return all.filter(({ system }) => !system).map(toComment);
    },
    add: async (body) => toComment(await notes.create(projectId, iid, body)),
    async edit({ id }, body) {
      await notes.edit(projectId, iid, id, { body });
    },
    async remove({ id }) {
      await notes.remove(projectId, iid, id);
    },
  };
}
