// The steps for a path that changes the code: check the fix, publish it, watch its branches, and withdraw it.
import { patched } from '@temporalio/workflow';
import { reconcileChecks } from '../domain/cases/approval.js';
import { applyWithdrawal } from '../domain/cases/cleanup.js';
import {
  applyFix,
  markOutdated,
  noticeMoves,
  unmergedCases,
  watchedFixes,
  type Fixable,
} from '../domain/cases/fixing.js';
import { applyPublication, editionOf, isMergeable } from '../domain/cases/publishing.js';
import type { FixSummary, Publication, Withdrawal } from '../domain/fixes/fix.js';
import { blankFix, summaryOf } from '../domain/fixes/summary.js';
import type { ImpactSummary, Reached } from '../domain/impact/impact.js';
import { unique } from '../domain/lists.js';
import { later, MINUTE } from '../domain/time.js';
import { upgradeDestroys } from '../domain/upgrades.js';
import type { PendingReach } from '../services/fix/elsewhere.js';
import type { FixResult } from '../services/requests.js';
import { activity, describeFailure, failureReason, onPlanQueue } from './activities.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { CONTINUE, type AfterStep } from './run.js';

/**
 * These plans share the urgent queues with plans that people wait for. A module that a whole fleet uses must not fill
 * them.
 */
const OTHER_PLANS_AT_ONCE = 2;
/** This environment's own checks wait while a plan of another environment is queued. */
const LONGEST_QUEUE_WAIT = 30 * MINUTE;

/** A decision may change the case while an activity runs, so the activity and its result refer to a copy. */
const copyCase = (driftCase: Fixable): Fixable => JSON.parse(JSON.stringify(driftCase)) as Fixable;

async function planOtherEnvironment(caseId: string, reached: Reached, proposal: string): Promise<ImpactSummary> {
  if ('why' in reached) return reached;
  const { environment, taskQueue } = reached;
  const planImpact = activity('planImpact', `Reconcile checks: plan the fix for case ${caseId} in ${environment}`, {
    ...onPlanQueue('urgent', taskQueue),
    scheduleToStartTimeout: LONGEST_QUEUE_WAIT,
  });
  return planImpact({ ...reached, proposal }).catch((error: unknown) => ({
    environment,
    why: describeFailure(`No worker of the task queue ${taskQueue} finished its plan`, error),
  }));
}

/** Plans a fix in each other environment that uses its files. Gives no result if `isWanted` turns false meanwhile. */
async function planOtherEnvironments(
  caseId: string,
  { proposal, reached }: PendingReach,
  isWanted: () => boolean,
): Promise<ImpactSummary[] | undefined> {
  const impacts: ImpactSummary[] = [];
  const waiting = [...reached.entries()];
  const planInTurn = async (): Promise<void> => {
    for (let next = waiting.shift(); next && isWanted(); next = waiting.shift())
      impacts[next[0]] = await planOtherEnvironment(caseId, next[1], proposal);
  };
  await Promise.all(Array.from({ length: OTHER_PLANS_AT_ONCE }, planInTurn));
  return reached.every((_, index) => impacts[index]) ? impacts : undefined;
}

/** The fix stays `unproven` if its approval is voided meanwhile, or if no worker can judge the other plans. */
async function checkOtherEnvironments(
  { state }: CheckpointedState,
  caseId: string,
  unproven: FixSummary,
  pending: PendingReach,
): Promise<FixSummary> {
  const isWanted = (): boolean =>
    unmergedCases(state).some(({ id, approval }) => id === caseId && approval.at === unproven.approvedAt);
  const impacts = await planOtherEnvironments(caseId, pending, isWanted);
  if (!impacts || unproven.record === null) return unproven;
  const concludeFix = activity('concludeFix', `Reconcile checks: judge the other plans for case ${caseId}`);
  return concludeFix({ record: unproven.record, proposal: pending.proposal, impacts }).catch((error: unknown) => ({
    ...unproven,
    problem: describeFailure('No worker could read its plans of the other environments', error),
  }));
}

/** Writes the fix, or takes the approver's branch, and runs the reconcile checks on its plan. */
export async function runReconcileChecks(run: CheckpointedState, driftCase: Fixable): Promise<AfterStep> {
  const { environment } = run.state;
  const comparedAt = run.state.lastComparedAt ?? '';
  const approved = copyCase(driftCase);
  const summary = `Reconcile checks: ${approved.approval.path} for case ${approved.id}`;
  const prepareFix = activity('prepareFix', summary, onPlanQueue('urgent'));
  const result: FixResult = await prepareFix({ environment, one: approved, comparedAt }).catch((error: unknown) => {
    const problem = describeFailure('No worker could finish its plan', error);
    return summaryOf({ ...blankFix(environment, approved, comparedAt), outcome: 'failed', problem }, null);
  });
  if ('outdated' in result) {
    run.change(markOutdated);
    run.saveSoon();
    return CONTINUE;
  }
  const { pending, ...ownResult } = result;
  const fix = upgradeDestroys(pending ? await checkOtherEnvironments(run, approved.id, ownResult, pending) : ownResult);
  run.change((state, at) => {
    applyFix(state, approved.id, fix, at);
  });
  run.saveSoon();
  // The other plans took time, and a commit that was pushed meanwhile must not be published as proven.
  if (pending) await pollBranches(run);
  return CONTINUE;
}

/** Pushes the fix and opens its pull request, or brings them up to date. */
export async function publishFix(run: CheckpointedState, driftCase: Fixable): Promise<AfterStep> {
  const { environment, cases } = run.state;
  const sent = copyCase(driftCase);
  const edition = editionOf(sent);
  const checks = reconcileChecks(driftCase, driftCase.approval, cases);
  const publish = activity('publishFix', `Publish the fix for case ${sent.id}`);
  const publication = await publish({ environment, one: sent, edition, mayOpen: isMergeable(sent), checks }).catch(
    (error: unknown): Publication => ({
      pull: null,
      ...sent.publication,
      head: undefined,
      edition,
      problem: failureReason(error),
      retryAt: later(now(), sent.fix?.pollEvery ?? 0),
    }),
  );
  const letsCheckGoFirst = publication.problem !== undefined && patched('check-after-failed-publish');
  run.change((state, at) => {
    applyPublication(state, sent, publication, at);
    state.publishFailed = letsCheckGoFirst || undefined;
  });
  return CONTINUE;
}

/** Closes the pull request of a fix that is no longer approved. */
export async function withdrawFix(run: CheckpointedState, withdrawal: Withdrawal): Promise<AfterStep> {
  const withdraw = activity('withdrawFix', `Withdraw the fix for case ${withdrawal.case}`);
  const problem = await withdraw(run.state.environment, withdrawal).then(() => undefined, failureReason);
  run.change((state, at) => {
    applyWithdrawal(state, withdrawal, problem, at);
  });
  return CONTINUE;
}

/**
 * Asks for a check if a merge or a push has moved a branch. If the repository cannot be read, the next check says so.
 */
export async function pollBranches(run: CheckpointedState): Promise<void> {
  const names = unique(watchedFixes(run.state).flatMap(({ heads }) => Object.keys(heads)));
  const readHeads = activity('readHeads', 'Look for a merge or a push');
  const heads = await readHeads(run.state.environment, names).catch(failureReason);
  if (typeof heads === 'string') return;
  run.change((state) => {
    noticeMoves(state, heads);
  });
}
