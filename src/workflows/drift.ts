import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  workflowInfo,
} from '@temporalio/workflow';
import { expireOverrides, flagOverdue, nextCheckAt, nextWorkAt } from '../domain/cases/deadlines.js';
import { dueForProof, watchedFixes } from '../domain/cases/fixing.js';
import { dueForPublishing } from '../domain/cases/publishing.js';
import { statusOf, type EnvironmentStatus } from '../domain/cases/status.js';
import { dueWithdrawal, withdrawalRetries } from '../domain/cases/cleanup.js';
import { earliest, later, type Instant } from '../domain/time.js';
import { check, readLogAgain } from './check.js';
import type { DriftInput } from './contracts.js';
import { lookForMoves, prove, publish, withdraw } from './fix.js';
import { CheckpointedState, now } from './checkpointed-state.js';
import { handleMessages } from './messages.js';
import { loadCheckpoint, wakeLater } from './activities.js';
import { upgradeState } from '../domain/upgrades.js';

const isDue = (time: Instant | null | undefined): boolean => typeof time === 'string' && time <= now();

/**
 * One environment's checks, one at a time, and its reconcile for as long as one is open:
 *
 *     plan ▶ triage ▶ STOP: approval ▶ fix ▶ reconcile checks ▶ STOP: merge, apply or grant ▶ plan ▶ verified
 *
 * Each case is at its own point on that line. Plans and decisions move it along; this loop supplies both.
 */
export async function drift({ environment, carried }: DriftInput): Promise<EnvironmentStatus> {
  let keeper: CheckpointedState | undefined = undefined;
  handleMessages(() => keeper);
  keeper = new CheckpointedState(upgradeState(carried ?? (await loadCheckpoint(environment))), !carried);
  const { state } = keeper;

  try {
    // The message that started the run goes first, or a wake-up's tick would ask for a second check.
    await condition(allHandlersFinished);
    for (let movedTo: string | undefined; ;) {
      keeper.change(expireOverrides);
      keeper.change(flagOverdue);
      if (movedTo !== undefined || workflowInfo().continueAsNewSuggested) {
        await CancellationScope.nonCancellable(() => keeper.retire());
        return await makeContinueAsNewFunc<typeof drift>({ taskQueue: movedTo })({ environment, carried: state });
      }
      const unwanted = dueWithdrawal(state, now());
      const [unproven, unpublished] = [dueForProof(state, now()), dueForPublishing(state, now())];
      // Fixes go first, or a frequent schedule would leave them no turn.
      if (unwanted) await withdraw(keeper, unwanted);
      else if (unproven) await prove(keeper, unproven);
      else if (unpublished) await publish(keeper, unpublished);
      else if (isDue(nextCheckAt(state, now()))) movedTo = await check(keeper);
      else if (isDue(state.lookAgainAt)) await readLogAgain(keeper);
      else if (state.reconcile) await waitAtStop(keeper);
      else if (await drained(keeper)) return statusOf(state, now());
    }
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => keeper.flush());
    throw error;
  }
}

/** Until a decision, a tick, a deadline or a look at the branches. No deadline ever approves anything. */
async function waitAtStop(keeper: CheckpointedState): Promise<void> {
  const { state } = keeper;
  const { revision } = state;
  await keeper.flush();
  const changed = (): boolean => state.revision !== revision;
  const pollAt = earliest(watchedFixes(state).map(({ pollEvery }) => later(now(), pollEvery)));
  const wakeAt = earliest([nextWorkAt(state, now()), pollAt]);
  if (wakeAt === undefined) await condition(changed);
  else if (!changed()) await condition(changed, Math.max(1, Date.parse(wakeAt) - Date.now()));
  if (wakeAt && wakeAt === pollAt && !changed()) await lookForMoves(keeper);
}

/** With nothing open the run ends, so that a running workflow means an open reconcile. False if a message came. */
async function drained(keeper: CheckpointedState): Promise<boolean> {
  const { state } = keeper;
  const { revision } = state;
  await keeper.flush();
  const wakeAt = earliest([nextCheckAt(state, now()), ...withdrawalRetries(state)]);
  if (wakeAt && state.revision === revision) await wakeLater(state.environment, wakeAt);
  return state.revision === revision && keeper.isFlushed();
}
