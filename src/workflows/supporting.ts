// The short workflows around `drift`. None of them holds state.
import { condition, continueAsNew, setHandler, workflowInfo } from '@temporalio/workflow';
import { activity } from './activities.js';
import { listSignal, newsSignal } from './messages.js';

/** What a Schedule or a wake-up starts. It ends at once, so a reconcile that waits never holds back the next tick. */
export async function driftTick(environment: string): Promise<void> {
  await activity('requestCheck', `Ask for a check of ${environment}`)(environment);
}

/** One poll of every account's and subscription's audit log. The next poll goes on from the cursors in the store. */
export async function driftWatch(): Promise<void> {
  const feeds = await activity('listFeeds', 'List the audit logs to poll')();
  const polls = feeds.map((feed, index) =>
    activity('pollFeed', `Poll audit log ${index + 1} of ${feeds.length}`)(feed),
  );
  // One log's failure must not cancel the polls of the others.
  await Promise.allSettled(polls);
  await Promise.all(polls);
}

/**
 * Empties one environment's outbox into one channel, and ends. It is a workflow of its own, so that a channel that is
 * down holds up no check and no other channel, and keeps no `drift` workflow running.
 */
export async function driftNotify(environment: string, channel: string): Promise<void> {
  let signals = 0;
  setHandler(newsSignal, () => {
    signals += 1;
  });
  while (!workflowInfo().continueAsNewSuggested) {
    const seen = signals;
    const wait = await activity('deliver', `Deliver to ${channel}`)(environment, channel);
    if (wait === null && signals === seen) return;
    if (wait) await condition(() => signals !== seen, wait, { summary: `Wait before delivering to ${channel} again` });
  }
  await continueAsNew<typeof driftNotify>(environment, channel);
}

/** Lists the scopes of the environments that it is sent, and ends. Requests that arrive meanwhile share the next round. */
export async function driftInventory(): Promise<void> {
  const wanted = new Set<string>();
  setHandler(listSignal, (environments) => {
    for (const environment of environments) wanted.add(environment);
  });
  while (wanted.size) {
    const environments = [...wanted];
    wanted.clear();
    await activity('listScopes', "Read the clouds' inventories")(environments);
  }
}

/** Applies the store's retention, once a day for all workers. */
export async function driftPrune(): Promise<void> {
  await activity('prune', "Apply the store's retention")();
}
