// The steps that plan the default branch: plan, detect, triage, and the verification plan.
import { CancellationScope, condition, isCancellation, patched, workflowInfo } from '@temporalio/workflow';
import { verifyIfPlanExitedZero } from '../domain/cases/ending.js';
import { applyFailedCheck } from '../domain/cases/failing.js';
import { standingDecisions } from '../domain/cases/managed-elsewhere.js';
import { isPersonWaiting, isReconcilingDrift, openDriftCases, type PlanStep } from '../domain/cases/next-step.js';
import { applyCheck, applyTriage, type TriageResult } from '../domain/cases/observe.js';
import { takeOverrides } from '../domain/cases/overrides.js';
import { effectOf } from '../domain/cases/paths.js';
import type { CheckRequest, EnvironmentState } from '../domain/cases/state.js';
import type { CheckError } from '../domain/findings/report.js';
import { listSome } from '../domain/text.js';
import type { Instant } from '../domain/time.js';
import { upgradeFinishedCheck, upgradeTriageResult } from '../domain/upgrades.js';
import type { CheckOrder, CheckResult, FinishedCheck } from '../services/requests.js';
import { activity, describeFailure, onPlanQueue } from './activities.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { checkIdOf, SCHEDULED_HEARTBEAT_TIMEOUT } from './contracts.js';
import { CONTINUE, type AfterStep } from './run.js';

/** A pipeline that never goes quiet must not hold checks off for ever. */
const MOST_POSTPONEMENTS = 3;

/** A plan that gave a verdict, with what it was asked and the state that its triage starts from. */
export interface Planned extends FinishedCheck {
  order: CheckOrder;
  state: EnvironmentState;
}

const openCaseIds = (state: EnvironmentState): string[] => openDriftCases(state).map(({ id }) => id);

/** The id that the run was started with spares an upsert. It is taken if the starter's clock keeps the ids in order. */
function chooseCheckId({ checksStarted, lastCheck }: EnvironmentState, at: Instant, expected = ''): string {
  const own = checkIdOf(at, checksStarted);
  const isWellFormed = new RegExp(`^\\d{8}T\\d{6}Z-${checksStarted}$`).test(expected);
  return isWellFormed && expected > (lastCheck?.id ?? '') && expected <= own ? expected : own;
}

/** Uses up the request for a check, and any override that was given for one run. */
function beginCheck(state: EnvironmentState, at: Instant, run: CheckpointedState): CheckOrder {
  const mayPostpone = !state.request?.manual && (state.request?.postponed?.times ?? 0) < MOST_POSTPONEMENTS;
  state.request = null;
  delete state.publishFailed;
  state.checksStarted += 1;
  state.checking = { id: chooseCheckId(state, at, run.expectedCheckId), since: at };
  return {
    environment: state.environment,
    checkId: state.checking.id,
    number: state.checksStarted,
    startedAt: at,
    mayPostpone,
    followsCases: openDriftCases(state).length > 0,
    overrides: takeOverrides(state, at),
    taskQueue: workflowInfo().taskQueue,
    lastInputs: state.lastCheck?.id === state.lastComparedId ? state.lastCheck?.inputs : undefined,
    isReconciling: isReconcilingDrift(state),
    lastClean: state.lastCleanCheck,
    lastCompared: state.lastComparedId,
    managedElsewhere: standingDecisions(state, at),
    presumedRevision: run.presumedRevision,
  };
}

function summarisePlan({ kind, cases }: PlanStep): string {
  if (kind === 'plan') return 'Plan and detect drift';
  return `Verification plan${cases.length ? ` for case ${listSome(cases)}` : ''}: must exit 0`;
}

/** Gives no result if a person began to wait while this plan was still queued: it is then made on the urgent queue. */
async function planInSweep(
  run: CheckpointedState,
  order: CheckOrder,
  summary: string,
  { manual }: CheckRequest,
): Promise<CheckResult | undefined> {
  const options = { ...onPlanQueue('sweep'), ...(!manual && { heartbeatTimeout: SCHEDULED_HEARTBEAT_TIMEOUT }) };
  const scope = new CancellationScope();
  const progress = { hasEnded: false };
  const result = scope.run(() => activity('runCheck', summary, options)(order));
  const markEnded = (): boolean => (progress.hasEnded = true);
  result.then(markEnded, markEnded);
  const isStillQueued = activity('isCheckQueued', 'See whether the plan is still queued');
  // Cancelling the workflow ends these waits, and `result` reports that once the engine has stopped.
  const mayChangeQueue = await condition(() => progress.hasEnded || isPersonWaiting(run.state, now()))
    .then(() => !progress.hasEnded && isStillQueued(order.environment))
    .catch(() => false);
  if (!mayChangeQueue) return result;
  scope.cancel();
  return result.catch((error: unknown) => {
    if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
    return undefined;
  });
}

function describeLostCheck(error: unknown): CheckError {
  return isCancellation(error)
    ? { kind: 'interrupted', message: 'The check was cancelled.' }
    : { kind: 'worker', message: describeFailure('No worker could finish the check', error) };
}

/**
 * Plans the default branch, has `followUp` triage the plan, and records both in one change of the state. Whatever goes
 * wrong on the way, the verdict is `unknown`: an error is not drift, and is never clean.
 */
export async function plan(
  run: CheckpointedState,
  step: PlanStep,
  followUp: (planned: Planned) => Promise<TriageResult> | null,
): Promise<AfterStep> {
  const request = run.state.request ?? { manual: false };
  const order = run.change((state, at) => beginCheck(state, at, run));
  const recordFailure = ({ check, onFailure }: FinishedCheck): void => {
    run.change((state, at) => {
      applyFailedCheck(state, check, onFailure, at);
    });
  };
  /** The check was begun from a presumed state, which has proved to be outdated. Its request was made again. */
  const isForgotten = (): boolean => run.state.checking?.id !== order.checkId;
  /** Set if no plan was made, so that the check is still to do. */
  let unserved: CheckRequest | undefined;
  try {
    const result = await (step.isUrgent
      ? activity('runCheck', summarisePlan(step), onPlanQueue('urgent'))(order)
      : planInSweep(run, order, summarisePlan(step), request));
    if (result?.confirmsRevision) run.trust();
    if (run.presumedRevision !== undefined) await run.confirm();
    if (isForgotten()) return CONTINUE;
    if (!result || 'movedTo' in result || 'isOutdated' in result) {
      unserved = request;
      if (result && 'movedTo' in result) return { kind: 'move', taskQueue: result.movedTo };
    } else if ('postponed' in result) {
      unserved = { manual: false, postponed: { ...result.postponed, times: (request.postponed?.times ?? 0) + 1 } };
    } else if (result.check.verdict === 'unknown') {
      recordFailure(result);
    } else {
      const triaging = followUp({ ...upgradeFinishedCheck(result, order), order, state: run.state });
      const triaged = triaging && upgradeTriageResult(await triaging);
      run.change((state, at) => {
        applyCheck(state, result.check, triaged, at);
      });
    }
  } catch (error) {
    if (run.presumedRevision !== undefined) await run.confirm();
    const recordLostCheck = activity('recordLostCheck', 'Record the unfinished check as unknown');
    if (!isForgotten())
      recordFailure(await CancellationScope.nonCancellable(() => recordLostCheck(order, describeLostCheck(error))));
    if (isCancellation(error)) throw error;
  } finally {
    run.change((state) => {
      state.checking = null;
      if (unserved && !state.request?.manual) state.request = unserved;
    });
    run.saveSoon();
  }
  return CONTINUE;
}

/**
 * Whether the plan found drift. A clean plan counts too, if it may have overwritten a case or shows something
 * destroyed.
 */
export function detect({ check, needsTriage }: Planned): boolean {
  return check.verdict === 'drift' || needsTriage;
}

/** Groups the findings into cases, names who made each change, and says what became of the findings that are gone. */
export function triage(
  { check, order, state }: Planned,
  summary = 'Triage: what changed, who changed it, what to do',
): Promise<TriageResult> {
  const fixing = openDriftCases(state).flatMap(({ id, approval }) => {
    const effect = effectOf(approval);
    return effect ? [{ id, effect, into: approval?.into }] : [];
  });
  const request = {
    environment: order.environment,
    checkId: order.checkId,
    inputs: check.inputs,
    ledger: state.ledger,
    openCases: openCaseIds(state),
    newSince: state.lastComparedAt,
    isReconciling: order.isReconciling,
    fixing,
  };
  return activity('triage', summary)(request);
}

/**
 * Exit 0 is necessary and not enough, so this plan is triaged whatever it shows, for proof that each fix happened.
 * `verifyIfPlanExitedZero` then ends the reconcile. Otherwise the run goes back to a stop.
 */
export function verificationPlan(run: CheckpointedState, step: PlanStep): Promise<AfterStep> {
  return plan(run, step, (planned) =>
    detect(planned) || patched('verification-always-triages')
      ? triage(planned, 'Verify that each path did what it promised')
      : null,
  );
}

/** Audit logs arrive late. This reads them again for the latest plan, and plans nothing. */
export async function triageAgain(run: CheckpointedState): Promise<AfterStep> {
  const { environment, ledger } = run.state;
  run.change((state) => (state.lookAgainAt = null));
  if (!ledger) return CONTINUE;
  try {
    const lookAgain = activity('lookAgain', 'Triage again: read the audit log for late events');
    const triaged = upgradeTriageResult(await lookAgain({ environment, ledger, openCases: openCaseIds(run.state) }));
    // A note may have ended a case meanwhile, and an old plan must not open that case again.
    const stillOpen = openCaseIds(run.state);
    const observations = triaged.observations.filter(({ facts }) => stillOpen.includes(facts.id));
    run.change((state, at) => {
      applyTriage(state, { ...triaged, observations }, at);
      verifyIfPlanExitedZero(state, at);
    });
  } catch (error) {
    // Any other failure can wait: the next check reads the log again, and reports the fault if it lasts.
    if (isCancellation(error)) throw error;
  }
  return CONTINUE;
}
