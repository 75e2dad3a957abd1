import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import { cutText } from '../../domain/text.js';
import { MINUTE } from '../../domain/time.js';
import {
  checkedKey,
  isKey,
  StoreFailure,
  type BlobStore,
  type Change,
  type Content,
  type StoredFile,
} from '../../ports/store.js';

const MOST_ATTEMPTS = 20;
const LONGEST_BACKOFF = 200;
/** The limit for one call with its retries. A large plan has to fit in it, and a stalled download has to end. */
const CALL_TIMEOUT = 5 * MINUTE;

/** One cloud's objects, by their whole names. */
export interface Bucket {
  get(name: string, signal: AbortSignal): Promise<{ content: Buffer; version: string; writeId?: string } | undefined>;
  /**
   * Writes only if the stored version is `over`, where null means no object and undefined means any. It gives false if
   * not, which includes an SDK's retry of a write whose answer was lost. `writeId` is kept in the object's metadata.
   */
  put(
    name: string,
    content: Buffer,
    over: string | null | undefined,
    signal: AbortSignal,
    writeId?: string,
  ): Promise<boolean>;
  delete(name: string, signal: AbortSignal): Promise<void>;
  /** The objects directly below a prefix, and the deeper ones' prefixes. */
  children(prefix: string, signal: AbortSignal): AsyncIterable<string>;
  descendants(prefix: string, signal: AbortSignal): AsyncIterable<StoredFile>;
  /** Words for a known failure, to follow the store's name: "is missing", for example. */
  explain(error: unknown): string | undefined;
}

/** A store in a cloud. `prefix` is empty or ends in a slash, and `url` does not end in one. */
export interface CloudLocation {
  url: string;
  prefix: string;
  /** Loads the cloud's SDK. `env` has the variables that driftwarden itself signs in with. */
  openBucket(env: NodeJS.ProcessEnv): Promise<Bucket>;
}

/** A pattern for the optional path that follows a bucket in a store's URL. It has one group. */
export const STORE_PATH = String.raw`((?:/\w[\w.=-]*)*)/?`;

/** `path` is what `STORE_PATH` matched after the bucket's own URL. */
export function placeInBucket(bucketUrl: string, path: string): Pick<CloudLocation, 'url' | 'prefix'> {
  return { url: bucketUrl + path, prefix: path && `${path.slice(1)}/` };
}

/** A store in a cloud's bucket. The cloud's SDK is loaded at the first call. */
export class CloudStore implements BlobStore {
  readonly location: string;
  private readonly prefix: string;
  private bucket: Promise<Bucket> | undefined;

  constructor(
    { url, prefix }: Pick<CloudLocation, 'url' | 'prefix'>,
    private readonly load: () => Promise<Bucket>,
  ) {
    this.location = url;
    this.prefix = prefix;
  }

  locate(key: string): string {
    return `${this.location}/${checkedKey(key)}`;
  }

  async read(key: string): Promise<Buffer | undefined> {
    return (await this.get(key))?.content;
  }

  async write(key: string, content: Content): Promise<void> {
    await this.retryOnConflict(key, () => this.put(key, content, undefined));
  }

  create(key: string, content: Content): Promise<void> {
    // The write can also be refused because of another writer, whose own write then fails.
    return this.retryOnConflict(
      key,
      async () => (await this.put(key, content, null)) || (await this.get(key)) !== undefined,
    );
  }

  update(key: string, change: Change): Promise<void> {
    const writeId = randomUUID();
    return this.retryOnConflict(key, async () => {
      const current = await this.get(key);
      // The last try was made after all, and `change` must not take its own work for another writer's.
      if (current?.writeId === writeId) return true;
      const content = await change(current?.content);
      return content === undefined || this.put(key, content, current?.version ?? null, writeId);
    });
  }

  remove(key: string): Promise<void> {
    return this.call(key, (bucket, name, signal) => bucket.delete(name, signal));
  }

  list(prefix: string): Promise<string[]> {
    return this.call(prefix, async (bucket, name, signal) => {
      const names: string[] = [];
      for await (const child of bucket.children(`${name}/`, signal))
        names.push(child.slice(name.length + 1).replace(/\/$/, ''));
      // A cloud's console makes a folder as an empty object with the folder's own name.
      return unique(names.filter((name) => name && !name.startsWith('.'))).sort();
    });
  }

  walk(prefix: string): Promise<StoredFile[]> {
    return this.call(prefix, async (bucket, name, signal) => {
      const found: StoredFile[] = [];
      for await (const file of bucket.descendants(`${name}/`, signal))
        found.push({ ...file, key: file.key.slice(this.prefix.length) });
      return found.filter(({ key }) => isKey(key));
    });
  }

  private get(key: string): ReturnType<Bucket['get']> {
    return this.call(key, (bucket, name, signal) => bucket.get(name, signal));
  }

  private put(key: string, content: Content, over: string | null | undefined, writeId?: string): Promise<boolean> {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(content);
    return this.call(key, (bucket, name, signal) => bucket.put(name, bytes, over, signal, writeId));
  }

  private async retryOnConflict(key: string, attempt: () => Promise<boolean>): Promise<void> {
    for (let tries = 0; tries < MOST_ATTEMPTS; tries++) {
      if (await attempt()) return;
      await sleep(Math.random() * LONGEST_BACKOFF);
    }
    throw new StoreFailure(`${this.locate(key)} was changed by another writer each of ${MOST_ATTEMPTS} times.`);
  }

  private async call<T>(
    key: string,
    work: (bucket: Bucket, name: string, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const name = this.prefix + checkedKey(key);
    const bucket = await (this.bucket ??= this.load());
    try {
      return await work(bucket, name, AbortSignal.timeout(CALL_TIMEOUT));
    } catch (error) {
      const fault = bucket.explain(error) ?? `cannot be used: ${cutText(messageOf(error), 300)}`;
      throw new StoreFailure(`The store ${this.location} ${fault}`);
    }
  }
}
