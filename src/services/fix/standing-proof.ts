// A fix that was proven or refused is planned again only when something that its plan reads has changed.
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

/** An attempt that was judged by its plan, and its store key. */
type PlannedFix = Fix & { record: string; basis: ProofBasis; proof: NonNullable<Fix['proof']> };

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

/**
 * `unchanged` is the attempt before this one, if it had the same inputs. Undefined for a result that cannot stand: a
 * failure may pass, and what a fix imports is read by no plan but its own.
 */
export async function basisOf(
  attempt: Attempt,
  context: Context,
  { order, reach, unchanged }: { order: FixOrder; reach: Reach; unchanged: PlannedFix | undefined },
): Promise<ProofBasis | undefined> {
  const { trial, changedFiles } = attempt;
  if (!order.inputs || !changedFiles || !trial || 'failure' in trial) return undefined;
  if (context.effect === 'import' || trial.comparison.plan?.resources.some(({ importing }) => importing))
    return undefined;
  return {
    digest: await digestOf(context, order, reach),
    commit: context.base.commit,
    changedFiles,
    paths: unique([...context.baseline.root.paths, ...trial.root.paths, ...changedFiles]),
    shared: context.driftCase.approval.group === undefined ? undefined : attempt.sharedOutcome,
    followsRefusal: unchanged?.outcome === 'refused' || undefined,
  };
}

async function haveBranchesMoved({ work, environment, base }: Context, heads: Fix['heads']): Promise<boolean> {
  const tips = await new Branches(work.checkout, environment.repo).tips();
  return Object.entries(heads).some(
    ([name, commit]) => name !== base.branch && (tips.get(name)?.commit ?? null) !== commit,
  );
}

/** The case's last attempt, if nothing that its plan read has changed since. */
export async function findUnchanged(context: Context, order: FixOrder): Promise<PlannedFix | undefined> {
  const { store, work, base, driftCase } = context;
  const { record, outcome, heads = {} } = driftCase.fix ?? {};
  if (!record || (outcome !== 'proven' && outcome !== 'refused')) return undefined;
  const fix = await store.trials.fix(record).catch(skipUnreadable);
  const { basis, proof } = fix ?? {};
  if (!fix || !basis || !proof) return undefined;

  if (basis.commit !== base.commit && (await work.checkout.touchedSince(basis.commit, base.commit, basis.paths)))
    return undefined;
  if (await haveBranchesMoved(context, heads)) return undefined;
  await work.checkout.switchTo(base);
  const digest = await digestOf(context, order, await findReach(basis.changedFiles, context));
  return digest === basis.digest ? { ...fix, record, outcome, heads, basis, proof } : undefined;
}

/** A live change that came and went between two checks can refuse a fix once, so only a second refusal stands. */
export function stillStands({ outcome, basis, proof }: PlannedFix): boolean {
  return (outcome === 'proven' || basis.followsRefusal === true) && later(proof.at, PROOF_LASTS) >= instant(Date.now());
}

/** Carries an attempt's result over to the latest check and commit. */
export async function renew(
  { record, ...fix }: PlannedFix,
  { store, base }: Context,
  order: FixOrder,
): Promise<FixResult> {
  const { commit, shared } = fix.basis;
  const note = `It was planned on ${commit.slice(0, 10)}, and no later commit has touched a file that it reads.`;
  const renewed: Fix = {
    ...fix,
    base: base.commit,
    heads: { ...fix.heads, [base.branch]: base.commit },
    comparedAt: order.comparedAt,
    notes: commit === base.commit ? fix.notes : unique([...fix.notes, note]),
  };
  await store.trials.replaceFix(record, renewed);
  return { ...summaryOf(renewed, record), renewedAt: instant(Date.now()), shared };
}
