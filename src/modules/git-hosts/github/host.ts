import type { GitHubSettings } from './settings.js';
import { UserError } from '../../../domain/errors.js';
import type { GitHost } from '../../../ports/git-host.js';
import type { GitHubClient, Timing } from './client.js';
import { findOpenPull, keepPreview } from './previews.js';
import { publish, withdraw } from './pull-requests.js';

/** Making one calls nothing, and Octokit loads when it is first used. */
export function githubHost(settings: GitHubSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing): GitHost {
  const use = async <T>(signal: AbortSignal | undefined, work: (client: GitHubClient) => Promise<T>): Promise<T> =>
    (await import('./client.js')).GitHubClient.use({ settings, parentEnv, timing }, signal, work);
  return {
    publish: (request, signal) => use(signal, (client) => publish(client, request)),
    withdraw: (request, signal) => use(signal, (client) => withdraw(client, request)),
    keepPreview: (comment, signal) => use(signal, (client) => keepPreview(client, comment)),
    async openPull(number, signal) {
      const pull = await use(signal, (client) => findOpenPull(client, number));
      if (pull) return pull;
      const { repository, tokenEnv } = settings;
      throw new UserError(`${repository} has no open pull request ${number} that the token in ${tokenEnv} can see.`);
    },
  };
}
