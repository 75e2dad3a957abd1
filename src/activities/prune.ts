import { log } from '@temporalio/activity';
import { pruneStore } from '../infra/store/prune.js';
import { plural } from '../domain/text.js';
import type { Dependencies } from './contracts.js';
import { withHeartbeat } from '../services/heartbeat.js';

export function prune({ store, config }: Dependencies): Promise<void> {
  return withHeartbeat('pruning the store', async ({ signal }) => {
    await store.key.confirm();
    const { files, skipped } = await pruneStore(store, (await config()).retention, { signal });
    if (files.length) log.info(`Retention removed ${plural(files.length, 'file')} from the store`);
    for (const { environment, problem } of skipped) log.warn(`${environment}: nothing was pruned: ${problem}`);
  });
}
