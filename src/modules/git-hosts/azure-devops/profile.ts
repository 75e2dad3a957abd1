import type { TokenSettings } from '../../../infra/hosting/token.js';
import type { HostProfile } from '../../../ports/git-host.js';

export interface AzureDevOpsSettings extends TokenSettings {
  /** PROJECT/NAME. */
  repository: string;
  /** The organization's, or a server's with its collection. */
  url: string;
  /** The default is the type that the project's process has for a task. */
  workItemType?: string;
  areaPath?: string;
}

export const AZURE_DEVOPS: HostProfile = {
  id: 'azureDevOps',
  terms: { pull: 'pull request', issue: 'work item' },
  // A pull request's comment takes 150,000 characters. A work item's description takes a million, which escapes as HTML fit in.
  textLimit: { host: 'Azure DevOps', characters: 140_000 },
  descriptionLimit: 4000,
  actedOn: [
    // A mention by id, and a pull request's number.
    /(?<=@)(?=\\?<)/,
    /(?<=!)(?=\d)/,
    // Two more ways to skip a pipeline.
    /(?<=\*\*\*no_)(?=ci)/,
    /(?<=skip-checks)(?=:)/,
  ],
  addressKey: 'url',
  rights: {
    pulls: 'the scope Code (read and write), and its user the right to contribute to the pull requests',
    issues:
      'the scopes Work Items (read and write) and Project and Team (read), and its user the right to edit the work items',
    git: 'the scope Code (read and write), and the Contribute and Create branch rights to push',
  },
};
