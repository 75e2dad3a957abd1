import { lacking } from '../../../infra/hosting/issues.js';
import type { HostIssue, IssueApi } from '../../../ports/git-host-api.js';
import { commentApi, PAGES, type GitLabClient } from './client.js';

interface Listed {
  iid: number;
  web_url: string;
  state: string;
  title: string;
  description: string | null;
  author: { username: string };
  labels: (string | { name: string })[];
  assignees?: { id: number; username: string }[];
  moved_to_id?: unknown;
}

function toIssue({ iid, web_url, state, title, description, author, labels, assignees = [] }: Listed): HostIssue {
  return {
    number: iid,
    url: web_url,
    isOpen: state === 'opened',
    title,
    body: description ?? '',
    author: author.username,
    labels: labels.map((label) => (typeof label === 'string' ? label : label.name)),
    assignees: assignees.map(({ username }) => username),
  };
}

/** Moving an issue closes it and leaves it behind. */
const isHere = (issue: Listed): boolean => !issue.moved_to_id;

export function issueApi({ projectId, projects, members, issues, issueNotes }: GitLabClient): IssueApi {
  async function findMember(login: string): Promise<number | undefined> {
    const found = await members.all(projectId, { includeInherited: true, query: login, ...PAGES });
    return found.find(({ username }) => username.toLowerCase() === login.toLowerCase())?.id;
  }

  return {
    longestLabel: 255,
    mostAssignees: 10,
    async readRepository() {
      const { path_with_namespace: name, visibility, issues_access_level: access } = await projects.show(projectId);
      // A public project can keep its issues to its members.
      return { name, hasIssues: access !== 'disabled', isPrivate: visibility !== 'public' || access === 'private' };
    },
    async list(labels) {
      const filter = labels === undefined ? { state: 'opened' } : { labels };
      return (await issues.all({ projectId, ...filter, ...PAGES })).filter(isHere).map(toIssue);
    },
    async get(number) {
      const issue = await issues.show(number, { projectId });
      return isHere(issue) ? toIssue(issue) : undefined;
    },
    create: async ({ title, body, labels }) =>
      toIssue(await issues.create(projectId, title, { description: body, labels: labels.join() })),
    async edit({ number }, { title, body, state }) {
      const stateEvent = state && (state === 'open' ? 'reopen' : 'close');
      await issues.edit(projectId, number, { title, description: body, stateEvent });
    },
    addLabels: async ({ number }, labels) =>
      toIssue(await issues.edit(projectId, number, { addLabels: labels.join() })).labels,
    async assign({ number }, added, removed) {
      const { assignees = [] } = await issues.show(number, { projectId });
      const ids = assignees.filter(({ username }) => lacking([username], removed).length).map(({ id }) => id);
      for (const login of added) {
        const id = await findMember(login);
        if (id !== undefined && !ids.includes(id)) ids.push(id);
      }
      // The list replaces the present one, and 0 is nobody. GitLab Free keeps only the first.
      const edited = await issues.edit(projectId, number, { assigneeIds: ids.length ? ids : [0] });
      return lacking(added, toIssue(edited).assignees);
    },
    canAssign: async (login) => (await findMember(login)) !== undefined,
    comments: (number) => commentApi(issueNotes, projectId, number),
    async examine() {
      await issues.all({ projectId, perPage: 1, maxPages: 1 });
    },
  };
}
