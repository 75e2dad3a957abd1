import type { HttpClient, PipelineResponse } from '@azure/core-rest-pipeline';
import { UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { StateRequest, StateStart } from '../../../../ports/cloud.js';
import { AzureClients } from '../clients.js';
import { describeAzureFailure, READ_BLOBS } from '../failures.js';

async function getStateBlob(
  env: Variables,
  { location, config, bytes }: StateRequest,
  signal: AbortSignal,
  httpClient?: HttpClient,
): Promise<PipelineResponse> {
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
    return await clients.getBlobStart(account, path, bytes, signal);
  } catch (error) {
    throw new UserError(describeAzureFailure(error, 'the state blob', READ_BLOBS));
  }
}

export async function readStateBlob(...args: Parameters<typeof getStateBlob>): Promise<StateStart> {
  const { headers, bodyAsText } = await getStateBlob(...args);
  return { version: headers.get('x-ms-version-id') ?? null, start: bodyAsText ?? '' };
}

/** The lock is a lease on the state's blob, which the engine describes in the blob's metadata. */
export async function readBlobLease(
  env: Variables,
  request: Omit<StateRequest, 'bytes'>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { headers } = await getStateBlob(env, { ...request, bytes: 1 }, signal);
  if (headers.get('x-ms-lease-status') === 'unlocked') return undefined;
  return Buffer.from(headers.get('x-ms-meta-terraformlockid') ?? '', 'base64').toString();
}
