import { z } from 'zod';
import { defineGitHost, hostAddress } from '../../../infra/hosting/descriptor.js';
import { tokenKeys } from '../../../infra/hosting/token.js';
import { oneLine } from '../../../infra/settings/values.js';
import { locate, usualPlace } from './addresses.js';
import { AZURE_DEVOPS } from './profile.js';

const repository = oneLine.regex(/^[^/\\:.][^/\\:]*\/[^/\\:.][^/\\:]*$/, 'must be PROJECT/NAME');

/** On dev.azure.com, the one step of the path is the organization. */
const isOrganization = (url: string): boolean =>
  !url.includes('/_git/') && (new URL(url).hostname !== 'dev.azure.com' || /^\/[^/]+$/.test(new URL(url).pathname));

export const azureDevOps = defineGitHost({
  profile: AZURE_DEVOPS,
  settings: z.strictObject({
    repository,
    url: hostAddress.pipe(
      z.string().refine(isOrganization, "must be the organization's address, such as https://dev.azure.com/acme"),
    ),
    ...tokenKeys('AZURE_DEVOPS_TOKEN'),
    workItemType: oneLine.optional(),
    areaPath: oneLine.optional(),
  }),
  repository,
  login: oneLine,
  gitHostname: ({ url }) => new URL(url).hostname,
  usualPlace,
  propose: locate,
  jobOf: (variables) => ({
    // A pipeline can also build a repository of another host.
    repository:
      variables.BUILD_REPOSITORY_PROVIDER === 'TfsGit'
        ? `${variables.SYSTEM_TEAMPROJECT ?? ''}/${variables.BUILD_REPOSITORY_NAME ?? ''}`
        : undefined,
    pull: variables.SYSTEM_PULLREQUEST_PULLREQUESTID,
  }),
  load: async () => (await import('./host.js')).azureDevOpsHost,
});
