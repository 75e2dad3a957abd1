import {
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import { flagOverdue, nextCheckAt, nextWorkAt } from '../domain/cases/agenda.js';
import { statusOf, type EnvironmentStatus } from '../domain/cases/status.js';
import type { Instant } from '../domain/time.js';
import { check, readLogAgain } from './check.js';
import type { DriftInput } from './contracts.js';
import { Keeper, now } from './keeper.js';
import { handleMessages } from './messages.js';
import { loadCheckpoint, wakeLater } from './steps.js';

const isDue = (time: Instant | null | undefined): boolean => typeof time === 'string' && time <= now();

/**
 * One environment's checks, one at a time, and its reconcile for as long as one is open:
 *
 *     plan ▶ triage ▶ STOP: approval ▶ reconcile checks ▶ STOP: revert or apply ▶ verification plan ▶ verified
 *
 * Each case is at its own point on that line. Plans and decisions move it along; this loop supplies both.
 */
export async function drift({ environment, carried }: DriftInput): Promise<EnvironmentStatus> {
  let keeper: Keeper | undefined = undefined;
  handleMessages(() => keeper);
  keeper = new Keeper(carried ?? (await loadCheckpoint(environment)), !carried);
  const { state } = keeper;

  try {
    // The message that started the run goes first, or a wake-up's tick would ask for a second check.
    await condition(allHandlersFinished);
    for (;;) {
      keeper.change(flagOverdue);
      if (workflowInfo().continueAsNewSuggested) {
        await CancellationScope.nonCancellable(() => keeper.retire());
        return await continueAsNew<typeof drift>({ environment, carried: state });
      }
      if (isDue(nextCheckAt(state, now()))) await check(keeper);
      else if (isDue(state.lookAgainAt)) await readLogAgain(keeper);
      else if (state.reconcile) await waitAtStop(keeper);
      else if (await drained(keeper)) return statusOf(state, now());
    }
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => keeper.flush());
    throw error;
  }
}

/** Until a decision, a tick or a deadline. No deadline ever approves anything. */
async function waitAtStop(keeper: Keeper): Promise<void> {
  const { state } = keeper;
  const { revision } = state;
  await keeper.flush();
  const changed = (): boolean => state.revision !== revision;
  const wakeAt = nextWorkAt(state, now());
  if (wakeAt === undefined) await condition(changed);
  else if (!changed()) await condition(changed, Math.max(1, Date.parse(wakeAt) - Date.now()));
}

/** With nothing open the run ends, so that a running workflow means an open reconcile. False if a message came. */
async function drained(keeper: Keeper): Promise<boolean> {
  const { state } = keeper;
  const { revision } = state;
  await keeper.flush();
  const wakeAt = nextCheckAt(state, now());
  if (wakeAt && state.revision === revision) await wakeLater(state.environment, wakeAt);
  return state.revision === revision && keeper.isFlushed();
}
