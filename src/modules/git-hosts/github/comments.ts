import type { GitHubClient } from './client.js';
import { statusOf } from './failures.js';
import { isSameText, markerIn } from './markers.js';

interface Comment {
  id: number | bigint;
  body?: string;
}

/** An app's token cannot ask who it is. */
export async function isOwnAuthor({ api }: GitHubClient): Promise<(user: { login: string; type: string }) => boolean> {
  try {
    const { data } = await api.request('GET /user');
    return ({ login }) => login === data.login;
  } catch (error) {
    if (statusOf(error) !== 403) throw error;
    return ({ type }) => type === 'Bot';
  }
}

/** Oldest first. Anybody can copy a marker, and could then rewrite the proof in a comment that is theirs. */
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
    if (statusOf(error) !== 404) throw error;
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
    // GitHub refuses no second comment, so two attempts that ran at once both keep the oldest.
    comments = await ownComments(client, number, key);
  }
  const [kept, ...doubles] = comments;
  for (const double of doubles) await remove(client, double);
  if (!kept || isSameText(kept.body, body)) return;
  await api.request('PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}', {
    ...repository,
    comment_id: kept.id,
    body,
  });
}
