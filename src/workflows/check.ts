import { CancellationScope, isCancellation, rootCause, workflowInfo } from '@temporalio/workflow';
import type { CheckOrder, TriageRequest } from '../services/requests.js';
import { isOpen } from '../domain/cases/case.js';
import { verifyIfPlanExitedZero } from '../domain/cases/ending.js';
import { applyFailedCheck } from '../domain/cases/failing.js';
import { dueForProof } from '../domain/cases/fixing.js';
import { standingDecisions } from '../domain/cases/managed-elsewhere.js';
import { applyCheck, applyTriage } from '../domain/cases/observe.js';
import { takeOverrides } from '../domain/cases/overrides.js';
import { effectOf } from '../domain/cases/paths.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import type { CheckError } from '../domain/report.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { checkInSweep, plans } from './planning.js';
import { lookAgain, recordLostCheck, triage } from './activities.js';
import { upgradeFinishedCheck } from '../domain/upgrades.js';

/** A pipeline that never goes quiet must not hold checks off for ever. */
const MOST_POSTPONEMENTS = 3;

function followedCases({ cases }: EnvironmentState): string[] {
  return cases.filter((driftCase) => isOpen(driftCase) && driftCase.kind !== 'failing').map(({ id }) => id);
}

function fixingCases({ cases }: EnvironmentState): TriageRequest['fixing'] {
  return cases.filter(isOpen).flatMap(({ id, approval }) => {
    const effect = effectOf(approval);
    return effect ? [{ id, effect, into: approval?.into }] : [];
  });
}

/** A person waits for a check, or for the plan of a fix that they have approved. */
function isAwaited(state: EnvironmentState): boolean {
  return (state.request?.manual === true && !state.request.sweep) || dueForProof(state, now()) !== undefined;
}

function beginCheck(keeper: CheckpointedState): { order: CheckOrder; postponements: number } {
  return keeper.change((state, at) => {
    const postponements = state.request?.postponed?.times ?? 0;
    const mayPostpone = !state.request?.manual && postponements < MOST_POSTPONEMENTS;
    state.request = null;
    state.checksStarted += 1;
    const checkId = `${at.replace(/[-:]|\.\d+/g, '')}-${state.checksStarted}`;
    state.checking = { id: checkId, since: at };
    const { environment, checksStarted: number, lastCleanCheck: lastClean } = state;
    const followsCases = followedCases(state).length > 0;
    const isReconciling = followsCases || Boolean(state.reconcile?.endings.length);
    const { taskQueue } = workflowInfo();
    const past = {
      isReconciling,
      lastClean,
      lastCompared: state.lastComparedId,
      managedElsewhere: standingDecisions(state, at),
    };
    const lastInputs = state.lastCheck?.id === state.lastComparedId ? state.lastCheck?.inputs : undefined;
    const overrides = takeOverrides(state, at);
    return {
      order: {
        environment,
        checkId,
        number,
        startedAt: at,
        mayPostpone,
        followsCases,
        overrides,
        taskQueue,
        lastInputs,
        ...past,
      },
      postponements,
    };
  });
}

function describeLoss(error: unknown): CheckError {
  if (isCancellation(error)) return { kind: 'interrupted', message: 'The check was cancelled.' };
  return { kind: 'worker', message: `No worker could finish the check: ${rootCause(error) ?? 'it gave no reason'}` };
}

/**
 * Plan, then triage what it found and follow up the open cases. Whatever goes wrong, the verdict is `unknown`.
 * Gives the task queue that the environment has moved to, if it has; its workers then make this check.
 */
export async function check(keeper: CheckpointedState): Promise<string | undefined> {
  const { state } = keeper;
  const [request, isUrgent] = [state.request ?? { manual: false }, isAwaited(state)];
  const { order, postponements } = beginCheck(keeper);
  try {
    const result = await (isUrgent ? plans('urgent').runCheck(order) : checkInSweep(order, () => isAwaited(state)));
    if (!result || 'movedTo' in result) {
      if (!state.request?.manual) state.request = request;
      return result?.movedTo;
    } else if ('postponed' in result) {
      const postponed = { ...result.postponed, times: postponements + 1 };
      if (!state.request?.manual) state.request = { manual: false, postponed };
    } else if (result.check.verdict === 'unknown') {
      keeper.change((_, at) => {
        applyFailedCheck(state, result.check, result.onFailure, at);
      });
    } else {
      const { environment, checkId } = order;
      const { needsTriage } = upgradeFinishedCheck(result, order);
      const wanted = {
        environment,
        checkId,
        inputs: result.check.inputs,
        ledger: state.ledger,
        openCases: followedCases(state),
        newSince: state.lastComparedAt,
        isReconciling: order.isReconciling,
        fixing: fixingCases(state),
      };
      const triaged = needsTriage ? await triage(wanted) : null;
      keeper.change((_, at) => {
        applyCheck(state, result.check, triaged, at);
      });
    }
  } catch (error) {
    const lost = await CancellationScope.nonCancellable(() => recordLostCheck(order, describeLoss(error)));
    keeper.change((_, at) => {
      applyFailedCheck(state, lost.check, lost.onFailure, at);
    });
    if (isCancellation(error)) throw error;
  } finally {
    keeper.change(() => (state.checking = null));
    keeper.saveSoon();
  }
  return undefined;
}

/** Logs arrive late. This reads them again for the latest plan, and plans nothing. */
export async function readLogAgain(keeper: CheckpointedState): Promise<void> {
  const { environment, ledger } = keeper.state;
  keeper.change((state) => (state.lookAgainAt = null));
  if (!ledger) return;
  try {
    const triaged = await lookAgain({ environment, ledger, openCases: followedCases(keeper.state) });
    // A note may have ended a case meanwhile, and an old plan must not open it again.
    const observations = triaged.observations.filter(({ facts }) => followedCases(keeper.state).includes(facts.id));
    keeper.change((state, at) => {
      applyTriage(state, { ...triaged, observations }, at);
      verifyIfPlanExitedZero(state, at);
    });
  } catch (error) {
    // Otherwise the next check reads the log again, and reports the fault if it lasts.
    if (isCancellation(error)) throw error;
  }
}
