import { lacking } from '../../../infra/hosting/issues.js';
import { unlessRefused } from '../../../infra/hosting/step.js';
import type { HostIssue, IssueApi } from '../../../ports/git-host-api.js';
import { commentApi, NO_RETRY, type GitHubClient } from './client.js';

const STATES = {
  open: { state: 'open' },
  completed: { state: 'closed', state_reason: 'completed' },
  duplicate: { state: 'closed', state_reason: 'not_planned' },
} as const;

interface Listed {
  number: number;
  html_url: string;
  state: string;
  title: string;
  body?: string | null;
  user: { login: string } | null;
  labels: (string | { name?: string })[];
  assignees?: { login: string }[] | null;
}

function toIssue({ number, html_url, state, title, body, user, labels, assignees }: Listed): HostIssue {
  return {
    number,
    url: html_url,
    isOpen: state === 'open',
    title,
    body: body ?? '',
    author: user?.login ?? '',
    labels: labels.map((label) => (typeof label === 'string' ? label : (label.name ?? ''))),
    assignees: assignees?.map(({ login }) => login) ?? [],
  };
}

export function issueApi(client: GitHubClient): IssueApi {
  const { api, repository } = client;
  const at = (number: number): typeof repository & { issue_number: number } => ({
    ...repository,
    issue_number: number,
  });
  return {
    longestLabel: 50,
    mostAssignees: 10,
    async readRepository() {
      const { data } = await api.request('GET /repos/{owner}/{repo}', repository);
      return { name: data.full_name, hasIssues: data.has_issues, isPrivate: data.private };
    },
    async list(labels) {
      const query = labels === undefined ? ({ state: 'open' } as const) : ({ state: 'all', labels } as const);
      const listed = await api.paginate('GET /repos/{owner}/{repo}/issues', { ...repository, ...query, per_page: 100 });
      return listed.filter((issue) => !issue.pull_request).map(toIssue);
    },
    async get(number) {
      const { data } = await api.request('GET /repos/{owner}/{repo}/issues/{issue_number}', at(number));
      // A transferred issue answers from its new repository.
      return data.number === number ? toIssue(data) : undefined;
    },
    async create(fields) {
      const route = 'POST /repos/{owner}/{repo}/issues';
      return toIssue((await api.request(route, { ...repository, ...fields, ...NO_RETRY })).data);
    },
    async edit({ number }, { state, ...fields }) {
      const route = 'PATCH /repos/{owner}/{repo}/issues/{issue_number}';
      await api.request(route, { ...at(number), ...fields, ...(state && STATES[state]) });
    },
    async addLabels(issue, labels) {
      await api.request('POST /repos/{owner}/{repo}/issues/{issue_number}/labels', { ...at(issue.number), labels });
      return [...issue.labels, ...labels];
    },
    async assign({ number }, added, removed) {
      const path = '/repos/{owner}/{repo}/issues/{issue_number}/assignees';
      if (removed.length) await api.request(`DELETE ${path}`, { ...at(number), assignees: removed });
      if (added.length === 0) return [];
      const { data } = await api.request(`POST ${path}`, { ...at(number), assignees: added });
      return lacking(added, toIssue(data).assignees);
    },
    async canAssign(assignee) {
      const route = 'GET /repos/{owner}/{repo}/assignees/{assignee}';
      return (await unlessRefused([404], api.request(route, { ...repository, assignee }))) !== undefined;
    },
    comments: (number) => commentApi(client, number),
    async examine() {
      await api.request('GET /repos/{owner}/{repo}/issues', { ...repository, per_page: 1 });
    },
  };
}
