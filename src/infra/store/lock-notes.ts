import type { LockNote } from '../../domain/own-lock.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { home } from './layout.js';
import { skipUnreadable } from './parse.js';

const MOST_NOTES = 20;

const folderOf = (environment: string): string => `${home(environment)}/locks`;
const keyOf = (environment: string, { startedAt, pid }: LockNote): string =>
  `${folderOf(environment)}/${Date.parse(startedAt)}-${pid}.json`;

/** The plans that hold the state's lock, or that may have left it behind. */
export class LockNotes {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  save(environment: string, note: LockNote): Promise<void> {
    return this.documents.write(keyOf(environment, note), note);
  }

  remove(environment: string, note: LockNote): Promise<void> {
    return this.blobs.remove(keyOf(environment, note));
  }

  /** The latest notes, oldest first. Earlier notes are removed, and a damaged note is left out. */
  async latest(environment: string): Promise<LockNote[]> {
    const keys = (await this.blobs.list(folderOf(environment))).map((name) => `${folderOf(environment)}/${name}`);
    for (const key of keys.slice(0, -MOST_NOTES)) await this.blobs.remove(key);
    const notes = await Promise.all(
      keys.slice(-MOST_NOTES).map((key) => this.documents.read<LockNote>(key).catch(skipUnreadable)),
    );
    return notes.filter((note) => note !== undefined);
  }
}
