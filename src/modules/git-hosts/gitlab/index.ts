import { z } from 'zod';
import type { JsonObject } from '../../../domain/json.js';
import { defineGitHost, hostAddress } from '../../../infra/hosting/descriptor.js';
import { tokenKeys } from '../../../infra/hosting/token.js';
import { text } from '../../../infra/settings/values.js';
import { GITLAB } from './profile.js';

const repository = text.regex(/^\w[\w.+-]*(?:\/\w[\w.+-]*)+$/, 'must be GROUP/NAME, with any subgroups between them');

export const gitlab = defineGitHost({
  profile: GITLAB,
  settings: z.strictObject({
    repository,
    // The API's own address is what other tools ask for, so it is taken too.
    url: hostAddress.transform((url) => url.replace(/\/api\/v4$/, '')).default('https://gitlab.com'),
    ...tokenKeys('GITLAB_TOKEN'),
  }),
  repository,
  login: text.regex(/^@?[\w.-]+$/, "must be a person's GitLab username; a group cannot be assigned"),
  gitHostname: ({ url }) => new URL(url).hostname,
  usualPlace: (place) => place.replace(/^altssh\.(?=gitlab\.com\/)/, ''),
  propose({ origin, hostname, steps }, files): JsonObject | undefined {
    if (/(?:^|\.)gitlab\.com$/.test(hostname)) return { repository: steps.join('/') };
    // Nothing in a clone's URL tells the path of a server from a group, so only the usual one is recognised.
    if (steps[0] === 'gitlab' && steps.length > 2)
      return { repository: steps.slice(1).join('/'), url: `${origin}/gitlab` };
    const isLikely = hostname.includes('gitlab') || files.includes('.gitlab-ci.yml');
    return isLikely && steps.length > 1 ? { repository: steps.join('/'), url: origin } : undefined;
  },
  jobOf: (variables) => ({ repository: variables.CI_MERGE_REQUEST_PROJECT_PATH, pull: variables.CI_MERGE_REQUEST_IID }),
  load: async () => (await import('./host.js')).gitlabHost,
});
