import { z } from 'zod';
import { listOf, text, tokenVariable, webUrl } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

const GitHubSettings = z.strictObject({
  repository: text.regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/NAME'),
  tokenEnv: tokenVariable.default('GITHUB_TOKEN'),
  apiUrl: webUrl.default('https://api.github.com'),
});
export type GitHubSettings = z.output<typeof GitHubSettings>;

export const githubSettings = defineSettings({ github: GitHubSettings.optional() });

export const githubOwner = defineSettings({
  github: listOf(text.regex(/^@?[\w-]+$/, "must be a person's GitHub login; a team cannot be assigned")),
});
