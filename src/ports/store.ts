import { UserError } from '../domain/errors.js';

export type Content = string | Uint8Array;

/** Returns the new content, or nothing to leave the file as it is. It may be called more than once. */
export type Change = (current: Buffer | undefined) => Content | undefined | Promise<Content | undefined>;

export interface StoredFile {
  key: string;
  size: number;
  /** In milliseconds, by the store's clock. */
  writtenAt: number;
}

/** The store itself is missing, full, denied or out of reach. This never means that a key is free. */
export class StoreFailure extends UserError {
  override name = 'StoreFailure';
}

/** Bytes by key. Keys are paths with `/`, and a folder exists for as long as it holds something. */
export interface BlobStore {
  /** The folder or URL at which a person finds the store. */
  readonly location: string;
  read(key: string): Promise<Buffer | undefined>;
  /** A reader sees the old content or the new, never a part. */
  write(key: string, content: Content): Promise<void>;
  /** Writes only if the key is free. */
  create(key: string, content: Content): Promise<void>;
  /** Reads and writes, with no other update in between. */
  update(key: string, change: Change): Promise<void>;
  remove(key: string): Promise<void>;
  /** The names directly below a prefix, in order. */
  list(prefix: string): Promise<string[]>;
  /** Every file below a prefix, however deep. */
  walk(prefix: string): Promise<StoredFile[]>;
  locate(key: string): string;
}

export function isKey(key: string): boolean {
  return key.split('/').every((part) => /^\.?\w[\w.-]*$/.test(part));
}

export function checkedKey(key: string): string {
  if (isKey(key)) return key;
  throw new Error(`"${key}" is not a store key`);
}
