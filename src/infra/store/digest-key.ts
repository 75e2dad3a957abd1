import { createHash, createHmac, randomBytes } from 'node:crypto';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import { StoreFailure, type BlobStore } from '../../ports/store.js';

export const DIGEST_KEY = 'digest.key';
const KEY_BYTES = 32;

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

const keyedHashWith =
  (key: Buffer): KeyedHash =>
  (text) =>
    createHmac('sha256', key).update(text).digest('hex').slice(0, 32);

const idOf = (key: Buffer): string => keyedHashWith(key)('the store').slice(0, 12);

/**
 * Digests cover secret values, so they are keyed: a bare hash of a password could be guessed offline. The key is the
 * first thing in a store, so it also tells this store from an emptied store, or from another store at the same place.
 */
export class DigestKey {
  private expected: string | undefined;

  constructor(private readonly blobs: BlobStore) {}

  async keyedHash(): Promise<KeyedHash> {
    return keyedHashWith(await this.load());
  }

  /** The id reveals nothing about the key, so it can be shown and kept in Temporal. */
  async storeId(): Promise<string> {
    return idOf(await this.load());
  }

  /** From now on, a store with any other id is an error, and a missing key is not created. */
  async expect(storeId: string): Promise<void> {
    this.expected = storeId;
    await this.load();
  }

  /** Throws if the store has been lost or swapped. Call it before taking a missing file as one that was never written. */
  async confirm(): Promise<void> {
    if (this.expected) await this.load();
  }

  private async load(): Promise<Buffer> {
    let key = await this.blobs.read(DIGEST_KEY);
    if (!key && !this.expected) {
      await this.blobs.create(DIGEST_KEY, randomBytes(KEY_BYTES));
      key = await this.blobs.read(DIGEST_KEY);
    }
    if (key?.length === KEY_BYTES && idOf(key) === (this.expected ??= idOf(key))) return key;
    if (key && key.length !== KEY_BYTES)
      throw new StoreFailure(
        `${this.blobs.locate(DIGEST_KEY)} is damaged: it has ${key.length} bytes, not ${KEY_BYTES}. Restore it from a backup. If you have none, delete it and start one worker as "driftwarden worker --new-store", which voids open approvals.`,
      );
    const found = key ? `has another ${DIGEST_KEY} than the one in use` : `is missing, or has lost its ${DIGEST_KEY}`;
    throw new StoreFailure(
      `The store ${this.blobs.location} ${found}. Workers and commands must share one store: check "store", or restore it. To give up its records, start one worker as "driftwarden worker --new-store".`,
    );
  }
}
