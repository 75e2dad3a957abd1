import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CheckFailure } from '../../domain/errors.js';
import { withLock } from '../files/locks.js';
import { readIfPresent } from '../files/read.js';
import type { Git } from './git.js';
import type { Head } from './remote.js';

/** Git must never prune the mirror: clones borrow its objects, and it cannot tell which ones. */
const KEEP_OBJECTS = '[gc]\n\tpruneExpire = never\n';

const shortHash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 20);

export const MIRRORS = '.repositories';

export const mirrorFolder = (parent: string, repo: string): string => join(parent, MIRRORS, shortHash(repo));

/** Whether a fresh clone may help. A killed git leaves lock files and half-written objects; a network fault leaves none. */
export function maySpoilCache(error: unknown): boolean {
  return error instanceof CheckFailure && !error.details.transient;
}

/** Holds a repository's objects for all its clones on this worker, so that each new commit is fetched once. */
export class Mirror {
  readonly objects: string;
  private readonly folder: string;

  constructor(
    private readonly git: Git,
    private readonly repo: string,
    parent: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.folder = mirrorFolder(parent, repo);
    this.objects = join(this.folder, 'objects');
  }

  /** Fetches `head` if the mirror lacks it. Returns a later commit if the branch has moved since `head` was read. */
  async ensure(head: Head): Promise<Head> {
    if (await this.has(head)) return head;
    return this.whileLocked(async () => {
      if (await this.has(head)) return head;
      return this.fetch(head.branch).catch((error: unknown) => {
        if (!maySpoilCache(error)) throw error;
        return this.fetchAfresh(head.branch);
      });
    });
  }

  async rebuild(branch: string): Promise<void> {
    await this.whileLocked(() => this.fetchAfresh(branch));
  }

  private async whileLocked<T>(work: () => Promise<T>): Promise<T> {
    await mkdir(dirname(this.folder), { recursive: true, mode: 0o700 });
    return withLock(this.folder, this.signal, work);
  }

  private async has({ branch, commit }: Head): Promise<boolean> {
    return (await readIfPresent(this.markerFile(branch)))?.toString() === commit;
  }

  private markerFile(branch: string): string {
    return join(this.folder, `fetched-${shortHash(branch)}`);
  }

  private async fetchAfresh(branch: string): Promise<Head> {
    await rm(this.folder, { recursive: true, force: true });
    return this.fetch(branch);
  }

  private async fetch(branch: string): Promise<Head> {
    const inMirror = (subcommand: string, flags: string[], operands: string[] = []): Promise<string> =>
      this.git(subcommand, { cwd: this.folder, flags, operands, set: { GIT_DIR: this.folder } });
    if (!existsSync(this.folder)) {
      await mkdir(this.folder, { mode: 0o700 });
      await inMirror('init', ['--quiet', '--bare']);
      await appendFile(join(this.folder, 'config'), KEEP_OBJECTS);
    }
    const ref = `refs/driftwarden/${shortHash(branch)}`;
    await inMirror(
      'fetch',
      ['--quiet', '--no-tags', '--no-recurse-submodules'],
      [this.repo, `+refs/heads/${branch}:${ref}`],
    );
    const commit = (await inMirror('rev-parse', ['--verify'], [ref])).trim();
    await writeFile(this.markerFile(branch), commit);
    return { branch, commit };
  }
}
