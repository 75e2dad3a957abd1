// The steps for a path that changes the code: check the fix, publish it, watch its branches, and withdraw it.
import { patched } from '@temporalio/workflow';
import { reconcileChecksOfAll } from '../domain/cases/approval.js';
import { applyWithdrawal } from '../domain/cases/cleanup.js';
import {
  applyFix,
  markOutdated,
  noticeMoves,
  unmergedCases,
  watchedFixes,
  type Fixable,
} from '../domain/cases/fixing.js';
import { applyPublication, applySharedPublication, editionOf, isMergeable } from '../domain/cases/publishing.js';
import { applySharedFix, casesOfFix, casesToProve } from '../domain/cases/shared-fix.js';
import type { FixSummary, Publication, Withdrawal } from '../domain/fixes/fix.js';
import { blankFix, summaryOf } from '../domain/fixes/summary.js';
import type { ImpactSummary, Reached } from '../domain/impact/impact.js';
import { unique } from '../domain/lists.js';
import { listSome } from '../domain/text.js';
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

/** Such as "case 9940e68c", for a summary. */
const named = (cases: Fixable[]): string =>
  `${cases.length > 1 ? 'cases' : 'case'} ${listSome(cases.map(({ id }) => id))}`;

async function planOtherEnvironment(subject: string, reached: Reached, proposal: string): Promise<ImpactSummary> {
  if ('why' in reached) return reached;
  const { environment, taskQueue } = reached;
  const planImpact = activity('planImpact', `Reconcile checks: plan the fix for ${subject} in ${environment}`, {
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
  subject: string,
  { proposal, reached }: PendingReach,
  isWanted: () => boolean,
): Promise<ImpactSummary[] | undefined> {
  const impacts: ImpactSummary[] = [];
  const waiting = [...reached.entries()];
  const planInTurn = async (): Promise<void> => {
    for (let next = waiting.shift(); next && isWanted(); next = waiting.shift())
      impacts[next[0]] = await planOtherEnvironment(subject, next[1], proposal);
  };
  await Promise.all(Array.from({ length: OTHER_PLANS_AT_ONCE }, planInTurn));
  return reached.every((_, index) => impacts[index]) ? impacts : undefined;
}

/** The fix stays `unproven` if an approval is voided meanwhile, or if no worker can judge the other plans. */
async function checkOtherEnvironments(
  { state }: CheckpointedState,
  tried: Fixable[],
  unproven: FixSummary,
  pending: PendingReach,
): Promise<FixSummary> {
  const isWanted = (): boolean => {
    const approvedAt = new Map(unmergedCases(state).map(({ id, approval }) => [id, approval.at]));
    return tried.every(({ id, approval }) => approvedAt.get(id) === approval.at);
  };
  const impacts = await planOtherEnvironments(named(tried), pending, isWanted);
  if (!impacts || unproven.record === null) return unproven;
  const concludeFix = activity('concludeFix', `Reconcile checks: judge the other plans for ${named(tried)}`);
  return concludeFix({ record: unproven.record, proposal: pending.proposal, impacts }).catch((error: unknown) => ({
    ...unproven,
    problem: describeFailure('No worker could read its plans of the other environments', error),
  }));
}

/** Writes the fix, or takes the approver's branch, and runs the reconcile checks on its plan. */
export async function runReconcileChecks(run: CheckpointedState, driftCase: Fixable): Promise<AfterStep> {
  const { environment } = run.state;
  const comparedAt = run.state.lastComparedAt ?? '';
  const tried = casesToProve(run.state, driftCase).map(copyCase);
  const [approved = driftCase, ...others] = tried;
  const isShared = approved.approval.group !== undefined;
  const summary = `Reconcile checks: ${approved.approval.path} for ${named(tried)}`;
  const prepareFix = activity('prepareFix', summary, onPlanQueue('urgent'));
  const inputs = run.state.lastCheck?.inputs;
  const order = { environment, one: approved, others: isShared ? others : undefined, comparedAt, inputs };
  const result: FixResult = await prepareFix(order).catch((error: unknown) => {
    const problem = describeFailure('No worker could finish its plan', error);
    return summaryOf({ ...blankFix(environment, approved, comparedAt), outcome: 'failed', problem }, null);
  });
  if ('outdated' in result) {
    run.change(markOutdated);
    run.saveSoon();
    return CONTINUE;
  }
  const { pending, shared, ...ownResult } = result;
  // A fix that leaves a case out is written again for the rest, so no other environment has to plan it.
  const reach = shared?.stopped.length ? undefined : pending;
  const fix = upgradeDestroys(reach ? await checkOtherEnvironments(run, tried, ownResult, reach) : ownResult);
  run.change((state, at) => {
    if (isShared) applySharedFix(state, tried, fix, shared, at);
    else applyFix(state, approved.id, fix, at);
  });
  run.saveSoon();
  // The other plans took time, and a commit that was pushed meanwhile must not be published as proven.
  if (reach) await pollBranches(run);
  return CONTINUE;
}

/** Pushes the fix and opens its pull request, or brings them up to date. */
export async function publishFix(run: CheckpointedState, driftCase: Fixable): Promise<AfterStep> {
  const { environment, cases } = run.state;
  const members = casesOfFix(run.state, driftCase);
  const all = members.map(copyCase);
  const [sent = driftCase, ...others] = all;
  const isShared = sent.approval.group !== undefined;
  const edition = editionOf(sent);
  const checks = reconcileChecksOfAll(members, cases);
  const publish = activity('publishFix', `Publish the fix for ${named(all)}`);
  const mayOpen = all.every(isMergeable);
  const order = { environment, one: sent, others: isShared ? others : undefined, edition, mayOpen, checks };
  const publication = await publish(order).catch((error: unknown): Publication => ({
    pull: null,
    ...sent.publication,
    head: undefined,
    edition,
    problem: failureReason(error),
    retryAt: later(now(), sent.fix?.pollEvery ?? 0),
  }));
  const letsCheckGoFirst = publication.problem !== undefined && patched('check-after-failed-publish');
  run.change((state, at) => {
    if (isShared) applySharedPublication(state, all, publication, at);
    else applyPublication(state, sent, publication, at);
    state.publishFailed = letsCheckGoFirst || undefined;
  });
  return CONTINUE;
}

/** Closes the pull request of a fix that is no longer approved, or holds back one that other cases still need. */
export async function withdrawFix(run: CheckpointedState, withdrawal: Withdrawal): Promise<AfterStep> {
  const withdraw = activity(
    'withdrawFix',
    `${withdrawal.staysOpenFor ? 'Hold back' : 'Withdraw'} the fix for case ${withdrawal.case}`,
  );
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
