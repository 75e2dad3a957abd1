import { createTokenHost } from '../../../infra/hosting/host.js';
import type { Timing } from '../../../infra/hosting/step.js';
import type { GitHost, HostProfile } from '../../../ports/git-host.js';
import { openClient } from './client.js';
import { issueApi } from './issues.js';
import type { GiteaSettings } from './profile.js';
import { pullApi } from './pull-requests.js';

export function hostFor(
  profile: HostProfile,
): (settings: GiteaSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing) => GitHost {
  return (settings, parentEnv, timing) =>
    createTokenHost(settings, {
      profile,
      parentEnv,
      timing,
      connect(step, repository, token) {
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
