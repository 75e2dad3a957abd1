import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { fromNodeProviderChain } from '@aws-sdk/credential-providers';
import { SECOND } from '../../../../domain/time.js';
import type { Bucket } from '../../../../infra/store/cloud-store.js';
import { agentsFor, requestHandlerFor } from '../clients.js';
import { isDenied } from '../failures.js';

const LOST_RACE = ['PreconditionFailed', 'ConditionalRequestConflict', 'NoSuchKey'];

const nameOf = (error: unknown): string => (error as Error).name;

/**
 * The store signs in through the SDK's default chain, so it uses this process's identity and never an environment's.
 */
export function s3Bucket(Bucket: string, region: string | undefined, parentEnv: NodeJS.ProcessEnv): Bucket {
  const client = new S3Client({
    region,
    followRegionRedirects: true,
    maxAttempts: 5,
    credentials: fromNodeProviderChain({ clientConfig: { requestHandler: requestHandlerFor(parentEnv) } }),
    requestHandler: { ...agentsFor(parentEnv), socketTimeout: 20 * SECOND },
  });
  return {
    async get(Key, abortSignal) {
      try {
        const { Body, ETag = '', Metadata } = await client.send(new GetObjectCommand({ Bucket, Key }), { abortSignal });
        const content = Buffer.from((await Body?.transformToByteArray()) ?? []);
        return { content, version: ETag, writeId: Metadata?.write };
      } catch (error) {
        if (nameOf(error) === 'NoSuchKey') return undefined;
        throw error;
      }
    },
    async put(Key, Body, over, abortSignal, writeId) {
      const Metadata = writeId ? { write: writeId } : undefined;
      const condition = over === null ? { IfNoneMatch: '*' } : { IfMatch: over };
      try {
        await client.send(new PutObjectCommand({ Bucket, Key, Body, Metadata, ...condition }), { abortSignal });
        return true;
      } catch (error) {
        if (LOST_RACE.includes(nameOf(error))) return false;
        throw error;
      }
    },
    async delete(Key, abortSignal) {
      await client.send(new DeleteObjectCommand({ Bucket, Key }), { abortSignal });
    },
    async *children(Prefix, abortSignal) {
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix, Delimiter: '/' }, { abortSignal })) {
        for (const { Key = '' } of page.Contents ?? []) yield Key;
        for (const folder of page.CommonPrefixes ?? []) yield folder.Prefix ?? '';
      }
    },
    async *descendants(Prefix, abortSignal) {
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix }, { abortSignal })) {
        for (const { Key = '', Size = 0, LastModified = new Date() } of page.Contents ?? [])
          yield { key: Key, size: Size, writtenAt: LastModified.getTime() };
      }
    },
    explain(error) {
      if (nameOf(error) === 'NoSuchBucket') return 'is missing: there is no such bucket.';
      if (isDenied(error)) return 'denies access. Give the AWS identity of this process policies/aws/store.json.';
      if (nameOf(error) === 'CredentialsProviderError') return 'cannot be used: this process has no AWS credentials.';
      if ((error as Error).message === 'Region is missing')
        return 'has no region. Add ?region=REGION to it, or set AWS_REGION.';
      return undefined;
    },
  };
}
