import { condition, continueAsNew, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { NEWS_SIGNAL } from './contracts.js';
import { deliver } from './activities.js';

/**
 * Empties one environment's outbox into one channel, and ends. It is a workflow of its own, so that a channel that is
 * down holds up no check and no other channel, and keeps no `drift` workflow running. It holds no state.
 */
export async function driftNotify(environment: string, channel: string): Promise<void> {
  let signals = 0;
  setHandler(defineSignal(NEWS_SIGNAL), () => {
    signals += 1;
  });
  while (!workflowInfo().continueAsNewSuggested) {
    const seen = signals;
    const wait = await deliver(environment, channel);
    if (wait === null && signals === seen) return;
    if (wait) await condition(() => signals !== seen, wait);
  }
  await continueAsNew<typeof driftNotify>(environment, channel);
}
