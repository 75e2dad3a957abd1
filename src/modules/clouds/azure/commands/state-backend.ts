import { textOf } from '../../../../domain/estate/tracked.js';
import type { BackendSettings, StateBackend, StateLocation } from '../../../../domain/fixes/state-point.js';
import { field } from '../../../../domain/json.js';
import { shellCommand } from '../../../../domain/text.js';

function locate({ config, workspace }: BackendSettings): StateLocation {
  return {
    kind: 'blob',
    account: textOf(config, 'storage_account_name'),
    container: textOf(config, 'container_name'),
    blob: textOf(config, 'key') + (workspace === 'default' ? '' : `env:${workspace}`),
  };
}

function downloadCommand(location: StateLocation, version: string, file: string): string {
  const options = [
    '--auth-mode=login',
    `--account-name=${textOf(location, 'account')}`,
    `--container-name=${textOf(location, 'container')}`,
    `--name=${textOf(location, 'blob')}`,
    `--version-id=${version}`,
    `--file=${file}`,
  ];
  return shellCommand('az', 'storage', 'blob', 'download', ...options);
}

export const BLOB_BACKEND: StateBackend = {
  name: 'azurerm',
  locks: () => true,
  // A backend that signs in with the account's key or a SAS token may have an identity that cannot read blobs.
  showsLock: ({ config, env }) =>
    (field(config, 'use_azuread_auth') === true || /^(?:true|1)$/i.test(env.ARM_USE_AZUREAD ?? '')) &&
    !(textOf(config, 'access_key') || textOf(config, 'sas_token') || env.ARM_ACCESS_KEY || env.ARM_SAS_TOKEN),
  toKeepVersions: 'Turn on blob versioning for the storage account.',
  locate,
  describe: ({ account, container, blob }) => [account, container, blob].join('/'),
  downloadCommand,
};
