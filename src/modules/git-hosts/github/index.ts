import { z } from 'zod';
import type { JsonObject } from '../../../domain/json.js';
import { defineGitHost } from '../../../infra/hosting/descriptor.js';
import { secretFile, tokenKeys } from '../../../infra/hosting/token.js';
import { secretVariable, text, webUrl } from '../../../infra/settings/values.js';
import { GITHUB } from './profile.js';

const repository = text.regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/NAME');

const app = z.strictObject({
  id: text.regex(/^(?:\d+|Iv[\w.]+)$/, "must be the app's id or its client id"),
  privateKeyEnv: secretVariable('key').default('GITHUB_APP_PRIVATE_KEY'),
  privateKeyFile: secretFile.optional(),
});

const { tokenEnv, ...otherTokenKeys } = tokenKeys('GITHUB_TOKEN');

export const github = defineGitHost({
  profile: GITHUB,
  // Digests are taken over the keys in this order.
  settings: z.strictObject({
    repository,
    tokenEnv,
    apiUrl: webUrl.default('https://api.github.com'),
    ...otherTokenKeys,
    app: app.optional(),
  }),
  repository,
  login: text.regex(/^@?[\w-]+$/, "must be a person's GitHub login; a team cannot be assigned"),
  jobSummaryVariable: 'GITHUB_STEP_SUMMARY',
  ownersFolder: '.github',
  gitHostname: ({ apiUrl }) => new URL(apiUrl).hostname.replace(/^api\./, ''),
  secretVariables: ({ app }) => (app ? [app.privateKeyEnv] : []),
  secretFiles: ['app.privateKeyFile'],
  ownGitToken(settings, parentEnv) {
    const { app } = settings;
    return app && (async () => (await import('./host.js')).readAppToken(settings, app, parentEnv));
  },
  usualPlace: (place) => place.replace(/^ssh\.(?=github\.com\/)/, ''),
  propose({ origin, hostname, steps }): JsonObject | undefined {
    if (steps.length !== 2 || !/(?:^|\.)github\.|\.ghe\.com$/.test(hostname)) return undefined;
    const repository = steps.join('/');
    if (/(?:^|\.)github\.com$/.test(hostname)) return { repository };
    return { repository, apiUrl: hostname.endsWith('.ghe.com') ? `https://api.${hostname}` : `${origin}/api/v3` };
  },
  jobOf: (variables) => ({
    repository: variables.GITHUB_REPOSITORY,
    pull: /^refs\/pull\/(\d+)\//.exec(variables.GITHUB_REF ?? '')?.[1],
  }),
  load: async () => (await import('./host.js')).githubHost,
});
