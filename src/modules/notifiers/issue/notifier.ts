import type { Environment } from '../../../ports/environment.js';
import { UserError } from '../../../domain/errors.js';
import type { Notifier } from '../../../ports/notifier.js';
import type { GitHubClient, Timing } from '../../git-hosts/github/client.js';
import { statusOf } from '../../git-hosts/github/failures.js';
import { keepIssue, unassignable } from '../../git-hosts/github/issues.js';
import { issueSettings } from './settings.js';
import { githubSettings } from '../../git-hosts/github/settings.js';

/** An issue says which ports are open and who opened them. */
async function refusalOf({ api, repository }: GitHubClient, allowPublic: boolean): Promise<string | undefined> {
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
    if (statusOf(error) === 404) return false;
    throw error;
  }
}

export function issueNotifier(
  environment: Environment,
  parentEnv: NodeJS.ProcessEnv,
  timing?: Timing,
): Notifier | undefined {
  const { name } = environment;
  const { github } = githubSettings.read(environment);
  const { issue } = issueSettings.read(environment.notify);
  if (!github || !issue) return undefined;
  const settings = { ...github, repository: issue.repository ?? github.repository };
  const use = async <T>(signal: AbortSignal, work: (client: GitHubClient) => Promise<T>): Promise<T> => {
    const { GitHubClient: Client } = await import('../../git-hosts/github/client.js');
    const outcome = await Client.use({ settings, parentEnv, timing, subject: 'issues' }, signal, async (client) => {
      const refusal = await refusalOf(client, issue.allowPublic);
      return refusal ?? { result: await work(client) };
    });
    if (typeof outcome === 'string') throw new UserError(outcome);
    return outcome.result;
  };
  return {
    interest: 'everything',
    keepsPage: true,
    destination: `github ${settings.apiUrl} ${settings.tokenEnv}`,
    // Octokit spaces the writes.
    gap: 0,
    async send({ page, notice, last }, signal) {
      if (!page) return last;
      const request = { environment: name, label: issue.label, page, notice, memo: last.memo ?? {} };
      return use(signal, (client) => keepIssue(client, request));
    },
    examine: (assignees, signal) =>
      use(signal, async (client) => {
        await client.api.request('GET /repos/{owner}/{repo}/issues', { ...client.repository, per_page: 1 });
        const ignored = [];
        for (const login of assignees) if (!(await canAssign(client, login))) ignored.push(login);
        return {
          found: `the token reads the issues of ${settings.repository}; only a post shows that it may write them`,
          warnings: ignored.length ? [unassignable(ignored)] : [],
        };
      }),
  };
}
