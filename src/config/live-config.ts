import { stat } from 'node:fs/promises';
import { messageOf } from '../domain/errors.js';
import { SECOND } from '../domain/time.js';
import type { RootLists } from '../infra/store/root-lists.js';
import type { Glob } from '../ports/environment.js';
import { readConfigText } from './load.js';
import type { Config } from './schema.js';
import { WrittenConfig } from './written-config.js';

/** The longest that a worker takes to learn of the roots that another worker has found. */
const ROOTS_FRESH_FOR = 2 * SECOND;

async function readFileVersion(file: string): Promise<string> {
  const found = await stat(file, { bigint: true }).catch(() => undefined);
  return [found?.ino, found?.size, found?.mtimeNs, found?.ctimeNs].join();
}

/**
 * The configuration as the file and the store have it now. A bad edit is reported once, and the last valid configuration
 * stays in force. While nothing changes, `current` returns the same object and costs one `stat`.
 */
export class LiveConfig {
  private fileVersion: string | undefined;
  private file: { written: WrittenConfig; globs: Glob[] } | undefined;
  private resolved: { written: WrittenConfig; roots: string } | undefined;
  private rootsFreshUntil = 0;
  private lastProblem: string | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private config: Config,
    private readonly lists: Pick<RootLists, 'of'>,
    private readonly onProblem: (message: string) => void,
  ) {}

  /** Callers take turns, so that none gets the old configuration while the new one is being read. */
  current(): Promise<Config> {
    const next = this.turn.then(async () => {
      await this.reporting(() => this.readFile());
      await this.reporting(() => this.expand());
      return this.config;
    });
    this.turn = next;
    return next;
  }

  /** Reads the stored roots again at once. The worker that has just saved some calls this. */
  reread(): Promise<Config> {
    this.turn = this.turn.then(() => (this.rootsFreshUntil = 0));
    return this.current();
  }

  private async readFile(): Promise<void> {
    const version = await readFileVersion(this.config.file);
    if (version === this.fileVersion) return;
    const text = await readConfigText(this.config.file);
    this.fileVersion = version;
    const written = new WrittenConfig(text, this.config.file);
    this.file = { written, globs: written.resolve().globs };
    this.rootsFreshUntil = 0;
  }

  private async expand(): Promise<void> {
    if (!this.file || Date.now() < this.rootsFreshUntil) return;
    this.rootsFreshUntil = Date.now() + ROOTS_FRESH_FOR;
    const { written, globs } = this.file;
    const { rootsOf, version: roots } = await this.lists.of(globs);
    if (written === this.resolved?.written && roots === this.resolved.roots) return;
    // A running worker cannot move to another store or queue.
    const { store, encryptPlans, taskQueue, concurrency } = this.config;
    this.config = { ...written.resolve(rootsOf), store, encryptPlans, taskQueue, concurrency };
    this.resolved = { written, roots };
    this.lastProblem = undefined;
  }

  private async reporting(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (messageOf(error) !== this.lastProblem) this.onProblem(messageOf(error));
      this.lastProblem = messageOf(error);
    }
  }
}
