import type { Config } from '../../config/schema.js';
import { fixIdOf } from '../../domain/cases/groups.js';
import { effectOf } from '../../domain/cases/paths.js';
import type { Fix } from '../../domain/fixes/fix.js';
import { attemptsFolderOf, branchOf } from '../../domain/fixes/naming.js';
import { blankFix, summaryOf } from '../../domain/fixes/summary.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { engineNamed } from '../../modules/engines/index.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import { describeFaultOrRetry } from '../check/check-errors.js';
import { lockTracker } from '../check/own-locks.js';
import { slotRequestFor } from '../check/plan-slots.js';
import { WorkFolder } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';
import { findReach } from '../impact/reach.js';
import { withinTimeout, type PlanJob } from '../job.js';
import type { FixOrder, FixResult } from '../requests.js';
import { environmentIn } from '../settings.js';
import { Attempt } from './attempt.js';
import { loadBaseline } from './baseline.js';
import { holdForOthers } from './elsewhere.js';
import { basisOf, findUnchanged, renew, stillStands } from './standing-proof.js';

async function prepare(
  dependencies: Dependencies,
  config: Config,
  order: FixOrder,
  outer: PlanJob,
): Promise<FixResult> {
  const { store } = dependencies;
  const { one: driftCase, others = [] } = order;
  const cases = [driftCase, ...others];
  const isShared = driftCase.approval.group !== undefined;
  const fix: Fix = blankFix(order.environment, driftCase, order.comparedAt);
  if (isShared) fix.cases = cases.map(({ id }) => id);
  let attempt: Attempt | undefined;
  let held: Awaited<ReturnType<typeof holdForOthers>>;
  try {
    const environment = environmentIn(config, order.environment);
    const effect = effectOf(driftCase.approval) ?? 'update-code';
    fix.pollEvery = environment.branchPoll;
    const answerWithoutPlan = await withinTimeout(environment, outer, async (job) => {
      const locks = lockTracker(store, environment.name, `the fix of ${isShared ? '' : 'case '}${fixIdOf(driftCase)}`);
      const work = new WorkFolder(dependencies, config, environment, job).trackingLocks(locks);
      const keyedHash = await store.keyedHash();
      const baseline = await loadBaseline(store, keyedHash, environment.name, driftCase, others);
      return work.alone(async (): Promise<FixResult | undefined> => {
        const base = await work.checkout.fetchHead();
        if (await work.checkout.touchedSince(baseline.commit, base.commit, baseline.root.paths))
          return { outdated: true };
        Object.assign(fix, { base: base.commit, defaultBranch: base.branch, heads: { [base.branch]: base.commit } });
        const engine = await engineNamed(environment.engine).load();
        const { checkout, parentEnv } = work;
        const site = { ...job, config, environment, work, base, checkout, branch: base.branch, parentEnv };
        const context = { ...site, engine, store, keyedHash, cases, driftCase, effect, baseline };
        const unchanged = await findUnchanged(context, order);
        if (unchanged && stillStands(unchanged)) return renew(unchanged, context, order);
        attempt = new Attempt(context, fix);
        await attempt.run();
        const { changedFiles, provenChange } = attempt;
        if (!changedFiles) return undefined;
        const reach = await findReach(changedFiles, context);
        fix.basis = await basisOf(attempt, context, { order, reach, unchanged });
        held = provenChange && (await holdForOthers(dependencies, fix, provenChange, reach, context));
        return undefined;
      });
    });
    if (answerWithoutPlan) return answerWithoutPlan;
    const pushes = environment.pushFixes && fix.branch === branchOf(environment.name, driftCase);
    fix.publishes = findGitHost(environment) !== undefined || pushes;
  } catch (thrown) {
    outer.signal.throwIfAborted();
    const error = describeFaultOrRetry(thrown, attempt?.redactor ?? new Redactor([]), outer);
    Object.assign(fix, { outcome: 'failed', problem: error.message, denied: error.denied, error });
    // A pull request that is open has to say that its fix no longer plans.
    fix.publishes = driftCase.publication !== undefined;
  }
  const folder = attemptsFolderOf(cases);
  await store.trials.thinFixes(order.environment, folder, driftCase.fix?.record);
  const record = await store.trials.saveFix(order.environment, folder, fix, attempt?.trial?.evidence ?? {});
  const pending = held && { reached: held.reached, proposal: await store.trials.saveProposal(record, held.proposal) };
  return { ...summaryOf(fix, record), pending, shared: isShared ? attempt?.sharedOutcome : undefined };
}

/** Writes a case's fix, or takes the approver's branch, and judges it by a plan of its own. */
export async function prepareFix(dependencies: Dependencies, order: FixOrder, job: PlanJob): Promise<FixResult> {
  const config = await dependencies.config();
  const slot = slotRequestFor(config.environments.get(order.environment), job);
  return dependencies.planSlots.run(slot, () => prepare(dependencies, config, order, job));
}
