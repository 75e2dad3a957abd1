import { z } from 'zod';
import { flag, oneLine, text, toggledSection } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

export const issueSettings = defineSettings({
  issue: toggledSection(
    z.strictObject({
      repository: text.regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/NAME').optional(),
      // A listing takes labels with commas between them.
      label: oneLine.regex(/^[^,]{1,30}$/, 'must be at most 30 characters, with no comma').default('drift'),
      allowPublic: flag.default(false),
    }),
  ).optional(),
});
