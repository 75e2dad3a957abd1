import type { HttpClient } from '@azure/core-rest-pipeline';
import { UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { StateRequest, StateStart } from '../../../../ports/cloud.js';
import { AzureClients } from '../clients.js';
import { describeAzureFailure } from '../failures.js';

const READ_BLOBS = 'Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read';

export async function readStateBlob(
  env: Variables,
  { location, config, bytes }: StateRequest,
  signal: AbortSignal,
  httpClient?: HttpClient,
): Promise<StateStart> {
  // The account becomes part of the host that is sent a token.
  const account = textOf(location, 'account');
  if (location.kind !== 'blob' || !/^[a-z\d]{3,24}$/.test(account))
    throw new UserError('the backend names no storage account');
  const own = {
    ARM_ENVIRONMENT: textOf(config, 'environment'),
    ARM_METADATA_HOSTNAME: textOf(config, 'metadata_host'),
  };
  const given = Object.entries(own).filter(([, value]) => value);
  const clients = new AzureClients({ ...env, ...Object.fromEntries(given) }, httpClient);
  try {
    const path = `/${textOf(location, 'container')}/${textOf(location, 'blob')}`;
    const { headers, bodyAsText } = await clients.getBlobStart(account, path, bytes, signal);
    return { version: headers.get('x-ms-version-id') ?? null, start: bodyAsText ?? '' };
  } catch (error) {
    throw new UserError(describeAzureFailure(error, 'the state blob', READ_BLOBS));
  }
}
