import { z } from 'zod';
import { defineGitHost, hostAddress } from '../../../infra/hosting/descriptor.js';
import { tokenKeys } from '../../../infra/hosting/token.js';
import { text } from '../../../infra/settings/values.js';
import type { GitHostModule, HostProfile } from '../../../ports/git-host.js';
import { FORGEJO, GITEA } from './profile.js';

const repository = text.regex(/^\w[\w.-]*\/(?!\.\.?$)[\w.-]+$/, 'must be OWNER/NAME');

/** `usualHosts` matches the names of servers that run it. */
function defineFlavour(profile: HostProfile, usualHosts: RegExp): GitHostModule {
  const { id } = profile;
  return defineGitHost({
    profile,
    settings: z.strictObject({
      repository,
      // The API's own address is what other tools ask for, so it is taken too.
      url: hostAddress.transform((url) => url.replace(/\/api\/v1$/, '')),
      ...tokenKeys(`${id.toUpperCase()}_TOKEN`),
    }),
    repository,
    login: text.regex(/^@?[\w.-]+$/, "must be a person's username; a team cannot be assigned"),
    gitHostname: ({ url }) => new URL(url).hostname,
    propose({ origin, hostname, steps }, files) {
      const isLikely = usualHosts.test(hostname) || files.some((file) => file.startsWith(`.${id}/`));
      if (!isLikely || steps.length < 2) return undefined;
      return { repository: steps.slice(-2).join('/'), url: [origin, ...steps.slice(0, -2)].join('/') };
    },
    // Its Actions keep the names of GitHub's variables.
    jobOf: (variables) => ({
      repository: variables.GITHUB_REPOSITORY,
      pull: /^refs\/pull\/(\d+)\//.exec(variables.GITHUB_REF ?? '')?.[1],
    }),
    load: async () => (await import('./host.js')).hostFor(profile),
  });
}

export const gitea = defineFlavour(GITEA, /gitea/);
export const forgejo = defineFlavour(FORGEJO, /forgejo|^codeberg\.org$/);
