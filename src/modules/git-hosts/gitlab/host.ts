import { createTokenHost } from '../../../infra/hosting/host.js';
import type { Timing } from '../../../infra/hosting/step.js';
import type { GitHost } from '../../../ports/git-host.js';
import { openClient } from './client.js';
import { issueApi } from './issues.js';
import { pullApi } from './merge-requests.js';
import { GITLAB, type GitLabSettings } from './profile.js';

export function gitlabHost(settings: GitLabSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing): GitHost {
  const isJobToken = settings.tokenEnv === 'CI_JOB_TOKEN' && !settings.tokenFile;
  return createTokenHost(settings, {
    profile: GITLAB,
    parentEnv,
    timing,
    connect(step, repository, token) {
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
