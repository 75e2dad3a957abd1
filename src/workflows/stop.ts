import { condition, patched } from '@temporalio/workflow';
import { nextWorkAt } from '../domain/cases/deadlines.js';
import { watchedFixes } from '../domain/cases/fixing.js';
import type { StopStep } from '../domain/cases/next-step.js';
import { DAY, earliest, later } from '../domain/time.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { pollBranches } from './fix.js';
import { CONTINUE, type AfterStep } from './run.js';

/** A stop with no deadline still sets a timer, because Temporal's timeline shows nothing for a bare condition. */
const TIMER_WITHOUT_DEADLINE = 30 * DAY;

/** Waits for a decision, a tick, a deadline or news of a fix's branches. No timer ever approves anything. */
export async function stopFor(run: CheckpointedState, { awaited }: StopStep): Promise<AfterStep> {
  const { state } = run;
  const { revision } = state;
  const hasChanged = (): boolean => state.revision !== revision;
  const isWoken = (): boolean => hasChanged() || run.hasBranchNews;
  await run.flush();

  const watched = watchedFixes(state);
  // A run that is older than the patch has polled for itself, and stops doing so after its next poll.
  const polled = watched.length > 0 && !patched('worker-watches-branches') ? watched : [];
  const pollAt = earliest(polled.map(({ pollEvery }) => later(now(), pollEvery)));
  const wakeAt = earliest([nextWorkAt(state, now()), pollAt]);
  if (wakeAt === undefined && !patched('timer-at-every-stop')) {
    await condition(isWoken);
  } else if (!isWoken()) {
    const timeout = wakeAt === undefined ? TIMER_WITHOUT_DEADLINE : Math.max(1, Date.parse(wakeAt) - Date.now());
    await condition(isWoken, timeout, { summary: `STOP: ${awaited}` });
  }
  if (hasChanged()) return CONTINUE;
  const hasNews = run.hasBranchNews && watched.length > 0;
  run.hasBranchNews = false;
  if (hasNews || (wakeAt && wakeAt === pollAt)) await pollBranches(run);
  return CONTINUE;
}
