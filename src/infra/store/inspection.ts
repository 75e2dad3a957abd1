import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { isOpen } from '../../domain/cases/case.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { isKey, StoreFailure, type BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { historyKeyOf } from './history-store.js';
import { kindOf } from './kinds.js';
import { home } from './layout.js';
import { skipUnreadable } from './parse.js';

const PARALLEL_READS = 16;
/** These grow with every check. */
const EVIDENCE = ['checks', 'fixes', 'previews'];
const SHARED = ['feeds', 'roots', 'destinations', 'indexes'];

/** Reads documents before anything needs them, so that damage is found and marked early. */
export class Inspection {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  /** Reads the few small documents that every check needs. */
  async quick(environment: string, lastCheck: number | undefined): Promise<void> {
    const own = (await this.blobs.list(home(environment))).map((name) => `${home(environment)}/${name}`);
    const history = lastCheck ? [historyKeyOf(environment, lastCheck)] : [];
    await this.read([...own, ...history, ...(await this.below([`bequests/${environment}`]))]);
  }

  /** Reads all of an environment's documents, except old evidence that no open case and no next check needs. */
  async thorough(environment: string): Promise<void> {
    const folder = home(environment);
    const state = await this.documents.read<EnvironmentState>(`${folder}/checkpoint.json`).catch(skipUnreadable);
    const own = (await this.blobs.list(folder)).flatMap((name) => (EVIDENCE.includes(name) ? [] : `${folder}/${name}`));
    const checks = [state?.lastCheck?.id, state?.lastComparedId].flatMap((id) => (id ? `${folder}/checks/${id}` : []));
    const ofCases = state?.cases.filter(isOpen).flatMap(({ ledger, fix }) => [ledger ?? '', fix?.record ?? '']) ?? [];
    await this.read([...own, ...ofCases, ...(await this.below([...own, ...checks, `bequests/${environment}`]))]);
  }

  async shared(): Promise<void> {
    await this.read(await this.below(SHARED));
  }

  private async below(folders: string[]): Promise<string[]> {
    const files = await Promise.all(folders.filter(isKey).map((folder) => this.blobs.walk(folder)));
    return files.flat().flatMap(({ key }) => (key.includes('/.') ? [] : key));
  }

  private async read(keys: string[]): Promise<void> {
    const inTurn = pLimit(PARALLEL_READS);
    const documents = [...new Set(keys)].filter((key) => isKey(key) && kindOf(key));
    await Promise.all(documents.map((key) => inTurn(() => this.documents.read(key).catch(skipUnreadable))));
  }
}

/** Makes each kind of call that a worker makes, on a file of its own. */
export async function examineBlobs(blobs: BlobStore): Promise<void> {
  const name = randomUUID();
  const key = `probes/${name}`;
  const require = (holds: boolean, what: string): void => {
    if (!holds) throw new StoreFailure(`The store ${blobs.location} ${what}, so workers cannot share it.`);
  };
  await blobs.create(key, 'first');
  try {
    await blobs.create(key, 'second');
    require((await blobs.read(key))?.toString() === 'first', 'ignores the condition of a write');
    await blobs.update(key, () => 'third');
    require((await blobs.list('probes')).includes(name), 'does not list what was just written');
  } finally {
    await blobs.remove(key);
  }
  require((await blobs.read(key)) === undefined, 'still gives what was just removed');
}
