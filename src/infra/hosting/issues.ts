import { createHash } from 'node:crypto';
import { UserError } from '../../domain/errors.js';
import type { Receipt } from '../../domain/notify/channel.js';
import { listSome } from '../../domain/text.js';
import type { HostIssue } from '../../ports/git-host-api.js';
import type { Examined, IssueRequest } from '../../ports/git-host.js';
import { isSameText, isShowing, keepComment, keepOwn, marked, markerIn, type Session } from './comments.js';
import { unlessRefused } from './step.js';

interface IssueMemo {
  number: number;
  /** The logins that driftwarden last assigned. Any other assignee was added by a person, and stays. */
  assigned: string[];
}

const readMemo = ({ memo = {} }: IssueRequest): Partial<IssueMemo> => memo;
const markerKey = (environment: string): string => `issue of ${environment}`;

/** The names that are not present. Hosts ignore the letter case of logins and labels. */
export function lacking(wanted: string[], present: string[]): string[] {
  return wanted.filter((name) => !present.some((other) => other.toLowerCase() === name.toLowerCase()));
}

function listLabels({ api }: Session, { label, environment }: IssueRequest): [shared: string, own: string] {
  const { longestLabel } = api.issues;
  const own = `${label}:${environment}`;
  const digest = createHash('sha256').update(own).digest('hex').slice(0, 6);
  return [label, own.length > longestLabel ? `${own.slice(0, longestLabel - 7)}-${digest}` : own];
}

/** Oldest first. It also looks among unlabelled issues, because a host may drop the labels of a token that lacks a right. */
async function search(session: Session, request: IssueRequest): Promise<HostIssue[]> {
  const listOwn = async (label?: string): Promise<HostIssue[]> =>
    keepOwn(session, await session.api.issues.list(label), markerKey(request.environment));
  const labelled = await listOwn(listLabels(session, request)[1]);
  return (labelled.length ? labelled : await listOwn()).sort((a, b) => a.number - b.number);
}

async function recall({ api }: Session, request: IssueRequest): Promise<HostIssue | undefined> {
  const { number } = readMemo(request);
  const issue = number ? await unlessRefused([404, 410], api.issues.get(number)) : undefined;
  // The configuration may name another repository by now.
  return issue && markerIn(issue.body, markerKey(request.environment))?.hasKey ? issue : undefined;
}

/** No host refuses a duplicate. If two attempts ran at once, both keep the oldest issue. */
async function create(session: Session, request: IssueRequest, body: string): Promise<HostIssue> {
  const { api, step } = session;
  const made = await step.createOnce(
    () => api.issues.create({ title: request.page.title, body, labels: listLabels(session, request) }),
    async () => (await search(session, request))[0],
  );
  const [kept = made, ...duplicates] = await search(session, request);
  for (const duplicate of duplicates.filter(({ isOpen }) => isOpen))
    await api.issues.edit(duplicate, { state: 'duplicate', body: `See #${kept.number}.` });
  return kept;
}

/** A separate call, because one unassignable login would fail the issue's creation. Returns the logins that were ignored. */
async function assign({ api }: Session, issue: HostIssue, wanted: string[], before: string[]): Promise<string[]> {
  const added = lacking(wanted, before);
  const removed = lacking(before, wanted);
  return added.length || removed.length ? api.issues.assign(issue, added, removed) : [];
}

/** Adds the labels, and returns those that the token was not allowed to add. */
async function label({ api }: Session, issue: HostIssue, wanted: string[]): Promise<string[]> {
  const labels = lacking(wanted, issue.labels);
  if (labels.length === 0) return [];
  return lacking(labels, (await unlessRefused([403, 404], api.issues.addLabels(issue, labels))) ?? []);
}

function unassignable({ profile: { id, textLimit } }: Session, logins: string[]): string {
  return `${textLimit.host} does not assign ${listSome(logins)}. Give the owner logins that can be assigned, in owners.NAME.${id}.`;
}

/** Leaves one issue for the environment, which shows the page and carries the comment once. It is safe to repeat. */
export async function keepIssue(session: Session, request: IssueRequest): Promise<Receipt> {
  const { issues } = session.api;
  const { environment, page, comment } = request;
  const memo = readMemo(request);
  const plain = marked('issue', markerKey(environment), page.body);
  // A new issue needs no comment for its first notice. It carries that notice's marker, so that a retry adds none.
  const noticeMarker = comment && marked('notice', comment.id, '');
  const first = noticeMarker ? `${plain}\n\n${noticeMarker}` : plain;
  const found = (await recall(session, request)) ?? (await search(session, request))[0];
  if (!found && !comment && !page.isOpen) return {};
  const issue = found ?? (await create(session, request, first));
  const isInBody = noticeMarker !== undefined && issue.body.includes(noticeMarker.trim());

  const body = isInBody ? first : plain;
  const reopens = page.isOpen && !issue.isOpen;
  if (reopens || !isSameText(issue.title, page.title) || !isShowing(issue, body))
    await issues.edit(issue, { title: page.title, body, ...(reopens && { state: 'open' }) });
  const unlabelled = await label(session, issue, listLabels(session, request));
  const wanted = page.assignees.slice(0, issues.mostAssignees);
  const before = memo.number === issue.number ? (memo.assigned ?? []) : [];
  const ignored = page.isOpen ? await assign(session, issue, wanted, before) : [];
  if (comment && !isInBody)
    await keepComment(session, issues.comments(issue.number), comment.id, marked('notice', comment.id, comment.body));
  if (!page.isOpen && issue.isOpen) await issues.edit(issue, { state: 'completed' });

  const warnings = [
    ...(unlabelled.length ? [`The token may not set the labels ${listSome(unlabelled)}.`] : []),
    ...(ignored.length ? [unassignable(session, ignored)] : []),
  ];
  const kept: IssueMemo = { number: issue.number, assigned: page.isOpen ? lacking(wanted, ignored) : before };
  return { url: issue.url, warning: warnings.join(' ') || undefined, memo: kept };
}

/** Throws if the repository must not get issues. */
export async function requireFitRepository({ api, profile }: Session, allowPublic: boolean): Promise<void> {
  const { name, hasIssues, isPrivate } = await api.issues.readRepository();
  const { issue } = profile.terms;
  const other = 'or name another in notify.issue.repository.';
  if (!hasIssues) throw new UserError(`${name} has its ${issue}s turned off. Turn them on, ${other}`);
  if (!isPrivate && !allowPublic)
    throw new UserError(
      `${name} is public, and its ${issue}s would show the drift. Set notify.issue.allowPublic, ${other}`,
    );
}

export async function examineIssues(session: Session, repository: string, assignees: string[]): Promise<Examined> {
  const { api, profile } = session;
  await api.issues.examine();
  const ignored = [];
  for (const login of assignees) if ((await api.issues.canAssign(login)) === false) ignored.push(login);
  return {
    found: `the token reads the ${profile.terms.issue}s of ${repository}; only a post shows that it may write them`,
    warnings: ignored.length ? [unassignable(session, ignored)] : [],
  };
}
