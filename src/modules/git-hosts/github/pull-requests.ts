import type { PullRequest } from '../../../domain/fixes/fix.js';
import { codeBlock } from '../../../domain/markdown.js';
import { cutText } from '../../../domain/text.js';
import type { OpenPull, PreviewComment, PublishRequest, WithdrawRequest } from '../../../ports/git-host.js';
import { readStatus, type GitHubClient } from './client.js';
import { isSameText, keepComment, marked, markerIn, ownComments, unmarked, type Marker } from './comments.js';

const LONGEST_REASON = 2000;

interface Pull extends PullRequest {
  title: string;
  body: string;
  base: string;
  /** Undefined if a person opened the pull request. */
  marker: Marker | undefined;
}

interface Listed {
  number: number;
  html_url: string;
  state: string;
  merged_at: string | null;
  title: string;
  body: string | null;
  base: { ref: string };
}

function toPull({ number, html_url, state, merged_at, title, body, base }: Listed, key: string): Pull {
  const phase = merged_at ? 'merged' : state === 'open' ? 'open' : 'closed';
  return { number, url: html_url, state: phase, title, body: body ?? '', base: base.ref, marker: markerIn(body, key) };
}

/** Newest first. It lists and does not search, because search lags behind a creation. */
async function listPulls({ api, repository }: GitHubClient, branch: string, key: string): Promise<Pull[]> {
  const query = { ...repository, head: `${repository.owner}:${branch}`, state: 'all', per_page: 100 } as const;
  const listed = await api.paginate('GET /repos/{owner}/{repo}/pulls', query);
  // GitHub's own filter is checked again here. The repository is null for a fork that was deleted.
  return listed
    .filter(({ head, base }) => head.ref === branch && (head.repo as { id: number } | null)?.id === base.repo.id)
    .map((pull) => toPull(pull, key))
    .sort((a, b) => b.number - a.number);
}

async function showsFix(client: GitHubClient, { marker, number }: Pull, key: string): Promise<boolean> {
  return marker?.hasKey === true || (await ownComments(client, number, key)).length > 0;
}

/** The branch's open pull request, or else a pull request for this fix that a person merged or closed. */
async function findPull(client: GitHubClient, { branch, base, key }: PublishRequest): Promise<Pull | undefined> {
  const pulls = await listPulls(client, branch, key);
  const open = pulls.filter(({ state }) => state === 'open');
  const current = open.find(({ marker }) => marker?.hasKey) ?? open.find((pull) => pull.base === base);
  if (current) return current;
  for (const pull of pulls.filter(({ state }) => state !== 'open')) {
    const isWithdrawn = pull.state === 'closed' && pull.marker?.kind === 'withdrawn';
    if (await showsFix(client, pull, key)) return isWithdrawn ? undefined : pull;
  }
  return undefined;
}

function openPull(client: GitHubClient, request: PublishRequest): Promise<Pull> {
  const { key, branch, base, title, body } = request;
  const fields = { ...client.repository, head: branch, base, title, body: marked('fix', key, body) };
  return client.createOnce(
    async (options) =>
      toPull((await client.api.request('POST /repos/{owner}/{repo}/pulls', { ...fields, ...options })).data, key),
    () => findPull(client, request),
  );
}

async function edit(
  { api, repository }: GitHubClient,
  { number }: Pull,
  fields: { title?: string; body: string; base?: string; state?: 'closed' },
): Promise<void> {
  await api.request('PATCH /repos/{owner}/{repo}/pulls/{pull_number}', {
    ...repository,
    pull_number: number,
    ...fields,
  });
}

async function update(client: GitHubClient, pull: Pull, request: PublishRequest): Promise<void> {
  const { key, title, base } = request;
  const body = marked('fix', key, request.body);
  // A pull request that a person or another fix opened keeps its description, and gets a comment instead.
  if (!pull.marker?.hasKey) await keepComment(client, pull.number, key, body);
  else if (pull.base !== base) await edit(client, pull, { title, body, base });
  else if (!isSameText(pull.title, title) || !isSameText(pull.body, body)) await edit(client, pull, { title, body });
}

export async function publish(client: GitHubClient, request: PublishRequest): Promise<PullRequest | null> {
  const pull = (await findPull(client, request)) ?? (request.mayOpen ? await openPull(client, request) : undefined);
  if (!pull) return null;
  if (pull.state === 'open') await update(client, pull, request);
  return { number: pull.number, url: pull.url, state: pull.state };
}

export async function withdraw(client: GitHubClient, { key, branch, why }: WithdrawRequest): Promise<void> {
  const reason = codeBlock(cutText(why, LONGEST_REASON).split(/\r?\n/));
  const notice = marked('withdrawn', key, `**driftwarden no longer offers this fix.**\n\n${reason}`);
  for (const pull of await listPulls(client, branch, key)) {
    const { state, marker, number, body } = pull;
    if (state !== 'open' || !(await showsFix(client, pull, key))) continue;
    await keepComment(client, number, key, notice);
    if (marker?.hasKey) await edit(client, pull, { state: 'closed', body: marked('withdrawn', key, unmarked(body)) });
  }
}

/** Undefined if the repository has no open pull request with this number. */
export async function findOpenPull({ api, repository }: GitHubClient, number: number): Promise<OpenPull | undefined> {
  try {
    const { data } = await api.request('GET /repos/{owner}/{repo}/pulls/{pull_number}', {
      ...repository,
      pull_number: number,
    });
    const { head, base, state } = data;
    // The repository is null for a fork that was deleted.
    const isFork = (head.repo as { id: number } | null)?.id !== base.repo.id;
    return state === 'open' ? { number, branch: head.ref, commit: head.sha, base: base.ref, isFork } : undefined;
  } catch (error) {
    if (readStatus(error) === 404) return undefined;
    throw error;
  }
}

export function keepPreview(client: GitHubClient, { number, environment, body }: PreviewComment): Promise<void> {
  const key = `preview of ${environment}`;
  return keepComment(client, number, key, marked('preview', key, body));
}
