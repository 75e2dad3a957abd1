import type { TokenSettings } from '../../../infra/hosting/token.js';
import type { HostProfile } from '../../../ports/git-host.js';

export interface GiteaSettings extends TokenSettings {
  repository: string;
  /** With the path under which the server is served. */
  url: string;
}

function profileOf(id: string, host: string): HostProfile {
  return {
    id,
    terms: { pull: 'pull request', issue: 'issue' },
    // The server sets no limit, but a proxy in front of it often takes only a megabyte.
    textLimit: { host, characters: 200_000 },
    // A pull request's number, and a title that would mark one as a work in progress.
    actedOn: [/(?<=!)(?=\d)/, /^(?=wip:)/],
    addressKey: 'url',
    rights: {
      pulls: 'the scopes write:repository, write:issue and read:user, and its user write access to the pull requests',
      issues: 'the scopes read:repository, write:issue and read:user, and its user write access to the issues',
      git: 'the read:repository scope to fetch, and write:repository and write access to the code to push',
    },
  };
}

export const GITEA = profileOf('gitea', 'Gitea');

/** Forgejo is a fork of Gitea, and has the same API for all that driftwarden calls. */
export const FORGEJO = profileOf('forgejo', 'Forgejo');
