import type { TokenSettings } from '../../../infra/hosting/token.js';
import type { HostProfile } from '../../../ports/git-host.js';

export interface GitLabSettings extends TokenSettings {
  /** The project's whole path, with its subgroups. */
  repository: string;
  /** With the path under which a self-managed GitLab is served. */
  url: string;
}

export const GITLAB: HostProfile = {
  id: 'gitlab',
  terms: { pull: 'merge request', issue: 'issue' },
  // GitLab takes a million bytes.
  textLimit: { host: 'GitLab', characters: 200_000 },
  actedOn: [
    // A quick action, such as /merge. Some versions find one even in a code block.
    /^(?= *\/)/,
    // A merge request, an epic, an issue or a milestone.
    /(?<=[!&]|\bgl-)(?=\d)/,
    /(?<=(?<!\w)%)(?=[\w"])/,
    // A title that would mark the merge request as a draft.
    /^(?=draft:)/,
  ],
  addressKey: 'url',
  rights: {
    pulls: 'the api scope, and the Developer role',
    issues: 'the api scope, and the Reporter role',
    git: 'the read_repository scope to fetch, and write_repository and the Developer role to push',
  },
};
