import type { GitHostModule } from '../../../ports/git-host.js';
import { githubOwner, githubSettings } from './settings.js';

export const github: GitHostModule = {
  id: 'github',
  schema: { environment: githubSettings.keys, owner: githubOwner.keys },
  settings: (environment) => githubSettings.read(environment).github,
  secretVariables(environment) {
    const settings = githubSettings.read(environment).github;
    return settings ? [settings.tokenEnv] : [];
  },
  logins: (owner) => githubOwner.read(owner).github,
};
