import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { flag, oneLine, text } from '../../../infra/settings/values.js';

export const issue = defineNotifier({
  id: 'issue',
  settings: z.strictObject({
    repository: text.optional(),
    // A git host's API lists issues by labels with commas between them.
    label: oneLine.regex(/^[^,]{1,30}$/, 'must be at most 30 characters, with no comma').default('drift'),
    allowPublic: flag.default(false),
  }),
  onGitHost({ repository }, host) {
    const issues = host.repository.optional().safeParse(repository).error?.issues ?? [];
    return issues.map(({ message }) => ({ path: ['repository'], message }));
  },
  load: async () => (await import('./notifier.js')).issueNotifier,
});
