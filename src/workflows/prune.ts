import { prune } from './activities.js';

/** Applies the store's retention, once a day for all workers. */
export async function driftPrune(): Promise<void> {
  await prune();
}
