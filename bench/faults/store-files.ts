// The store as its administrator reaches it, with none of the product's code.
import { readdirSync, rmSync } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { STORE_URL } from '../../sandbox/aws/cloud.js';
import { STORE } from '../../sandbox/aws/roles.js';

/** A file whose bytes were changed. Neither the change nor its undoing ever replaces what the product wrote meanwhile. */
export interface Altered {
  /** False once the product has replaced or removed the file. */
  isInPlace: () => Promise<boolean>;
  /** One of these two has to be called. */
  restore: () => Promise<void>;
  leave: () => Promise<void>;
}

export interface StoreFiles {
  /** As the configuration gives it. */
  readonly location: string;
  /** Every key below a folder. */
  keys(folder: string): Promise<string[]>;
  read(key: string): Promise<Buffer | undefined>;
  /** Undefined if the file has gone. */
  alter(key: string, change: (bytes: Buffer) => Buffer): Promise<Altered | undefined>;
  remove(key: string): Promise<void>;
}

const absent = (): undefined => undefined;

export class FolderFiles implements StoreFiles {
  constructor(readonly location: string) {}

  keys(folder: string): Promise<string[]> {
    const below = (key: string): string[] => {
      try {
        return readdirSync(join(this.location, key), { withFileTypes: true })
          .filter(({ name }) => !name.startsWith('.'))
          .flatMap((entry) => (entry.isDirectory() ? below(`${key}/${entry.name}`) : `${key}/${entry.name}`));
      } catch {
        // The product removes a folder with its last file, and a fault may have taken the store away.
        return [];
      }
    };
    return Promise.resolve(below(folder));
  }

  read(key: string): Promise<Buffer | undefined> {
    return readFile(join(this.location, key)).catch(absent);
  }

  /** The product replaces a file by renaming another over it, so writes to the open file never reach a later version. */
  async alter(key: string, change: (bytes: Buffer) => Buffer): Promise<Altered | undefined> {
    const file = await open(join(this.location, key), 'r+').catch(absent);
    if (!file) return undefined;
    const backup = await file.readFile();
    const put = async (bytes: Buffer): Promise<void> => {
      await file.write(bytes, 0, bytes.length, 0);
      await file.truncate(bytes.length);
    };
    await put(change(backup));
    return {
      isInPlace: async () => (await file.stat()).nlink > 0,
      restore: () => put(backup).finally(() => file.close()),
      leave: () => file.close(),
    };
  }

  remove(key: string): Promise<void> {
    rmSync(join(this.location, key), { force: true });
    return Promise.resolve();
  }
}

const objectOf = (key: string): { Bucket: string; Key: string } => ({
  Bucket: STORE.BUCKET,
  Key: `${STORE.PREFIX}/${key}`,
});

export class BucketFiles implements StoreFiles {
  readonly location = STORE_URL;

  constructor(private readonly client: S3Client) {}

  async keys(folder: string): Promise<string[]> {
    const { Bucket, Key: Prefix } = objectOf(`${folder}/`);
    const keys = [];
    for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, { Bucket, Prefix }))
      keys.push(...Contents.map(({ Key = '' }) => Key.slice(STORE.PREFIX.length + 1)));
    return keys;
  }

  async read(key: string): Promise<Buffer | undefined> {
    return (await this.get(key))?.bytes;
  }

  async alter(key: string, change: (bytes: Buffer) => Buffer): Promise<Altered | undefined> {
    const backup = await this.get(key);
    const version = backup && (await this.putOver(key, backup.version, change(backup.bytes)));
    if (!version) return undefined;
    return {
      isInPlace: async () => (await this.get(key))?.version === version,
      restore: () => this.putOver(key, version, backup.bytes).then(absent),
      leave: () => Promise.resolve(),
    };
  }

  async remove(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand(objectOf(key)));
  }

  private get(key: string): Promise<{ bytes: Buffer; version: string } | undefined> {
    return this.client.send(new GetObjectCommand(objectOf(key))).then(
      async ({ Body, ETag = '' }) => ({
        bytes: Buffer.from((await Body?.transformToByteArray()) ?? []),
        version: ETag,
      }),
      ifOvertaken,
    );
  }

  private putOver(key: string, IfMatch: string, Body: Buffer): Promise<string | undefined> {
    return this.client
      .send(new PutObjectCommand({ ...objectOf(key), IfMatch, Body }))
      .then(({ ETag }) => ETag, ifOvertaken);
  }
}

function ifOvertaken(error: unknown): undefined {
  if (!['NoSuchKey', 'PreconditionFailed'].includes((error as Error).name)) throw error;
  return undefined;
}
