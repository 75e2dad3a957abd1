import { existsSync } from 'node:fs';
import { mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { CheckFailure } from '../../domain/errors.js';
import type { FileEdits } from '../../domain/fixes/draft.js';
import type { Environment } from '../../ports/environment.js';
import type { GitSignIn } from '../../ports/git-host.js';
import { isInside } from '../files/paths.js';
import { MEBIBYTE, readIfPresent } from '../files/read.js';
import type { Variables } from '../process/environment.js';
import { gitRunner, type Git } from './git.js';
import { readHistory, type History } from './history.js';
import { maySpoilCache, Mirror } from './mirror.js';
import { Remote, type Head } from './remote.js';

export type { Head };

const OBJECT_ID = /^[\da-f]{40,}$/;
/** A commit's files never change, and most checks are of the same commit as the last. */
const listings = new LRUCache<string, string>({
  maxSize: 16 * MEBIBYTE,
  sizeCalculation: (listing, key) => listing.length + key.length,
});

/** An environment's private clone of its repository. It is only a cache, and borrows its objects from the mirror. */
export class Checkout {
  private readonly git: Git;
  private readonly source: Remote;
  private readonly mirror: Mirror;

  /** Clones that are given the same `shared` folder use the same mirror. `repoTokenEnv` comes before the host's `signIn`. */
  constructor(
    private readonly environment: Environment,
    readonly folder: string,
    parent: NodeJS.ProcessEnv,
    signal?: AbortSignal,
    shared = dirname(folder),
    signIn?: GitSignIn,
  ) {
    const { repo, repoTokenEnv, branch } = environment;
    const token = repoTokenEnv && parent[repoTokenEnv]?.trim();
    if (repoTokenEnv && !token)
      throw new CheckFailure('repository', `repoTokenEnv names ${repoTokenEnv}, which is not set for the worker.`);
    this.git = gitRunner(parent, signal, {
      url: repo,
      ...signIn,
      ...(token && { token: () => Promise.resolve(token) }),
    });
    this.source = new Remote(this.git, repo, branch);
    this.mirror = new Mirror(this.git, repo, shared, signal);
  }

  get warnings(): Set<string> {
    return this.source.warnings;
  }

  /** Asks where the default branch is, and fetches nothing. */
  remoteHead(): Promise<Head> {
    return this.source.head();
  }

  /** Fetches the default branch, and leaves the files as they are. `known` spares asking where that branch is. */
  async fetchHead(known?: Head): Promise<Head> {
    const head = await this.mirror.ensure(known ?? (await this.source.head()));
    await this.ensureClone();
    return head;
  }

  async switchTo(head: Head): Promise<void> {
    await this.withFreshCloneOnFault(head, async () => {
      await this.inClone('checkout', ['--quiet', '--force', '--detach'], [head.commit]);
      await this.inClone('clean', ['--quiet', '-ffdx']);
    });
    await this.updateSubmodules();
  }

  /** Checks out each submodule at the commit that is staged for it. */
  async updateSubmodules(): Promise<void> {
    if (!existsSync(join(this.folder, '.gitmodules'))) return;
    await this.inClone('config remote.origin.url', [], [this.environment.repo]);
    await this.inClone('submodule sync', ['--quiet', '--recursive']);
    await this.inClone('submodule update', ['--quiet', '--init', '--recursive', '--force', '--checkout']);
  }

  /** The edits last until the next `switchTo`. A symbolic link may lead anywhere, so nothing is written through one. */
  async write(files: FileEdits): Promise<void> {
    const top = await realpath(this.folder);
    for (const [name, content] of files) {
      const path = join(top, name);
      let existing = path;
      while (!existsSync(existing)) existing = dirname(existing);
      if (!isInside(top, path) || (await realpath(existing)) !== existing)
        throw new CheckFailure('repository', `${name} is a link, or lies behind one, so it is not edited.`);
      await mkdir(dirname(path), { recursive: true });
      if (content === null || existing !== path) await rm(path, { force: true });
      if (content !== null) await writeFile(path, content);
    }
  }

  /** Lists the mode, hash and name of every file under these paths. */
  async listing(commit: string, paths: string[]): Promise<string> {
    const key = JSON.stringify([commit, paths]);
    const listing = listings.get(key) ?? (await this.inClone('ls-tree', ['-r'], [commit, '--', ...paths]));
    if (OBJECT_ID.test(commit)) listings.set(key, listing);
    return listing;
  }

  /** The paths of every file of the commit that is checked out. */
  async files(): Promise<string[]> {
    return (await this.inClone('ls-files', ['-z', '--cached'])).split('\0').filter(Boolean);
  }

  historyUpTo({ commit: head }: Head): History {
    return readHistory(this.inClone.bind(this), head);
  }

  /** Whether a commit has touched the paths. A reverted change counts, because it may have been applied in between. */
  async touchedSince(earlier: string, commit: string, paths: string[]): Promise<boolean> {
    const counting = this.inClone(
      'rev-list',
      ['--count', '--full-history'],
      [`${earlier}...${commit}`, '--', ...paths],
    );
    return (await counting.catch(() => 'unknown')).trim() !== '0';
  }

  private async ensureClone(): Promise<void> {
    const alternates = join(this.folder, '.git', 'objects', 'info', 'alternates');
    if ((await readIfPresent(alternates).catch(() => undefined))?.toString() === this.mirror.objects) return;
    await rm(this.folder, { recursive: true, force: true });
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await this.inClone('init', ['--quiet']);
    await writeFile(alternates, this.mirror.objects);
  }

  /** Retries with a new clone, and then with a new mirror. The mirror comes last because other environments use it. */
  private async withFreshCloneOnFault({ branch }: Head, work: () => Promise<void>): Promise<void> {
    for (let faults = 0; ; faults++) {
      try {
        await this.ensureClone();
        await work();
        return;
      } catch (error) {
        if (!maySpoilCache(error) || faults === 2) throw error;
        await rm(this.folder, { recursive: true, force: true });
        if (faults === 1) await this.mirror.rebuild(branch);
      }
    }
  }

  inClone(subcommand: string, flags: string[], operands: string[] = [], set?: Variables): Promise<string> {
    return this.git(subcommand, { cwd: this.folder, flags, operands, set, confined: true });
  }

  /** Runs a git command that needs no clone. */
  remote(subcommand: string, flags: string[], operands: string[]): Promise<string> {
    return this.git(subcommand, { flags, operands });
  }
}
