import { createGitHost } from '../../../infra/hosting/host.js';
import type { Timing } from '../../../infra/hosting/step.js';
import { readToken, tokenHolder } from '../../../infra/hosting/token.js';
import type { GitHost, HostProfile } from '../../../ports/git-host.js';
import { openClient } from './client.js';
import { issueApi } from './issues.js';
import type { GiteaSettings } from './profile.js';
import { pullApi } from './pull-requests.js';

export function hostFor(
  profile: HostProfile,
): (settings: GiteaSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing) => GitHost {
  return (settings, parentEnv, timing) =>
    createGitHost({
      profile,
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
            const login = await client.readLogin();
            return (author) => author === login;
          },
          pulls: pullApi(client),
          issues: issueApi(client),
        };
      },
    });
}
