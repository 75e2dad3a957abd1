import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { guid, text } from '../../../infra/settings/values.js';

const ACTION_GROUP =
  /^\/subscriptions\/[\da-f-]{36}\/resourceGroups\/[^/]+\/providers\/Microsoft\.Insights\/actionGroups\/[^/]+$/i;

export const actionGroup = defineNotifier({
  id: 'actionGroup',
  settings: z.strictObject({
    id: text.regex(ACTION_GROUP, 'must be the resource id of an action group'),
    clientId: guid.optional(),
  }),
  load: async () => (await import('./notifier.js')).actionGroupNotifier,
});
