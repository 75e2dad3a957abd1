// The life of one run of the `drift` workflow: how it starts, continues as new, and ends.
import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  patched,
  workflowInfo,
} from '@temporalio/workflow';
import { withdrawalRetries } from '../domain/cases/cleanup.js';
import { expireOverrides, flagOverdue, nextCheckAt } from '../domain/cases/deadlines.js';
import { nextStep } from '../domain/cases/next-step.js';
import { statusOf, type EnvironmentStatus } from '../domain/cases/status.js';
import { earliest } from '../domain/time.js';
import { upgradeState } from '../domain/upgrades.js';
import { activity, loadCheckpoint } from './activities.js';
import { CheckpointedState, now } from './checkpointed-state.js';
import type { DriftInput } from './contracts.js';
import { handleMessages } from './handlers.js';

/** What the run does after a step. `move`: the configuration has given the environment another task queue. */
export type AfterStep = { kind: 'continue' } | { kind: 'move'; taskQueue: string } | { kind: 'complete' };

export const CONTINUE: AfterStep = { kind: 'continue' };

/** Only a plan may start from a presumed state, because its activity compares that with the checkpoint. */
const goesStraightToPlan = ({ state }: CheckpointedState): boolean =>
  !workflowInfo().continueAsNewSuggested && nextStep(state, now()).kind === 'plan';

/**
 * Loads the state, and takes steps until one completes the run.
 *
 * Message handlers and checkpoints run beside the steps. An `await` that is added between an activity's result and the
 * next command can reorder the commands, so it needs `patched` as any other change of commands does.
 */
export async function repeatSteps(
  { environment, carried, presumed }: DriftInput,
  takeStep: (run: CheckpointedState) => Promise<AfterStep>,
): Promise<EnvironmentStatus> {
  const startsPresumed = presumed !== undefined && patched('presumed-checkpoint');
  let run = startsPresumed ? new CheckpointedState(upgradeState(presumed), 'presumed') : undefined;
  handleMessages(() => run, startsPresumed);
  run ??= new CheckpointedState(
    upgradeState(carried ?? (await loadCheckpoint(environment))),
    carried ? 'carried' : 'loaded',
  );

  try {
    // The message that started the run goes first, or a wake-up's tick would ask for a second check.
    await condition(allHandlersFinished);
    let after = CONTINUE;
    while (after.kind !== 'complete') {
      if (run.presumedRevision !== undefined && !goesStraightToPlan(run)) await run.confirm();
      run.change(expireOverrides);
      run.change(flagOverdue);
      if (after.kind === 'move' || workflowInfo().continueAsNewSuggested) {
        await CancellationScope.nonCancellable(() => run.stopSaving());
        const taskQueue = after.kind === 'move' ? after.taskQueue : undefined;
        return await makeContinueAsNewFunc<(input: DriftInput) => Promise<never>>({ taskQueue })({
          environment,
          carried: run.state,
        });
      }
      after = await takeStep(run);
    }
    return statusOf(run.state, now());
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => run.flush());
    throw error;
  }
}

/**
 * With nothing open the run completes, so a running workflow means an open reconcile. A late message keeps it going.
 */
export async function finish(run: CheckpointedState): Promise<AfterStep> {
  const { state } = run;
  const { revision } = state;
  await run.flush();
  const wakeAt = earliest([nextCheckAt(state, now()), ...withdrawalRetries(state)]);
  if (wakeAt && state.revision === revision)
    await activity('wakeLater', `Schedule a wake-up for ${wakeAt}`)(state.environment, wakeAt);
  return state.revision === revision && run.isFlushed() ? { kind: 'complete' } : CONTINUE;
}
