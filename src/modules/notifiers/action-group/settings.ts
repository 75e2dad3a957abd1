import { z } from 'zod';
import { guid, text, toggledSection } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

const ACTION_GROUP =
  /^\/subscriptions\/[\da-f-]{36}\/resourceGroups\/[^/]+\/providers\/Microsoft\.Insights\/actionGroups\/[^/]+$/i;

export const actionGroupSettings = defineSettings({
  actionGroup: toggledSection(
    z.strictObject({
      id: text.regex(ACTION_GROUP, 'must be the resource id of an action group'),
      clientId: guid.optional(),
    }),
  ).optional(),
});
