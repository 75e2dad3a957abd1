import { isCancellation, rootCause } from '@temporalio/workflow';
import type { ImpactSummary, Reached } from '../domain/impact/impact.js';
import { MINUTE } from '../domain/time.js';
import { plans } from './planning.js';

/** They share the urgent queues with what people wait for, so a module that reaches a whole fleet must not fill those. */
const AT_ONCE = 2;
/** The sender's own checks wait meanwhile. */
const LONGEST_WAIT = 30 * MINUTE;

async function planIn(reached: Reached, proposal: string): Promise<ImpactSummary> {
  if ('why' in reached) return reached;
  return plans('urgent', reached.taskQueue, LONGEST_WAIT)
    .planImpact({ ...reached, proposal })
    .catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      const why = `No worker of the task queue ${reached.taskQueue} finished its plan: ${rootCause(error) ?? 'it gave no reason'}`;
      return { environment: reached.environment, why };
    });
}

/** Plans a proposal in each environment, on that one's own task queue. Gives nothing once it is no longer wanted. */
export async function planImpacts(
  proposal: string,
  reached: Reached[],
  isWanted: () => boolean,
): Promise<ImpactSummary[] | undefined> {
  const impacts: ImpactSummary[] = [];
  const waiting = [...reached.entries()];
  const planInTurn = async (): Promise<void> => {
    for (let next = waiting.shift(); next && isWanted(); next = waiting.shift())
      impacts[next[0]] = await planIn(next[1], proposal);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, planInTurn));
  return reached.every((_, index) => impacts[index]) ? impacts : undefined;
}
