import { requestCheck } from './activities.js';

/** What a Schedule starts. It ends at once, so a reconcile that waits for a person never holds back the next tick. */
export async function driftTick(environment: string): Promise<void> {
  await requestCheck(environment);
}
