import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { unique } from '../../domain/lists.js';
import { StoreFailure, type BlobStore } from '../../ports/store.js';
import { environmentOf } from './kinds.js';
import { damaged, parseDocument, UnreadableDocument } from './parse.js';

const MARKS = 'damaged';
const COPIES = 'set-aside';

export interface Damaged {
  /** Undefined for a file that all environments share. */
  environment: string | undefined;
  problem: string;
}

export function listProblems(found: Damaged[], environment: string | undefined): string[] {
  return found.flatMap((file) => (file.environment === environment ? file.problem : []));
}

/** A command may have no right to write, and must not fail for that. */
function ifAllowed(work: Promise<void>): Promise<void> {
  return work.catch((error: unknown) => {
    if (!(error instanceof StoreFailure)) throw error;
  });
}

/** The files that readers have found damaged. Each gets a marker file, so that any process can name them all from one listing. */
export class Damage {
  private readonly foundHere = new Set<string>();

  constructor(private readonly blobs: BlobStore) {}

  /** Copies the damaged bytes before it marks them, since the reader may go on to write the document again. */
  async note(key: string, bytes: Buffer): Promise<void> {
    this.foundHere.add(key);
    await ifAllowed(this.setAside(key, bytes).then(() => this.writeOnce(`${MARKS}/${key}`, '')));
  }

  setAside(key: string, bytes: Buffer): Promise<void> {
    return this.writeOnce(`${COPIES}/${key}.${createHash('sha256').update(bytes).digest('hex').slice(0, 12)}`, bytes);
  }

  /** Marks a raw plan, which only its engine can judge. It is not copied, and counts as damaged until the file changes. */
  async noteFile(key: string, why: string): Promise<UnreadableDocument> {
    const version = await this.readVersion(key);
    if (version) await ifAllowed(this.blobs.write(`${MARKS}/${key}`, `${version}\n${why}`));
    return damaged(key, this.blobs.locate(key), why);
  }

  /** Reads each marked file again, and forgets those that have been repaired or removed. */
  async current(): Promise<Damaged[]> {
    const marked = (await this.blobs.walk(MARKS)).flatMap(({ key }) =>
      // A name that starts with a dot is a marker that is still being written.
      key.includes('/.') ? [] : key.slice(MARKS.length + 1),
    );
    const found: Damaged[] = [];
    for (const key of unique([...marked, ...this.foundHere]).sort()) {
      const problem = await this.findProblem(key);
      if (problem) found.push({ environment: environmentOf(key), problem });
      else await this.forget(key);
    }
    return found;
  }

  /** Where the copies are, if there are any. */
  async copies(): Promise<{ location: string; count: number }> {
    return { location: this.blobs.locate(COPIES), count: (await this.blobs.walk(COPIES)).length };
  }

  private async findProblem(key: string): Promise<string | undefined> {
    const shown = this.blobs.locate(key);
    const mark = await this.blobs.read(`${MARKS}/${key}`);
    if (!mark && !this.foundHere.has(key)) return undefined;
    const [version, why] = mark?.toString().split('\n') ?? [];
    if (version) return version === (await this.readVersion(key)) ? damaged(key, shown, why ?? '').message : undefined;
    const bytes = await this.blobs.read(key);
    const parsed = bytes && parseDocument(key, shown, bytes);
    return parsed instanceof UnreadableDocument ? parsed.message : undefined;
  }

  private async forget(key: string): Promise<void> {
    this.foundHere.delete(key);
    await ifAllowed(this.blobs.remove(`${MARKS}/${key}`));
  }

  /** Writes only if the key is free, since a damaged document may be read at every poll. */
  private async writeOnce(key: string, content: Buffer | string): Promise<void> {
    if (!(await this.blobs.list(posix.dirname(key))).includes(posix.basename(key)))
      await this.blobs.write(key, content);
  }

  private async readVersion(key: string): Promise<string | undefined> {
    const file = (await this.blobs.walk(posix.dirname(key))).find((file) => file.key === key);
    return file && `${file.size} ${file.writtenAt}`;
  }
}
