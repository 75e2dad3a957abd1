// A proven fix that waits for its merge is planned again only when something that its plan reads has changed.
import { isOpen } from '../../domain/cases/case.js';
import { findingKey } from '../../domain/findings/finding.js';
import type { Fix, ProofBasis } from '../../domain/fixes/fix.js';
import { summaryOf } from '../../domain/fixes/summary.js';
import { unique } from '../../domain/lists.js';
import { DAY, instant, later } from '../../domain/time.js';
import { Branches } from '../../infra/git/branches.js';
import { sha256 } from '../../infra/store/digest-key.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import type { Store } from '../../infra/store/store.js';
import { findReach, type Reach, type ReachContext } from '../impact/reach.js';
import type { FixOrder, FixResult } from '../requests.js';
import type { Attempt, AttemptContext } from './attempt.js';

/** A fix's plan also reads the date, and any data source that only the fix declares. No check sees those change. */
const PROOF_LASTS = DAY;

type Context = AttemptContext & ReachContext;

/** What the last check of another environment planned and found. */
async function lastCheckOf(store: Store, name: string): Promise<unknown> {
  const { lastCheck, cases = [] } = (await store.checkpoints.read(name).catch(skipUnreadable)) ?? {};
  return [name, lastCheck?.inputs, lastCheck?.verdict, cases.filter(isOpen).map(({ digest }) => digest)];
}

async function digestOf(context: Context, { inputs }: FixOrder, reach: Reach): Promise<string> {
  const { environment, cases, baseline, base, store, keyedHash } = context;
  const { marks, state, own, index } = baseline;
  const { reached, unknown, onOtherBranches } = reach;
  // A finding that destroys an object has no values, and an adoption writes its code for those values.
  const objects = own.map((finding) => [finding.untracked, index.changes.get(findingKey(finding))?.before]);
  const read = [
    [environment, inputs, base.branch],
    cases.map(({ id, digest, approval }) => [id, digest, approval]),
    [marks, objects, state?.lineage, state?.serial],
    [reached, unknown, onOtherBranches.map(({ name }) => name)],
    // Only a plan shows which files another environment reads, so for those any commit counts.
    reached.length ? [base.commit, await Promise.all(reached.map(({ name }) => lastCheckOf(store, name)))] : null,
  ];
  return keyedHash(sha256(JSON.stringify(read)));
}

/** Undefined for a proof that cannot stand: what a fix imports is read by no plan but its own. */
export async function basisOf(
  attempt: Attempt,
  context: Context,
  order: FixOrder,
  reach: Reach,
): Promise<ProofBasis | undefined> {
  const { trial, provenChange } = attempt;
  if (!order.inputs || !provenChange || !trial || 'failure' in trial) return undefined;
  if (context.effect === 'import' || trial.comparison.plan?.resources.some(({ importing }) => importing))
    return undefined;
  const { changedFiles } = provenChange;
  return {
    digest: await digestOf(context, order, reach),
    commit: context.base.commit,
    changedFiles,
    paths: unique([...context.baseline.root.paths, ...trial.root.paths, ...changedFiles]),
    shared: context.driftCase.approval.group === undefined ? undefined : attempt.sharedOutcome,
  };
}

async function haveBranchesMoved({ work, environment, base }: Context, heads: Fix['heads']): Promise<boolean> {
  const tips = await new Branches(work.checkout, environment.repo).tips();
  return Object.entries(heads).some(
    ([name, commit]) => name !== base.branch && (tips.get(name)?.commit ?? null) !== commit,
  );
}

/** Carries the case's last proof over to the latest check and commit. Undefined if the fix has to be planned. */
export async function renewProof(context: Context, order: FixOrder): Promise<FixResult | undefined> {
  const { store, work, base, driftCase } = context;
  const { record, outcome, heads = {} } = driftCase.fix ?? {};
  const fix = record && outcome === 'proven' ? await store.trials.fix(record).catch(skipUnreadable) : undefined;
  const { basis, proof } = fix ?? {};
  const now = instant(Date.now());
  if (!record || !fix || !basis || !proof || later(proof.at, PROOF_LASTS) < now) return undefined;

  const isSameCommit = basis.commit === base.commit;
  if (!isSameCommit && (await work.checkout.touchedSince(basis.commit, base.commit, basis.paths))) return undefined;
  if (await haveBranchesMoved(context, heads)) return undefined;
  await work.checkout.switchTo(base);
  if ((await digestOf(context, order, await findReach(basis.changedFiles, context))) !== basis.digest) return undefined;

  const note = `It was planned on ${basis.commit.slice(0, 10)}, and no later commit has touched a file that it reads.`;
  const renewed: Fix = {
    ...fix,
    base: base.commit,
    heads: { ...heads, [base.branch]: base.commit },
    comparedAt: order.comparedAt,
    notes: isSameCommit ? fix.notes : unique([...fix.notes, note]),
  };
  await store.trials.replaceFix(record, renewed);
  return { ...summaryOf(renewed, record), renewedAt: now, shared: basis.shared };
}
