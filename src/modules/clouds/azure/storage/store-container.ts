import { buffer } from 'node:stream/consumers';
import type { TokenCredential } from '@azure/identity';
import { ContainerClient, newPipeline } from '@azure/storage-blob';
import { hasCode } from '../../../../domain/errors.js';
import { SECOND } from '../../../../domain/time.js';
import { NetworkAgent } from '../../../../infra/http/agent.js';
import { childEnvironment } from '../../../../infra/process/environment.js';
import type { Bucket } from '../../../../infra/store/cloud-store.js';
import { AzureClients } from '../clients.js';
import { cloudOfStorageHost } from '../endpoints.js';
import { statusOf } from '../failures.js';
import { AZURE_VARIABLES } from '../identity/variables.js';

const LOST_RACE = ['ConditionNotMet', 'BlobAlreadyExists', 'BlobNotFound'];

/** The SDK keeps each token until it is about to expire, so the store signs in about once an hour. */
function ownCredential(host: string, parentEnv: NodeJS.ProcessEnv): TokenCredential {
  const cloud = cloudOfStorageHost(host);
  const env = childEnvironment(
    parentEnv,
    ['ARM_*', ...AZURE_VARIABLES.credentials],
    cloud ? { ARM_ENVIRONMENT: cloud } : {},
  );
  return { getToken: async (...request) => (await new AzureClients(env).credential()).getToken(...request) };
}

/** `env` chooses the proxy and the trusted authorities. */
export function openContainer(
  containerUrl: string,
  credential: TokenCredential,
  env: NodeJS.ProcessEnv,
): ContainerClient {
  const retryOptions = { maxTries: 5, retryDelayInMs: SECOND / 4, maxRetryDelayInMs: 2 * SECOND };
  const pipeline = newPipeline(credential, { retryOptions });
  const agent = new NetworkAgent(env);
  pipeline.factories.push({
    create: (next) => ({ sendRequest: (request) => next.sendRequest(Object.assign(request, { agent })) }),
  });
  return new ContainerClient(containerUrl, pipeline);
}

/** The store signs in with this process's variables, and never with an environment's. */
export function blobContainer(containerUrl: string, parentEnv: NodeJS.ProcessEnv): Bucket {
  const container = openContainer(containerUrl, ownCredential(new URL(containerUrl).hostname, parentEnv), parentEnv);
  return {
    async get(name, abortSignal) {
      try {
        const {
          readableStreamBody,
          etag = '',
          metadata,
        } = await container.getBlobClient(name).download(0, undefined, { abortSignal });
        const content = readableStreamBody ? await buffer(readableStreamBody) : Buffer.alloc(0);
        return { content, version: etag, writeId: metadata?.write };
      } catch (error) {
        if (hasCode(error, 'BlobNotFound')) return undefined;
        throw error;
      }
    },
    async put(name, content, over, abortSignal, writeId) {
      const metadata = writeId ? { write: writeId } : undefined;
      const conditions = over === null ? { ifNoneMatch: '*' } : { ifMatch: over };
      try {
        await container.getBlockBlobClient(name).upload(content, content.length, { conditions, metadata, abortSignal });
        return true;
      } catch (error) {
        if (LOST_RACE.some((code) => hasCode(error, code))) return false;
        throw error;
      }
    },
    async delete(name, abortSignal) {
      await container.getBlobClient(name).deleteIfExists({ abortSignal });
    },
    async *children(prefix, abortSignal) {
      for await (const { name } of container.listBlobsByHierarchy('/', { prefix, abortSignal })) yield name;
    },
    async *descendants(prefix, abortSignal) {
      for await (const { name, properties } of container.listBlobsFlat({ prefix, abortSignal }))
        yield { key: name, size: properties.contentLength ?? 0, writtenAt: properties.lastModified.getTime() };
    },
    explain(error) {
      if (hasCode(error, 'ContainerNotFound')) return 'is missing: there is no such container.';
      if (statusOf(error) !== 401 && statusOf(error) !== 403) return undefined;
      const mend =
        "Give the Azure identity of this process policies/azure/store.json, and check the account's firewall.";
      return `denies access (${(error as { code?: string }).code ?? 'no reason given'}). ${mend}`;
    },
  };
}
