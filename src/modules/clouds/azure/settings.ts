import { z } from 'zod';
import { guid, listOf, oneLine, section, text, webUrl } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

/** A token for Blob Storage is sent only to a host of this form. An emulator has its account in the path. */
export const BLOB_ACCOUNT = String.raw`[a-z\d]{3,24}\.(?:[a-z\d]+\.)?blob\.[a-z\d.-]+(?::\d+)?|127\.0\.0\.1:\d+/[a-z\d]{3,24}`;

/** A diagnostic setting always writes a subscription's Activity Log to this container. */
export const LOG_CONTAINER = 'insights-activity-logs';

const logContainerUrl = text
  .toLowerCase()
  .regex(
    new RegExp(`^https://(?:${BLOB_ACCOUNT})(?:/${LOG_CONTAINER})?/?$`),
    `must be the storage account's URL, such as https://ACCOUNT.blob.core.windows.net/${LOG_CONTAINER}`,
  )
  .transform((url) => url.replace(new RegExp(`(?:/${LOG_CONTAINER})?/?$`), `/${LOG_CONTAINER}`));

const AzureSettings = z.strictObject({
  cloud: text
    .toLowerCase()
    .pipe(z.enum(['public', 'usgovernment', 'china'], 'must be public, usgovernment or china'))
    .optional(),
  subscriptionId: guid.optional(),
  activityLog: z.strictObject({ url: logContainerUrl }).optional(),
});

export const azureSettings = defineSettings({ azure: section(AzureSettings) });

export const azureIdentity = defineSettings({
  azure: z.strictObject({ tenantId: guid, clientId: guid, tokenFile: text.optional() }).optional(),
});

export const azureScope = defineSettings({ resourceGroups: listOf(oneLine) });

export const azurePrices = defineSettings({ azureUrl: webUrl.default('https://prices.azure.com/api/retail/prices') });
