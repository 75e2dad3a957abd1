import { UserError } from '../../../domain/errors.js';
import type { GitHost, IssueSettings, IssueTracker } from '../../../ports/git-host.js';
import { GitHubClient, type GitHubAccess, type GitHubSettings, type Timing } from './client.js';
import { examineIssues, findRefusal, keepIssue } from './issues.js';
import { findOpenPull, keepPreview, publish, withdraw } from './pull-requests.js';

function issueTracker(host: GitHubAccess, { repository, allowPublic }: IssueSettings): IssueTracker {
  const settings = { ...host.settings, repository: repository ?? host.settings.repository };
  async function use<T>(signal: AbortSignal, work: (client: GitHubClient) => Promise<T>): Promise<T> {
    const outcome = await GitHubClient.use({ ...host, settings, subject: 'issues' }, signal, async (client) => {
      // Returned and not thrown, because the client would report an error as a failure of GitHub.
      const refusal = await findRefusal(client, allowPublic);
      return refusal ?? { result: await work(client) };
    });
    if (typeof outcome === 'string') throw new UserError(outcome);
    return outcome.result;
  }
  return {
    destination: `github ${settings.apiUrl} ${settings.tokenEnv}`,
    keepIssue: (request, signal) => use(signal, (client) => keepIssue(client, request)),
    examine: (assignees, signal) => use(signal, (client) => examineIssues(client, assignees)),
  };
}

export function githubHost(settings: GitHubSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing): GitHost {
  const access = { settings, parentEnv, timing };
  return {
    publish: (request, signal) => GitHubClient.use(access, signal, (client) => publish(client, request)),
    withdraw: (request, signal) => GitHubClient.use(access, signal, (client) => withdraw(client, request)),
    keepPreview: (comment, signal) => GitHubClient.use(access, signal, (client) => keepPreview(client, comment)),
    async openPull(number, signal) {
      const pull = await GitHubClient.use(access, signal, (client) => findOpenPull(client, number));
      if (pull) return pull;
      const { repository, tokenEnv } = settings;
      throw new UserError(`${repository} has no open pull request ${number} that the token in ${tokenEnv} can see.`);
    },
    issues: (issueSettings) => issueTracker(access, issueSettings),
  };
}
