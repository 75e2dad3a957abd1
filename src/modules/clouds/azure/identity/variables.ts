import type { CloudVariables, Variables } from '../../../../infra/process/environment.js';
import type { Environment } from '../../../../ports/environment.js';
import { azureIdentity, azureSettings } from '../settings.js';

const TOKEN_SOURCES = ['ARM_OIDC_*', 'ACTIONS_ID_TOKEN_REQUEST_*'];

function federation({ identity }: Environment, parent: NodeJS.ProcessEnv): Variables {
  const { azure } = azureIdentity.read(identity);
  if (!azure) return {};
  const signIn = { ARM_USE_OIDC: 'true', ARM_TENANT_ID: azure.tenantId, ARM_CLIENT_ID: azure.clientId };
  const file = azure.tokenFile ?? parent.ARM_OIDC_TOKEN_FILE_PATH ?? parent.AZURE_FEDERATED_TOKEN_FILE;
  if (file) return { ...signIn, ARM_OIDC_TOKEN_FILE_PATH: file };
  const url = parent.ARM_OIDC_REQUEST_URL ?? parent.ACTIONS_ID_TOKEN_REQUEST_URL;
  const token = parent.ARM_OIDC_REQUEST_TOKEN ?? parent.ACTIONS_ID_TOKEN_REQUEST_TOKEN;
  return url && token ? { ...signIn, ARM_OIDC_REQUEST_URL: url, ARM_OIDC_REQUEST_TOKEN: token } : signIn;
}

export const AZURE_VARIABLES: CloudVariables = {
  credentials: [
    'ARM_CLIENT_*',
    'ARM_TENANT_ID',
    'ARM_ACCESS_KEY',
    'ARM_SAS_TOKEN',
    'ARM_MSI_*',
    'ARM_ADO_*',
    ...TOKEN_SOURCES,
    'ARM_USE_OIDC',
    'ARM_USE_AKS_WORKLOAD_IDENTITY',
    'AZURE_*',
    'IDENTITY_ENDPOINT',
    'IDENTITY_HEADER',
    'MSI_*',
  ],
  fallbacksOff: { ARM_USE_CLI: 'false', ARM_USE_MSI: 'false' },
  of(environment, parent) {
    const { cloud, subscriptionId } = azureSettings.read(environment).azure;
    return {
      ...federation(environment, parent),
      ...(cloud && { ARM_ENVIRONMENT: cloud }),
      ...(subscriptionId && { ARM_SUBSCRIPTION_ID: subscriptionId }),
    };
  },
};
