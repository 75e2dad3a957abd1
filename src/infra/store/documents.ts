import { UserError } from '../../domain/errors.js';
import type { BlobStore } from '../../ports/store.js';
import { Damage } from './damage.js';
import { FORMAT_VERSION, parseDocument, UnreadableDocument } from './parse.js';

type Edit<T> = (current: T | undefined) => T | undefined | Promise<T | undefined>;

const textOf = (document: object): string => JSON.stringify({ formatVersion: FORMAT_VERSION, ...document });

/** JSON documents, each with its format version. One that fails the schema of its kind is an error, never absent. */
export class Documents {
  readonly damage: Damage;

  constructor(private readonly blobs: BlobStore) {
    this.damage = new Damage(blobs);
  }

  write(key: string, document: object): Promise<void> {
    return this.blobs.write(key, textOf(document));
  }

  async read<T>(key: string): Promise<T | undefined> {
    return (await this.parse(key, await this.blobs.read(key))) as T | undefined;
  }

  async require<T>(key: string): Promise<T> {
    const document = await this.read<T>(key);
    if (document) return document;
    throw new UserError(
      `${this.blobs.locate(key)} is missing. Retention removed it, or the worker uses another store.`,
    );
  }

  /** For a document with more than one writer. `change` may run again, and gives nothing to leave it as it is. */
  update<T extends object>(key: string, change: Edit<T>): Promise<void> {
    return this.blobs.update(key, async (bytes) => {
      const document = await change((await this.parse(key, bytes)) as T | undefined);
      return document && textOf(document);
    });
  }

  /** The same, for a writer that has all that a damaged one held, or can do without. The damaged one is copied first. */
  updateOrReplace<T extends object>(key: string, change: Edit<T>): Promise<void> {
    return this.blobs.update(key, async (bytes) => {
      const current = await this.parse(key, bytes).catch(async (error: unknown) => {
        if (!bytes || !(error instanceof UnreadableDocument) || !error.isDamaged) throw error;
        await this.damage.setAside(key, bytes);
      });
      const document = await change(current as T | undefined);
      return document && textOf(document);
    });
  }

  private async parse(key: string, bytes: Buffer | undefined): Promise<object | undefined> {
    if (!bytes) return undefined;
    const parsed = parseDocument(key, this.blobs.locate(key), bytes);
    if (!(parsed instanceof UnreadableDocument)) return parsed;
    await this.damage.note(key, bytes);
    throw parsed;
  }
}
