// driftwarden finds its own pull requests, issues and comments by a hidden marker in their text.
import { createHash } from 'node:crypto';
import { readStatus, type GitHubClient } from './client.js';

/** `withdrawn` means that driftwarden closed the pull request. GitHub records only that the token's owner did. */
export type MarkerKind = 'fix' | 'withdrawn' | 'issue' | 'notice' | 'preview';

export interface Marker {
  kind: MarkerKind;
  /** Whether the marker is for the key that was asked about. */
  hasKey: boolean;
}

/** A marker must be on a line of its own, so that a reply which quotes it does not count. */
const MARKER = /^<!-- driftwarden:(fix|withdrawn|issue|notice|preview) ([\da-f]{24}) -->\r?$/m;

/** A marker holds a hash, because the key itself may hold anything, even the end of an HTML comment. */
const hashKey = (key: string): string => createHash('sha256').update(key).digest('hex').slice(0, 24);

export function marked(kind: MarkerKind, key: string, text: string): string {
  return `<!-- driftwarden:${kind} ${hashKey(key)} -->\n${text}`;
}

export function unmarked(body: string): string {
  return body.replace(MARKER, '').trimStart();
}

export function markerIn(body: string | null | undefined, key: string): Marker | undefined {
  const [, kind, digest] = MARKER.exec(body ?? '') ?? [];
  return kind ? { kind: kind as MarkerKind, hasKey: digest === hashKey(key) } : undefined;
}

/** GitHub trims a text, and its editor saves one with CRLF. */
export function isSameText(stored: string | null | undefined, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll('\r\n', '\n').trim();
  return plain(stored ?? '') === plain(wanted);
}

interface Comment {
  id: number | bigint;
  body?: string;
}

/** Gives a test for driftwarden's own posts. An app's token cannot ask who it is, so for an app any bot passes. */
export async function isOwnAuthor({ api }: GitHubClient): Promise<(user: { login: string; type: string }) => boolean> {
  try {
    const { data } = await api.request('GET /user');
    return ({ login }) => login === data.login;
  } catch (error) {
    if (readStatus(error) !== 403) throw error;
    return ({ type }) => type === 'Bot';
  }
}

/** Oldest first. The author is checked, because anybody can copy a marker into a comment that they can then rewrite. */
export async function ownComments(client: GitHubClient, number: number, key: string): Promise<Comment[]> {
  const query = { ...client.repository, issue_number: number, per_page: 100 };
  const all = await client.api.paginate('GET /repos/{owner}/{repo}/issues/{issue_number}/comments', query);
  const withKey = all.filter(({ body }) => markerIn(body, key)?.hasKey);
  if (withKey.length === 0) return [];
  const isOwn = await isOwnAuthor(client);
  return withKey.filter(({ user }) => user && isOwn(user));
}

async function remove({ api, repository }: GitHubClient, { id }: Comment): Promise<void> {
  try {
    await api.request('DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}', { ...repository, comment_id: id });
  } catch (error) {
    if (readStatus(error) !== 404) throw error;
  }
}

/** Leaves exactly one comment with this key, whose text is `body`. The body carries the key's marker. */
export async function keepComment(client: GitHubClient, number: number, key: string, body: string): Promise<void> {
  const { api, repository } = client;
  let comments = await ownComments(client, number, key);
  if (comments.length === 0) {
    const route = 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments';
    await client.createOnce<Comment>(
      async (options) => (await api.request(route, { ...repository, issue_number: number, body, ...options })).data,
      async () => (await ownComments(client, number, key))[0],
    );
    // GitHub does not refuse a duplicate. If two attempts ran at once, both keep the oldest comment.
    comments = await ownComments(client, number, key);
  }
  const [kept, ...duplicates] = comments;
  for (const duplicate of duplicates) await remove(client, duplicate);
  if (!kept || isSameText(kept.body, body)) return;
  await api.request('PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}', {
    ...repository,
    comment_id: kept.id,
    body,
  });
}
