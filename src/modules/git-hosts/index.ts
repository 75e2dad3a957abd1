import type { EnvironmentBlock } from '../../ports/environment.js';
import type { GitHostModule, HostTerms, OpenGitHost, TextLimit } from '../../ports/git-host.js';
import { azureDevOps } from './azure-devops/index.js';
import { forgejo, gitea } from './gitea/index.js';
import { github } from './github/index.js';
import { gitlab } from './gitlab/index.js';

export const GIT_HOSTS: GitHostModule[] = [github, gitlab, azureDevOps, gitea, forgejo];

/** The git host that an environment is configured with, if any. */
export function findGitHost(environment: EnvironmentBlock): GitHostModule | undefined {
  return GIT_HOSTS.find((host) => host.settings(environment) !== undefined);
}

/** The words of the environment's git host, or else the usual ones. */
export function termsOf(environment: EnvironmentBlock): HostTerms {
  return findGitHost(environment)?.terms ?? { pull: 'pull request', issue: 'issue' };
}

export async function openGitHost(
  environment: EnvironmentBlock,
  parentEnv: NodeJS.ProcessEnv,
): Promise<OpenGitHost | undefined> {
  return findGitHost(environment)?.open(environment, parentEnv);
}

/** The Markdown file that a git host's CI shows as the job's summary, if this command runs in such a job. */
export function findJobSummary(variables: NodeJS.ProcessEnv): { file: string; limit: TextLimit } | undefined {
  for (const { jobSummaryVariable, textLimit } of GIT_HOSTS) {
    const file = jobSummaryVariable && variables[jobSummaryVariable];
    if (file) return { file, limit: textLimit };
  }
  return undefined;
}
