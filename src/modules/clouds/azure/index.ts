import { placeInBucket, STORE_PATH } from '../../../infra/store/cloud-store.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { AZURE_VARIABLES } from './identity/variables.js';
import { AZURE_RULES } from './rules/index.js';
import { azureIdentity, azurePrices, azureScope, azureSettings, BLOB_ACCOUNT } from './settings.js';

const STORE_URL = new RegExp(String.raw`^(https://(?:${BLOB_ACCOUNT})/[a-z\d][a-z\d-]{2,62})${STORE_PATH}$`);

export const azure: CloudModule = {
  id: 'azure',
  rules: AZURE_RULES,
  providers: ['azurerm', 'azapi', 'azuread'],
  proposeScope(contents) {
    const resourceGroups = contents.valuesOf('resource', 'azurerm_resource_group', 'name');
    return resourceGroups.length ? { resourceGroups } : undefined;
  },
  schema: {
    environment: azureSettings.keys,
    identity: azureIdentity.keys,
    scope: azureScope.keys,
    prices: azurePrices.keys,
  },
  localFiles: ['identity.azure.tokenFile'],
  target(environment) {
    const { cloud, subscriptionId } = azureSettings.read(environment).azure;
    return [cloud, subscriptionId];
  },
  account: (environment) =>
    azureSettings.read(environment).azure.subscriptionId ?? environment.env.ARM_SUBSCRIPTION_ID?.toLowerCase(),
  identityExample: '{ tenantId: GUID, clientId: GUID, tokenFile: /var/run/secrets/oidc/azure }',
  inheritedVariables: [
    'ARM_*',
    'AZURE_*',
    'ACTIONS_ID_TOKEN_REQUEST_*',
    'IDENTITY_ENDPOINT',
    'IDENTITY_HEADER',
    'MSI_*',
  ],
  variables: AZURE_VARIABLES,
  async load(turns, logs) {
    const { azureCloud } = await import('./cloud.js');
    return (environment, variables) => {
      const { activityLog } = azureSettings.read(environment).azure;
      return azureCloud(variables, turns, activityLog && { ...activityLog, delay: environment.logDelay, index: logs });
    };
  },
  loadPolicyWriter: async () => (await import('./policy/index.js')).AZURE_POLICY,
  loadSavedLog: async () => (await import('./audit/reading.js')).SAVED_ACTIVITY_LOG,
  readSavedInventory: async (path) => (await import('./inventory/inventory-file.js')).readInventoryFile(path),
  async loadPriceList({ settings, variables, cache }) {
    const { azureCloud } = await import('./cloud.js');
    return azureCloud(variables).priceList(settings, cache);
  },
  store: {
    form: 'https://ACCOUNT.blob.core.windows.net/CONTAINER/PREFIX',
    parse(url) {
      const [, containerUrl, path = ''] = STORE_URL.exec(url) ?? [];
      if (!containerUrl) return undefined;
      return {
        ...placeInBucket(containerUrl, path),
        containerUrl,
        openBucket: async (env) => (await import('./storage/store-container.js')).blobContainer(containerUrl, env),
      };
    },
  },
};
