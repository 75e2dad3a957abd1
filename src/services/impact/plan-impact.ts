import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { isPaused } from '../../domain/cases/state.js';
import { CheckFailure } from '../../domain/errors.js';
import { refusedIgnores } from '../../domain/fixes/ignored-changes.js';
import { safePositions } from '../../domain/fixes/patch.js';
import type { Impact, ImpactSummary, PlannedImpact, Proposal } from '../../domain/impact/impact.js';
import { unseenChanges } from '../../domain/impact/unseen.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { instant } from '../../domain/time.js';
import { Branches } from '../../infra/git/branches.js';
import type { Head } from '../../infra/git/checkout.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import { describeFaultOrRetry } from '../check/check-errors.js';
import { slotRequestFor } from '../check/plan-slots.js';
import { WorkFolder } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';
import { withinTimeout, type Job, type PlanJob } from '../job.js';
import { RefComparison, type Change, type Compared } from '../preview/comparison.js';
import { environmentIn } from '../settings.js';
import { identifyRepository } from './reach.js';

export interface ImpactOrder {
  environment: string;
  /** The task queue that the sender's configuration gives this environment. */
  taskQueue: string;
  /** The store key of the `Proposal`. */
  proposal: string;
}

/**
 * Another worker's configuration chose the environment, but this worker's gives it its identity, so the two must agree.
 */
async function admit(
  { store }: Dependencies,
  config: Config,
  { environment: name, taskQueue }: ImpactOrder,
  proposal: Proposal,
): Promise<Environment> {
  const environment = environmentIn(config, name);
  if (findTaskQueue(config, name) !== taskQueue || (await identifyRepository(environment)) !== proposal.repository)
    throw new CheckFailure('configuration', `The workers disagree on the repository or the task queue of ${name}.`);
  const state = await store.checkpoints.read(name);
  if (state?.pause && isPaused(state, instant(Date.now())))
    throw new CheckFailure('interrupted', `${state.pause.actor} has paused it until ${state.pause.until}.`);
  return environment;
}

function changeOf({ name, branch, patches: [patch = ''] }: Proposal, branches: Branches): Change {
  return {
    name,
    stage(head: Head) {
      if (head.branch === branch) return branches.stagePatch(patch, name, head);
      throw new CheckFailure('repository', `Its default branch is ${head.branch}, and ${name} is for ${branch}.`);
    },
  };
}

function impactIn(
  { report, separation, sides }: Compared,
  redactor: Redactor,
): Omit<PlannedImpact, 'environment' | 'base' | 'safePatches'> {
  if (report.error) throw new CheckFailure(report.error.kind, report.error.message, report.error);
  if (!separation || !sides) throw new CheckFailure('plan', report.warnings[0] ?? '');
  const { base, ref } = sides;
  if (!base.report.coverage.complete || !ref.report.coverage.complete)
    throw new CheckFailure('incomplete', 'Its plan is incomplete, so it proves nothing.');
  const { changes, resolved, hidden, existing } = separation;
  const ignores = refusedIgnores(base.root.ignoredChanges, ref.root.ignoredChanges, instant(Date.now()), CLOUD_RULES);
  const unseen = [
    ...unseenChanges({ ...base, findings: base.report.findings }, { ...ref, findings: report.findings }, report),
    ...ignores.map(({ why }) => redactor.text(`ignoring ${why}`)),
  ];
  return { changes, resolved, hidden, existing: existing.length, unseen };
}

async function compare(dependencies: Dependencies, order: ImpactOrder, outer: PlanJob): Promise<Impact> {
  const { store, planSlots } = dependencies;
  const config = await dependencies.config();
  const proposal = await store.trials.proposal(order.proposal);
  let comparison: RefComparison | undefined;
  const plan = async (environment: Environment, job: Job): Promise<Impact> => {
    // The previews' folder keeps this plan away from the environment's own checks and from their providers.
    const work = new WorkFolder(dependencies, config, environment, job, 'previews');
    const { checkout, clouds } = work;
    const site = { config, environment, store, keyedHash: await store.keyedHash(), work, checkout, clouds };
    // The pipeline deploys without overrides, and an override would hide what the change does to its parameter.
    const terms = { overrides: [], secrets: proposal.secrets, now: instant(Date.now()) };
    const started = new RefComparison({ ...job, ...site, ...terms });
    comparison = started;
    const compared = await work.alone(() => started.run(changeOf(proposal, new Branches(checkout, environment.repo))));
    const { redactor, base } = started;
    const safePatches = safePositions(proposal.patches, redactor);
    return { environment: environment.name, base: base?.commit ?? '', safePatches, ...impactIn(compared, redactor) };
  };
  try {
    const environment = await admit(dependencies, config, order, proposal);
    outer.progress('waiting for a free plan slot');
    return await planSlots.run(slotRequestFor(environment, outer), () =>
      withinTimeout(environment, outer, (job) => plan(environment, job)),
    );
  } catch (thrown) {
    outer.signal.throwIfAborted();
    const error = describeFaultOrRetry(thrown, comparison?.redactor ?? new Redactor(proposal.secrets), outer);
    return { environment: order.environment, error };
  }
}

/** Plans a proposal in one environment, with that environment's identity and settings. It opens and changes no case. */
export async function planImpact(dependencies: Dependencies, order: ImpactOrder, job: PlanJob): Promise<ImpactSummary> {
  const impact = await compare(dependencies, order, job);
  return {
    environment: order.environment,
    record: await dependencies.store.trials.saveImpact(order.proposal, impact),
  };
}
