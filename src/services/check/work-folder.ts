import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Config } from '../../config/schema.js';
import { CheckFailure, UserError } from '../../domain/errors.js';
import type { Override, PlanIdentity } from '../../domain/findings/report.js';
import { Muter } from '../../domain/noise/rules.js';
import { MINUTE, SECOND, type Instant } from '../../domain/time.js';
import type { CACHE_FOLDERS } from '../../infra/files/caches.js';
import { untilFree, withLock } from '../../infra/files/locks.js';
import { Checkout, type Head } from '../../infra/git/checkout.js';
import { NOISE_FILE, readNoiseRules } from '../../infra/settings/noise-file.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import { cloudsUsedBy, type Cloud } from '../../ports/cloud.js';
import type { EngineSession, LockTracker } from '../../ports/engine-session.js';
import type { Environment } from '../../ports/environment.js';
import type { PreparedRoot } from '../../ports/root.js';
import type { Dependencies } from '../dependencies.js';
import type { Job } from '../job.js';

/** A clone of the environment's repository, for which git signs in as the environment's git host says. */
export function openCheckout(
  environment: Environment,
  folder: string,
  parentEnv: NodeJS.ProcessEnv,
  signal: AbortSignal | undefined,
  shared?: string,
): Checkout {
  const signIn = findGitHost(environment)?.gitSignIn(environment, parentEnv);
  return new Checkout(environment, folder, parentEnv, signal, shared, signIn);
}

/** By folder: the check whose session was the last there, and the secrets that it met. They are never stored. */
const lastSessions = new LRUCache<string, { checkId: string; secrets: string[] }>({
  max: 100,
  ttl: 10 * MINUTE,
  ttlAutopurge: true,
});

/** However long a check has waited for its slot, it starts from an answer of the repository that is at most this old. */
const HEAD_FRESH_FOR = 2 * SECOND;
/** The latest answer of each repository, for each branch and way of signing in. */
const lastHeads = new LRUCache<string, { askedAt: number; head: Head; warnings: string[] }>({ max: 1000 });

/** One environment's clone and engine on this worker. It is only a cache: no step relies on what another step left there. */
export class WorkFolder {
  readonly checkout: Checkout;
  readonly clouds: Cloud[];
  private readonly path: string;
  private readonly lease: string;
  private lockTracker: LockTracker | undefined;

  constructor(
    private readonly dependencies: Pick<Dependencies, 'parentEnv' | 'cloudsOf' | 'openSession'>,
    config: Config,
    private readonly environment: Environment,
    private readonly job: Job,
    lane: (typeof CACHE_FOLDERS)[number] = 'work',
  ) {
    const { parentEnv, cloudsOf } = dependencies;
    this.path = join(config.dataFolder, lane, environment.name);
    this.lease = join(this.path, 'engine');
    this.clouds = cloudsOf(environment, parentEnv);
    this.checkout = openCheckout(environment, join(this.path, 'checkout'), parentEnv, job.signal, dirname(this.path));
  }

  get parentEnv(): NodeJS.ProcessEnv {
    return this.dependencies.parentEnv;
  }

  trackingLocks(tracker: LockTracker): this {
    this.lockTracker = tracker;
    return this;
  }

  async alone<T>(work: () => Promise<T>): Promise<T> {
    const { signal, progress } = this.job;
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    progress('waiting for an earlier attempt to end');
    return withLock(join(this.path, 'worker'), signal, async () => {
      // The engine of a worker that was killed may still be giving up the state lock.
      await untilFree(this.lease, signal);
      return work();
    });
  }

  /**
   * Fetches the default branch as it was at some moment after `since`, which is a time of `performance.now`. Another
   * environment may have asked the repository by then, and in a sweep it usually has.
   */
  async fetchHead(since = performance.now()): Promise<Head> {
    const { checkout, environment } = this;
    const { repo, branch, repoTokenEnv } = environment;
    const key = JSON.stringify([repo, branch, repoTokenEnv, findGitHost(environment)?.settings(environment)]);
    const askedAt = performance.now();
    const last = lastHeads.get(key);
    if (last && last.askedAt > Math.max(since, askedAt - HEAD_FRESH_FOR)) {
      for (const warning of last.warnings) checkout.warnings.add(warning);
      return checkout.fetchHead(last.head);
    }
    const head = await checkout.fetchHead();
    lastHeads.set(key, { askedAt, head, warnings: [...checkout.warnings] });
    return head;
  }

  openSession(overrides: Override[] = []): Promise<EngineSession> {
    const { environment, path: workFolder, lease, lockTracker, job, checkout } = this;
    const { parentEnv, openSession } = this.dependencies;
    lastSessions.delete(workFolder);
    return openSession({
      environment,
      checkout: checkout.folder,
      workFolder,
      lease,
      lockTracker,
      parentEnv,
      overrides,
      ...job,
    });
  }

  /** Spares the check's triage a second `init`, if that runs on this worker too. */
  leavePrepared(checkId: string, secrets: string[]): void {
    lastSessions.set(this.path, { checkId, secrets });
  }

  /** The secrets of the check's session. Undefined unless the folder is still as that session prepared it. */
  takePrepared(checkId: string): string[] | undefined {
    const last = lastSessions.get(this.path);
    lastSessions.delete(this.path);
    return last?.checkId === checkId ? last.secrets : undefined;
  }

  /** Throws a `CheckFailure` if this code would plan with an identity that it must not have. */
  async examineIdentities(root: PreparedRoot): Promise<PlanIdentity[]> {
    const used = cloudsUsedBy(root, this.clouds);
    if (this.environment.identity.waiver || used.length === 0) return [];
    this.job.progress("checking the plan's identity");
    return Promise.all(used.map(({ cloud, settings }) => cloud.examineIdentity(settings, this.job.signal)));
  }
}

/** Reads the noise rules beside a root's code, as of the commit that is checked out. */
export async function readMuter(checkout: string, directory: string, now: Instant): Promise<Muter | undefined> {
  const name = join(directory, NOISE_FILE);
  if (!existsSync(join(checkout, name))) return undefined;
  const rules = await readNoiseRules(join(checkout, name), CLOUD_RULES, name).catch((error: unknown) => {
    throw error instanceof UserError ? new CheckFailure('configuration', error.message) : error;
  });
  return new Muter(rules, now);
}
