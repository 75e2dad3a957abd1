import { UserError } from '../../../domain/errors.js';
import { capital } from '../../../domain/text.js';
import { createTokenHost } from '../../../infra/hosting/host.js';
import type { Timing } from '../../../infra/hosting/step.js';
import { tokenHolder } from '../../../infra/hosting/token.js';
import type { GitHost } from '../../../ports/git-host.js';
import { openClient } from './client.js';
import { AZURE_DEVOPS, type AzureDevOpsSettings } from './profile.js';
import { pullApi } from './pull-requests.js';
import { workItemApi } from './work-items.js';

export function azureDevOpsHost(settings: AzureDevOpsSettings, parentEnv: NodeJS.ProcessEnv, timing?: Timing): GitHost {
  const holder = tokenHolder(settings);
  return createTokenHost(settings, {
    profile: AZURE_DEVOPS,
    parentEnv,
    timing,
    connect(step, repository, token) {
      const client = openClient(step, settings.url, repository, token);
      return {
        async identify() {
          const id = (await client.locations.getConnectionData()).authenticatedUser?.id;
          if (!id) throw new UserError(`Azure DevOps does not say who has ${holder.name}. Check azureDevOps.url.`);
          return (author) => author === id;
        },
        pulls: pullApi(client),
        issues: workItemApi(client, settings),
      };
    },
    advise(status, message) {
      // It answers a missing scope as it does a wrong token.
      if (status === 401)
        return `${capital(holder.name)} is wrong or has expired, or lacks a scope: Code, Work Items, or Project and Team. ${holder.renewal}`;
      if (/^TF401320|^TF401347/.test(message))
        return 'Check azureDevOps.areaPath, and set azureDevOps.workItemType to a type that needs only a title.';
      return undefined;
    },
  });
}
