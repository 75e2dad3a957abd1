import { messageOf } from '../../domain/errors.js';
import type { StoredFile } from '../../ports/store.js';
import { UnreadableDocument } from './parse.js';
import type { Store } from './store.js';
import type { RetentionPeriods } from '../../ports/environment.js';

export interface PrunedStore {
  files: StoredFile[];
  /** Environments of which nothing was removed, since what they need could not be read. */
  skipped: { environment: string; problem: string }[];
}

export async function pruneStore(
  store: Store,
  periods: RetentionPeriods,
  { dryRun = false, now = Date.now(), signal }: { dryRun?: boolean; now?: number; signal?: AbortSignal } = {},
): Promise<PrunedStore> {
  const { retention } = store;
  const batches = [await retention.stalePrices(now - periods.caches)];
  const skipped: PrunedStore['skipped'] = [];
  if (!dryRun) await retention.remove(batches.flat());
  for (const environment of await store.environments()) {
    signal?.throwIfAborted();
    try {
      const expired = await retention.expired(environment, periods, now);
      if (!dryRun) await retention.remove(expired);
      batches.push(expired);
    } catch (error) {
      if (!(error instanceof UnreadableDocument)) throw error;
      skipped.push({ environment, problem: messageOf(error) });
    }
  }
  return { files: batches.flat(), skipped };
}
