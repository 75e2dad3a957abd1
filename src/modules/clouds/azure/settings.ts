import { z } from 'zod';
import { guid, listOf, oneLine, section, text, webUrl } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

const AzureSettings = z.strictObject({
  cloud: text
    .toLowerCase()
    .pipe(z.enum(['public', 'usgovernment', 'china'], 'must be public, usgovernment or china'))
    .optional(),
  subscriptionId: guid.optional(),
});

export const azureSettings = defineSettings({ azure: section(AzureSettings) });

export const azureIdentity = defineSettings({
  azure: z.strictObject({ tenantId: guid, clientId: guid, tokenFile: text.optional() }).optional(),
});

export const azureScope = defineSettings({ resourceGroups: listOf(oneLine) });

export const azurePrices = defineSettings({ azureUrl: webUrl.default('https://prices.azure.com/api/retail/prices') });
