import { AZURE_RULES } from './rules/index.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { AZURE_VARIABLES } from './identity/variables.js';
import { azureIdentity, azurePrices, azureScope, azureSettings } from './settings.js';

export const azure: CloudModule = {
  id: 'azure',
  rules: AZURE_RULES,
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
  variables: AZURE_VARIABLES,
  async load() {
    const { azureCloud } = await import('./cloud.js');
    return (_environment, variables) => azureCloud(variables);
  },
};
