import { isCancellation, rootCause } from '@temporalio/workflow';
import type { FixResult } from '../services/requests.js';
import type { PendingReach } from '../services/fix/elsewhere.js';
import { reconcileChecks } from '../domain/cases/approval.js';
import {
  applyFix,
  noticeMoves,
  markOutdated,
  unmergedCases,
  watchedFixes,
  type Fixable,
} from '../domain/cases/fixing.js';
import { applyPublication, editionOf, isMergeable } from '../domain/cases/publishing.js';
import { applyWithdrawal } from '../domain/cases/cleanup.js';
import type { FixSummary, Withdrawal } from '../domain/fixes/fix.js';
import { blankFix, summaryOf } from '../domain/fixes/summary.js';
import { unique } from '../domain/lists.js';
import { later } from '../domain/time.js';
import { planImpacts } from './impact.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import { plans } from './planning.js';
import { concludeFix, publishFix, readHeads, withdrawFix } from './activities.js';
import { upgradeDestroys } from '../domain/upgrades.js';

/** A decision may change the case while a step runs, so the step and its result are held to a copy. */
const copyOf = (finding: Fixable): Fixable => JSON.parse(JSON.stringify(finding)) as Fixable;

function reasonOf(error: unknown): string {
  if (isCancellation(error)) throw error;
  return rootCause(error) ?? 'it gave no reason';
}

/** `held` is not proven, and stands if its approval goes meanwhile or no worker can complete it. */
async function proveElsewhere(
  { state }: CheckpointedState,
  id: string,
  held: FixSummary,
  { proposal, reached }: PendingReach,
): Promise<FixSummary> {
  const isWanted = (): boolean =>
    unmergedCases(state).some((finding) => finding.id === id && finding.approval.at === held.approvedAt);
  const impacts = await planImpacts(proposal, reached, isWanted);
  if (!impacts || held.record === null) return held;
  return concludeFix({ record: held.record, proposal, impacts }).catch((error: unknown) => ({
    ...held,
    problem: `No worker could read its plans of the other environments: ${reasonOf(error)}`,
  }));
}

/** Write the fix, or take the approver's branch, and run the reconcile checks on its plan. */
export async function prove(keeper: CheckpointedState, due: Fixable): Promise<void> {
  const { environment, lastComparedAt } = keeper.state;
  const order = { environment, one: copyOf(due), comparedAt: lastComparedAt ?? '' };
  const result: FixResult = await plans('urgent')
    .prepareFix(order)
    .catch((error: unknown) => {
      const problem = `No worker could finish its plan: ${reasonOf(error)}`;
      return summaryOf({ ...blankFix(environment, order.one, order.comparedAt), outcome: 'failed', problem }, null);
    });
  if ('outdated' in result) {
    keeper.change(markOutdated);
    keeper.saveSoon();
    return;
  }
  const { pending, ...own } = result;
  const fix = upgradeDestroys(pending ? await proveElsewhere(keeper, due.id, own, pending) : own);
  keeper.change((state, at) => {
    applyFix(state, due.id, fix, at);
  });
  keeper.saveSoon();
  // Those plans took time, and what was pushed meanwhile must not be published as proven.
  if (pending) await lookForMoves(keeper);
}

export async function publish(keeper: CheckpointedState, due: Fixable): Promise<void> {
  const { environment, cases } = keeper.state;
  const one = copyOf(due);
  const edition = editionOf(one);
  const order = {
    environment,
    one,
    edition,
    mayOpen: isMergeable(one),
    checks: reconcileChecks(due, due.approval, cases),
  };
  const publication = await publishFix(order).catch((error: unknown) => ({
    ...{ pull: null, ...one.publication, head: undefined, edition },
    ...{ problem: reasonOf(error), retryAt: later(now(), one.fix?.pollEvery ?? 0) },
  }));
  keeper.change((state, at) => {
    applyPublication(state, one, publication, at);
  });
}

export async function withdraw(keeper: CheckpointedState, withdrawal: Withdrawal): Promise<void> {
  const problem = await withdrawFix(keeper.state.environment, withdrawal).then(() => undefined, reasonOf);
  keeper.change((state, at) => {
    applyWithdrawal(state, withdrawal, problem, at);
  });
}

/** A merge, a push and an unrelated commit all move a branch. A repository that cannot be read is for the check to report. */
export async function lookForMoves(keeper: CheckpointedState): Promise<void> {
  const names = unique(watchedFixes(keeper.state).flatMap(({ heads }) => Object.keys(heads)));
  const heads = await readHeads(keeper.state.environment, names).catch(reasonOf);
  if (typeof heads === 'string') return;
  keeper.change((state) => {
    noticeMoves(state, heads);
  });
}
