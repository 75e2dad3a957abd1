import { createHash } from 'node:crypto';
import type { Receipt } from '../../../domain/notify/channel.js';
import { listSome } from '../../../domain/text.js';
import type { Examined, IssueRequest } from '../../../ports/git-host.js';
import { readStatus, type GitHubClient } from './client.js';
import { isOwnAuthor, isSameText, keepComment, marked, markerIn } from './comments.js';

const LONGEST_LABEL = 50;
const MOST_ASSIGNEES = 10;

interface IssueMemo {
  number: number;
  /** The logins that driftwarden last assigned. Any other assignee was added by a person, and stays. */
  assigned: string[];
}

interface Issue {
  number: number;
  html_url: string;
  state: string;
  title: string;
  body?: string | null;
  user: { login: string; type: string } | null;
  labels: (string | { name?: string })[];
  assignees?: { login: string }[] | null;
  pull_request?: object;
}

const readMemo = ({ memo = {} }: IssueRequest): Partial<IssueMemo> => memo;
const markerKey = (environment: string): string => `issue of ${environment}`;
const lacking = (wanted: string[], present: string[]): string[] =>
  wanted.filter((name) => !present.some((other) => other.toLowerCase() === name.toLowerCase()));

function listLabels({ label, environment }: IssueRequest): [shared: string, own: string] {
  const own = `${label}:${environment}`;
  const digest = createHash('sha256').update(own).digest('hex').slice(0, 6);
  return [label, own.length > LONGEST_LABEL ? `${own.slice(0, LONGEST_LABEL - 7)}-${digest}` : own];
}

/** Oldest first. It lists and does not search, because search lags behind a creation. Anybody can copy a marker, so the author is checked. */
async function listOwn(
  client: GitHubClient,
  { environment }: IssueRequest,
  query: { state: 'open' | 'all'; labels?: string },
): Promise<Issue[]> {
  const route = 'GET /repos/{owner}/{repo}/issues';
  const listed = await client.api.paginate(route, { ...client.repository, ...query, per_page: 100 });
  const keyed = listed.filter((issue) => !issue.pull_request && markerIn(issue.body, markerKey(environment))?.hasKey);
  if (keyed.length === 0) return [];
  const isOwn = await isOwnAuthor(client);
  return keyed.filter(({ user }) => user && isOwn(user)).sort((a, b) => a.number - b.number);
}

/** Also looks among unlabelled issues, because GitHub silently drops the labels of a token that may not push. */
async function search(client: GitHubClient, request: IssueRequest): Promise<Issue[]> {
  const labelled = await listOwn(client, request, { state: 'all', labels: listLabels(request)[1] });
  return labelled.length ? labelled : listOwn(client, request, { state: 'open' });
}

async function recall({ api, repository }: GitHubClient, request: IssueRequest): Promise<Issue | undefined> {
  const { number } = readMemo(request);
  if (!number) return undefined;
  try {
    const route = 'GET /repos/{owner}/{repo}/issues/{issue_number}';
    const { data } = await api.request(route, { ...repository, issue_number: number });
    // A transferred issue answers from its new repository, and the configuration may name another repository by now.
    const isSame = data.number === number && markerIn(data.body, markerKey(request.environment))?.hasKey;
    return isSame ? data : undefined;
  } catch (error) {
    if (readStatus(error) === 404 || readStatus(error) === 410) return undefined;
    throw error;
  }
}

async function edit(
  { api, repository }: GitHubClient,
  { number }: Issue,
  fields: { title?: string; body?: string; state?: 'open' | 'closed'; state_reason?: 'completed' | 'not_planned' },
): Promise<void> {
  await api.request('PATCH /repos/{owner}/{repo}/issues/{issue_number}', {
    ...repository,
    issue_number: number,
    ...fields,
  });
}

/** GitHub does not refuse a duplicate. If two attempts ran at once, both keep the oldest issue. */
async function create(client: GitHubClient, request: IssueRequest, body: string): Promise<Issue> {
  const fields = { ...client.repository, title: request.page.title, body, labels: listLabels(request) };
  const made = await client.createOnce<Issue>(
    async (options) => (await client.api.request('POST /repos/{owner}/{repo}/issues', { ...fields, ...options })).data,
    async () => (await search(client, request))[0],
  );
  const [kept = made, ...duplicates] = await search(client, request);
  for (const duplicate of duplicates.filter(({ state }) => state === 'open'))
    await edit(client, duplicate, { state: 'closed', state_reason: 'not_planned', body: `See #${kept.number}.` });
  return kept;
}

/** A separate call, because one unassignable login would fail the issue's creation. Returns the logins that GitHub ignored. */
async function assign(
  { api, repository }: GitHubClient,
  issue: Issue,
  wanted: string[],
  before: string[],
): Promise<string[]> {
  const where = { ...repository, issue_number: issue.number };
  const gone = lacking(before, wanted);
  const added = lacking(wanted, before);
  if (gone.length)
    await api.request('DELETE /repos/{owner}/{repo}/issues/{issue_number}/assignees', { ...where, assignees: gone });
  if (added.length === 0) return [];
  const route = 'POST /repos/{owner}/{repo}/issues/{issue_number}/assignees';
  const { data } = await api.request(route, { ...where, assignees: added });
  return lacking(added, data.assignees?.map(({ login }) => login) ?? []);
}

/** Adds the labels, and returns those that the token was not allowed to add. */
async function label({ api, repository }: GitHubClient, issue: Issue, wanted: string[]): Promise<string[]> {
  const present = issue.labels.map((label) => (typeof label === 'string' ? label : (label.name ?? '')));
  const labels = lacking(wanted, present);
  if (labels.length === 0) return [];
  try {
    const route = 'POST /repos/{owner}/{repo}/issues/{issue_number}/labels';
    await api.request(route, { ...repository, issue_number: issue.number, labels });
    return [];
  } catch (error) {
    if (readStatus(error) === 403 || readStatus(error) === 404) return labels;
    throw error;
  }
}

function unassignable(logins: string[]): string {
  return `GitHub does not assign ${listSome(logins)}. Give the owner logins that can be assigned, in owners.NAME.github.`;
}

/** Leaves one issue for the environment, which shows the page and carries the comment once. It is safe to repeat. */
export async function keepIssue(client: GitHubClient, request: IssueRequest): Promise<Receipt> {
  const { environment, page, comment } = request;
  const memo = readMemo(request);
  const plain = marked('issue', markerKey(environment), page.body);
  // A new issue needs no comment for its first notice. It carries that notice's marker, so that a retry adds none.
  const noticeMarker = comment && marked('notice', comment.id, '');
  const first = noticeMarker ? `${plain}\n\n${noticeMarker}` : plain;
  const found = (await recall(client, request)) ?? (await search(client, request))[0];
  if (!found && !comment && !page.isOpen) return {};
  const issue = found ?? (await create(client, request, first));
  const isInBody = noticeMarker !== undefined && (issue.body ?? '').includes(noticeMarker.trim());

  const body = isInBody ? first : plain;
  const reopens = page.isOpen && issue.state !== 'open';
  if (reopens || !isSameText(issue.title, page.title) || !isSameText(issue.body, body))
    await edit(client, issue, { title: page.title, body, ...(reopens && { state: 'open' }) });
  const unlabelled = await label(client, issue, listLabels(request));
  const wanted = page.assignees.slice(0, MOST_ASSIGNEES);
  const before = memo.number === issue.number ? (memo.assigned ?? []) : [];
  const ignored = page.isOpen ? await assign(client, issue, wanted, before) : [];
  if (comment && !isInBody)
    await keepComment(client, issue.number, comment.id, marked('notice', comment.id, comment.body));
  if (!page.isOpen && issue.state === 'open') await edit(client, issue, { state: 'closed', state_reason: 'completed' });

  const warnings = [
    ...(unlabelled.length ? [`The token may not set the labels ${listSome(unlabelled)}.`] : []),
    ...(ignored.length ? [unassignable(ignored)] : []),
  ];
  const kept: IssueMemo = { number: issue.number, assigned: page.isOpen ? lacking(wanted, ignored) : before };
  return { url: issue.html_url, warning: warnings.join(' ') || undefined, memo: kept };
}

/** Why the repository must not get issues, if there is a reason. */
export async function findRefusal(
  { api, repository }: GitHubClient,
  allowPublic: boolean,
): Promise<string | undefined> {
  const { data } = await api.request('GET /repos/{owner}/{repo}', repository);
  const other = 'or name another in notify.issue.repository.';
  if (!data.has_issues) return `${data.full_name} has its issues turned off. Turn them on, ${other}`;
  if (data.private || allowPublic) return undefined;
  return `${data.full_name} is public, and an issue shows the estate's drift. Set notify.issue.allowPublic, ${other}`;
}

async function canAssign({ api, repository }: GitHubClient, assignee: string): Promise<boolean> {
  try {
    await api.request('GET /repos/{owner}/{repo}/assignees/{assignee}', { ...repository, assignee });
    return true;
  } catch (error) {
    if (readStatus(error) === 404) return false;
    throw error;
  }
}

export async function examineIssues(client: GitHubClient, assignees: string[]): Promise<Examined> {
  const { api, repository } = client;
  await api.request('GET /repos/{owner}/{repo}/issues', { ...repository, per_page: 1 });
  const ignored = [];
  for (const login of assignees) if (!(await canAssign(client, login))) ignored.push(login);
  return {
    found: `the token reads the issues of ${repository.owner}/${repository.repo}; only a post shows that it may write them`,
    warnings: ignored.length ? [unassignable(ignored)] : [],
  };
}
