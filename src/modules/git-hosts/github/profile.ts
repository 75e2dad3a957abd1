import type { TokenSettings } from '../../../infra/hosting/token.js';
import type { HostProfile } from '../../../ports/git-host.js';

export interface AppSettings {
  /** The app's id or its client id. */
  id: string;
  privateKeyEnv: string;
  /** If it is set, the variable is not read. */
  privateKeyFile?: string;
}

export interface GitHubSettings extends TokenSettings {
  repository: string;
  apiUrl: string;
  /** If it is set, no token is read. */
  app?: AppSettings;
}

export const GITHUB: HostProfile = {
  id: 'github',
  terms: { pull: 'pull request', issue: 'issue' },
  // GitHub takes 65,536 characters, and a marker is added to each text.
  textLimit: { host: 'GitHub', characters: 65_000 },
  actedOn: [/(?<=\bgh-)(?=\d)/, /(?<=^skip-checks)(?=:)/],
  addressKey: 'apiUrl',
  rights: {
    pulls: 'read and write access to the pull requests',
    issues: 'read and write access to the issues',
    git: 'the Contents right: read to fetch, and write to push',
  },
};
