import type { OpenPull, PreviewComment } from '../../../ports/git-host.js';
import type { GitHubClient } from './client.js';
import { keepComment } from './comments.js';
import { statusOf } from './failures.js';
import { marked } from './markers.js';

/** Undefined if the repository has none of that number that is open. */
export async function findOpenPull({ api, repository }: GitHubClient, number: number): Promise<OpenPull | undefined> {
  try {
    const { data } = await api.request('GET /repos/{owner}/{repo}/pulls/{pull_number}', {
      ...repository,
      pull_number: number,
    });
    const { head, base, state } = data;
    // A deleted fork has no repository.
    const isFork = (head.repo as { id: number } | null)?.id !== base.repo.id;
    return state === 'open' ? { number, branch: head.ref, commit: head.sha, base: base.ref, isFork } : undefined;
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw error;
  }
}

export function keepPreview(client: GitHubClient, { number, environment, body }: PreviewComment): Promise<void> {
  const key = `preview of ${environment}`;
  return keepComment(client, number, key, marked('preview', key, body));
}
