import { UserError } from '../../domain/errors.js';
import type { BlobStore } from '../../ports/store.js';
import { Damage } from './damage.js';
import { passFence } from './fence.js';
import { FORMAT_VERSION, parseDocument, UnreadableDocument } from './parse.js';

type Edit<T> = (current: T | undefined) => T | undefined | Promise<T | undefined>;

const serialise = (document: object): string => JSON.stringify({ formatVersion: FORMAT_VERSION, ...document });

/** JSON documents, each with its format version. A document that fails its schema is an error, and never reads as absent. */
export class Documents {
  readonly damage: Damage;

  constructor(private readonly blobs: BlobStore) {
    this.damage = new Damage(blobs);
  }

  async write(key: string, document: object): Promise<void> {
    passFence();
    await this.blobs.write(key, serialise(document));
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

  /** For a document with more than one writer. `change` may run again, and returns undefined to write nothing. */
  update<T extends object>(key: string, change: Edit<T>): Promise<void> {
    return this.blobs.update(key, async (bytes) => {
      const document = await change((await this.parse(key, bytes)) as T | undefined);
      return document && serialise(document);
    });
  }

  /** As `update`, but a damaged document is copied aside and then replaced. For a writer that does not need its content. */
  updateOrReplace<T extends object>(key: string, change: Edit<T>): Promise<void> {
    return this.blobs.update(key, async (bytes) => {
      const current = await this.parse(key, bytes).catch(async (error: unknown) => {
        if (!bytes || !(error instanceof UnreadableDocument) || !error.isDamaged) throw error;
        await this.damage.setAside(key, bytes);
      });
      const document = await change(current as T | undefined);
      return document && serialise(document);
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
