import type { Issue, Label } from 'gitea-js';
import { lacking } from '../../../infra/hosting/issues.js';
import { unlessRefused } from '../../../infra/hosting/step.js';
import type { HostIssue, IssueApi } from '../../../ports/git-host-api.js';
import { commentApi, readPages, type GiteaClient } from './client.js';

const LABEL_COLOUR = '#d97706';

const namesOf = (labels: Label[] | null = []): string[] => labels?.map(({ name = '' }) => name) ?? [];

function toIssue({
  number = 0,
  html_url = '',
  state,
  title = '',
  body = '',
  user,
  labels,
  assignees,
}: Issue): HostIssue {
  return {
    number,
    url: html_url,
    isOpen: state === 'open',
    title,
    body,
    author: user?.login ?? '',
    labels: namesOf(labels),
    assignees: assignees?.map(({ login = '' }) => login) ?? [],
  };
}

/** A label has to exist before it is used. Two of one name can be made at once, so the oldest is always taken. */
async function ensureLabel({ repos, where }: GiteaClient, name: string): Promise<number | undefined> {
  const find = async (): Promise<number | undefined> => {
    const labels = await readPages((page) => repos.issueListLabels(...where, page));
    const ids = labels.filter((label) => label.name?.toLowerCase() === name.toLowerCase()).map(({ id = 0 }) => id);
    return ids.sort((a, b) => a - b)[0];
  };
  const known = await find();
  if (known !== undefined) return known;
  await repos.issueCreateLabel(...where, { name, color: LABEL_COLOUR });
  return find();
}

export function issueApi(client: GiteaClient): IssueApi {
  const { repos, where, readLogin } = client;
  const listAssignable = async (): Promise<string[]> =>
    (await unlessRefused([403], repos.repoGetAssignees(...where)))?.data.map(({ login = '' }) => login) ?? [];
  return {
    longestLabel: 50,
    mostAssignees: 10,
    async readRepository() {
      const { data } = await repos.repoGet(...where);
      return {
        name: where.join('/'),
        hasIssues: data.has_issues === true && !data.external_tracker,
        // An internal repository belongs to an organization that only its members see.
        isPrivate: data.private === true || data.internal === true,
      };
    },
    async list(label) {
      // The server ignores a filter for a label that it does not know, so the labels are compared here.
      const filter = { type: 'issues', state: label ? 'all' : 'open', created_by: await readLogin() } as const;
      const listed = await readPages((page) => repos.issueListIssues(...where, { ...filter, ...page }));
      return listed.map(toIssue).filter(({ labels }) => !label || lacking([label], labels).length === 0);
    },
    get: async (number) => toIssue((await repos.issueGetIssue(...where, number)).data),
    // Its labels are added afterwards, when they have been made.
    create: async ({ title, body }) => toIssue((await repos.issueCreateIssue(...where, { title, body })).data),
    async edit({ number }, { state, ...fields }) {
      await repos.issueEditIssue(...where, number, {
        ...fields,
        state: state && (state === 'open' ? state : 'closed'),
      });
    },
    async addLabels({ number }, names) {
      const labels = [];
      for (const name of names) labels.push(await ensureLabel(client, name));
      return namesOf((await repos.issueAddLabel(...where, number, { labels })).data);
    },
    async assign(issue, added, removed) {
      // The list replaces the present one, and one login that cannot be assigned would fail it.
      const unknown = lacking(added, await listAssignable());
      const kept = lacking(issue.assignees, removed);
      const assignees = [...kept, ...lacking(added, [...kept, ...unknown])];
      const { data } = await repos.issueEditIssue(...where, issue.number, { assignees });
      return lacking(added, toIssue(data).assignees);
    },
    canAssign: async (login) => lacking([login], await listAssignable()).length === 0,
    comments: (number) => commentApi(client, number),
    async examine() {
      await repos.issueListIssues(...where, { limit: 1, created_by: await readLogin() });
    },
  };
}
