import { createGitHost } from '../../../infra/hosting/host.js';
import type { Timing } from '../../../infra/hosting/step.js';
import { readToken, tokenHolder } from '../../../infra/hosting/token.js';
import type { GitHost } from '../../../ports/git-host.js';
import { openClient } from './client.js';
import { issueApi } from './issues.js';
import { pullApi } from './merge-requests.js';
import { GITLAB, type GitLabSettings } from './profile.js';

export function gitlabHost(settings: GitLabSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing): GitHost {
  const isJobToken = settings.tokenEnv === 'CI_JOB_TOKEN' && !settings.tokenFile;
  return createGitHost({
    profile: GITLAB,
    address: settings.url,
    repository: settings.repository,
    holder: tokenHolder(settings),
    parentEnv,
    timing,
    async connect(step, repository) {
      const token = await readToken(settings, parentEnv);
      step.secrets.push(token);
      const client = openClient(step, settings.url, repository, token);
      return {
        async identify() {
          const { username } = await client.users.showCurrentUser();
          return (author) => author === username;
        },
        pulls: pullApi(client),
        issues: issueApi(client),
      };
    },
    advise: (status) =>
      isJobToken && status < 500
        ? "A job's own token cannot write merge requests or issues. Use an access token with the api scope."
        : undefined,
  });
}
