import type { EnvironmentBlock } from '../../ports/environment.js';
import type { GitHostModule } from '../../ports/git-host.js';
import { github } from './github/index.js';

export const GIT_HOSTS: GitHostModule[] = [github];

/** The git host that an environment is configured with, if any. */
export function findGitHost(environment: EnvironmentBlock): GitHostModule | undefined {
  return GIT_HOSTS.find((host) => host.settings(environment) !== undefined);
}
