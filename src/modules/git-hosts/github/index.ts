import { z } from 'zod';
import { defineGitHost } from '../../../infra/settings/descriptors.js';
import { text, tokenVariable, webUrl } from '../../../infra/settings/values.js';

const repository = text.regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/NAME');

export const github = defineGitHost({
  id: 'github',
  settings: z.strictObject({
    repository,
    tokenEnv: tokenVariable.default('GITHUB_TOKEN'),
    apiUrl: webUrl.default('https://api.github.com'),
  }),
  repository,
  login: text.regex(/^@?[\w-]+$/, "must be a person's GitHub login; a team cannot be assigned"),
  // GitHub takes 65,536 characters, and a marker is added to each text.
  textLimit: { host: 'GitHub', characters: 65_000 },
  jobSummaryVariable: 'GITHUB_STEP_SUMMARY',
  secretVariables: ({ tokenEnv }) => [tokenEnv],
  load: async () => (await import('./host.js')).githubHost,
});
