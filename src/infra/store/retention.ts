import pLimit from 'p-limit';
import { isOpen, type Case } from '../../domain/cases/case.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { messageOf } from '../../domain/errors.js';
import { earliest } from '../../domain/time.js';
import type { RetentionPeriods } from '../../ports/environment.js';
import type { BlobStore, StoredFile } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { isRaw, LISTENERS, LOGS, PUSHED, PUSHED_KEPT_FOR } from './layout.js';
import { UnreadableDocument } from './parse.js';

const PARALLEL_CALLS = 16;
const CHECK_ID = /\d{8}T\d{6}Z-\d+/g;
const RECORD = /^environments\/[^/]+\/(?:cases\/[^/]+|reconciles\/[^/]+\/record)\.json$/;

export interface PrunedStore {
  files: StoredFile[];
  /** Environments of which nothing was removed, since what they need could not be read. */
  skipped: { environment: string; problem: string }[];
}

/** For example `checks/ID` or `fixes/CASE`. */
const folderOf = ({ key }: Pick<StoredFile, 'key'>): string => key.split('/').slice(2, 4).join('/');

/** The folders of a case's own fixes, and of the fix that it shares with a group. */
const fixesOf = ({ id, fix }: Pick<Case, 'id' | 'fix'>): string[] => [
  `fixes/${id}`,
  ...(fix?.record ? [folderOf({ key: fix.record })] : []),
];

/** Finds check ids by their form, and not field by field, so that a reference which a later release adds counts too. */
const checksIn = (document: unknown): string[] =>
  (JSON.stringify(document ?? null).match(CHECK_ID) ?? []).map((id) => `checks/${id}`);

/** Finds and removes expired evidence. Only caches, `checks/`, `previews/` and the raw files of `fixes/` ever expire. */
export class Retention {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  async prune(
    periods: RetentionPeriods,
    { dryRun = false, now = Date.now(), signal }: { dryRun?: boolean; now?: number; signal?: AbortSignal } = {},
  ): Promise<PrunedStore> {
    const batches = [
      await this.olderThan('prices', now - periods.caches),
      await this.olderThan('inventories', now - periods.caches),
      // The index of the audit logs is a cache, and holds secrets as a raw plan does.
      await this.olderThan(LOGS, now - Math.min(periods.caches, periods.plans, periods.checks)),
      await this.olderThan(PUSHED, now - Math.min(PUSHED_KEPT_FOR, periods.plans, periods.checks)),
      await this.olderThan(LISTENERS, now - periods.caches),
    ];
    const skipped: PrunedStore['skipped'] = [];
    if (!dryRun) await this.remove(batches.flat());
    for (const environment of await this.blobs.list('environments')) {
      signal?.throwIfAborted();
      try {
        const expired = await this.expired(environment, periods, now);
        if (!dryRun) await this.remove(expired);
        batches.push(expired);
      } catch (error) {
        if (!(error instanceof UnreadableDocument)) throw error;
        skipped.push({ environment, problem: messageOf(error) });
      }
    }
    return { files: batches.flat(), skipped };
  }

  private async expired(environment: string, { plans, checks }: RetentionPeriods, now: number): Promise<StoredFile[]> {
    const rawSince = now - Math.min(plans, checks);
    const isOld = (file: StoredFile): boolean =>
      isRaw(file.key)
        ? file.writtenAt < rawSince
        : /^(?:checks|previews)\//.test(folderOf(file)) && file.writtenAt < now - checks;
    // Listed before the checkpoint is read: any file that a workflow needs after that is newer than this listing.
    const files = await this.blobs.walk(`environments/${environment}`);
    const old = files.filter(isOld);
    if (old.length === 0) return [];
    const state = await this.documents.read<EnvironmentState>(`environments/${environment}/checkpoint.json`);
    if (!state) return old.filter((file) => folderOf(file).startsWith('previews/'));

    const held = await this.inUse(state);
    const openSince = Date.parse(earliest([state.reconcile?.openedAt, state.failures?.since]) ?? '');
    for (const file of files) {
      if (file.writtenAt >= openSince && !folderOf(file).startsWith('previews/')) held.add(folderOf(file));
    }
    const due = old.filter((file) => !held.has(folderOf(file)));
    const isAllRaw = due.every(({ key }) => isRaw(key));
    const records = files.filter(({ key, writtenAt }) => RECORD.test(key) && (writtenAt >= rawSince || !isAllRaw));
    const namedAt = await this.lastNamed(due.length ? records : []);
    return due.filter((file) => {
      const endedAt = namedAt.get(folderOf(file));
      return endedAt === undefined || (isRaw(file.key) && endedAt < rawSince);
    });
  }

  private async olderThan(folder: string, before: number): Promise<StoredFile[]> {
    return (await this.blobs.walk(folder)).filter(({ writtenAt }) => writtenAt < before);
  }

  private async remove(files: StoredFile[]): Promise<void> {
    const inTurn = pLimit(PARALLEL_CALLS);
    await Promise.all(files.map(({ key }) => inTurn(() => this.blobs.remove(key))));
  }

  /** The folders that the checkpoint, its triage snapshots and the kept values refer to. */
  private async inUse(state: EnvironmentState): Promise<Set<string>> {
    const snapshots = new Set([state.ledger, ...state.cases.filter(isOpen).map(({ ledger }) => ledger)]);
    const keys = [...snapshots, `environments/${state.environment}/kept.json`].filter((key) => key !== null);
    const held = new Set([...checksIn({ ...state, lastReconcile: null }), ...state.cases.flatMap(fixesOf)]);
    for (const key of keys) for (const folder of checksIn(await this.documents.read(key))) held.add(folder);
    return held;
  }

  /** For each folder that an ended case or reconcile refers to, when the last of those ended. */
  private async lastNamed(records: StoredFile[]): Promise<Map<string, number>> {
    const namedAt = new Map<string, number>();
    const inTurn = pLimit(PARALLEL_CALLS);
    const read = async ({ key, writtenAt }: StoredFile): Promise<void> => {
      const record = await this.documents.read<{ case?: Case }>(key);
      for (const folder of [...checksIn(record), ...(record?.case ? fixesOf(record.case) : [])])
        namedAt.set(folder, Math.max(writtenAt, namedAt.get(folder) ?? 0));
    };
    await Promise.all(records.map((record) => inTurn(read, record)));
    return namedAt;
  }
}
