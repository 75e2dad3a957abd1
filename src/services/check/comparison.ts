import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { EngineSession, Past, PlanOutcome, PreparedRoot, StoredPlan } from '../../ports/engine.js';
import type { Checkout, Head } from '../../infra/git/checkout.js';
import type { CheckFile } from '../../infra/store/layout.js';
import type { Config } from '../../config/schema.js';
import type { Environment } from '../../ports/environment.js';
import { CheckFailure } from '../../domain/errors.js';
import { expiredIgnores } from '../../domain/fixes/ignored-changes.js';
import type { AnalyseOptions } from '../../domain/plan/analyse.js';
import type { KeyedHash } from '../../domain/plan/findings.js';
import { ignoringIn } from '../../domain/proof/ignoring.js';
import { needsExplaining, type Loss } from '../../domain/proof/objects.js';
import { emptyReport, findingKey, isOutsidePlan, type CheckInfo, type Report } from '../../domain/report.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { plural } from '../../domain/text.js';
import type { Dependencies } from '../dependencies.js';
import type { CheckOrder } from '../requests.js';
import type { Job } from '../job.js';
import { withKept } from './kept-values.js';
import { muterOf } from './noise.js';
import { lockTracker } from './own-locks.js';
import { requestCheck } from '../request-check.js';
import { withSameCode } from './same-code.js';
import { StoredPlans } from '../stored-plans.js';
import { FindingEnricher } from '../triage/survey.js';
import { WorkFolder } from './work-folder.js';

const MOST_PLANS = 3;
const SYMBOLIC_LINK = /^120000 /m;

export interface Compared {
  report: Report;
  inputs: string;
  needsTriage: boolean;
}

function cleanReport({ evaluated }: PlanOutcome): Report {
  const clean = emptyReport('clean');
  return { ...clean, coverage: { ...clean.coverage, evaluated } };
}

/** One attempt to compare an environment with its default branch. It keeps its evidence, however it ends. */
export class Comparison {
  /** What is known so far, for the report of a check that fails. */
  readonly info: Pick<CheckInfo, 'engineVersion' | 'branch' | 'commit' | 'exitCode'> = { exitCode: null };
  private session: EngineSession | undefined;
  private losses: Loss[] = [];
  private readonly work: WorkFolder;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly config: Config,
    private readonly environment: Environment,
    private readonly order: CheckOrder,
    private readonly job: Job,
    /** Unlike the job's own signal, this is not aborted by the environment's timeout. */
    private readonly cancelSignal: AbortSignal,
  ) {
    const keeper = lockTracker(dependencies.store, environment.name, `check ${order.checkId}`);
    this.work = new WorkFolder(dependencies, config, environment, job).keepingLocks(keeper);
  }

  get redactor(): Redactor {
    return new Redactor(this.session?.secrets ?? []);
  }

  get parameters(): EngineSession['parameters'] {
    return this.session?.parameters;
  }

  run(): Promise<Compared> {
    return this.work.alone(async () => {
      try {
        return await this.planHead();
      } finally {
        await this.keepEvidence();
      }
    });
  }

  private async planHead(): Promise<Compared> {
    const { environment, work, job } = this;
    const { store } = this.dependencies;
    const { checkout, clouds } = work;
    const keyedHash = await store.keyedHash();
    job.progress('fetching the default branch');
    let head = await checkout.fetchHead();

    for (let round = 0; round < MOST_PLANS; round++) {
      Object.assign(this.info, head, { exitCode: null });
      await checkout.switchTo(head);
      const session = await work.openSession(this.order.overrides);
      this.session = session;
      const root = await session.prepare();
      this.info.engineVersion = root.engineVersion;
      await this.requireOwnState(keyedHash(root.stateKey));
      const muter = await muterOf(checkout.folder, environment.directory, this.order.startedAt);
      const identities = await work.examineIdentities(root);
      const outcome = await session.plan();
      this.info.exitCode = outcome.exitCode;

      // If a merge was applied meanwhile, what the pipeline has just created would look like an orphan.
      job.progress('reading the branch head again');
      const own = await checkout.listing(head.commit, root.paths);
      const paths = own === '' || SYMBOLIC_LINK.test(own) ? ['.'] : root.paths;
      const latest = await checkout.fetchHead();
      if (latest.commit === head.commit || !(await checkout.touchedSince(head.commit, latest.commit, paths))) {
        const listing = paths === root.paths ? own : await checkout.listing(head.commit, paths);
        const inputs = keyedHash(listing + root.otherInputs);
        const codeUnchanged = await this.isCodeUnchanged(checkout, head, paths, inputs);
        const context = { ...job, config: this.config, environment, store, keyedHash, clouds, checkout, head, root };
        const survey = await FindingEnricher.begin({ ...context, order: this.order, session, inputs }, outcome.members);
        const isEmptied = outcome.evaluated === 0 && (outcome.isStateNew === true || survey.objects.hasOtherLineage);
        if (outcome.exitCode === 0 && isEmptied) await this.requireNothingLost();
        const isReconciling = this.order.isReconciling;
        const mayBeClean = outcome.exitCode === 0 && !outcome.hasRemarks && !isReconciling;
        const report =
          (mayBeClean ? await survey.withoutPlan(cleanReport(outcome)) : undefined) ??
          (await this.read(session, { ...root, paths }, { ...outcome, head, inputs }, survey, {
            keyedHash,
            codeUnchanged,
            muter,
          }));
        for (const other of survey.mistaken) await requestCheck(this.dependencies, other);
        const unchecked = identities.flatMap(({ notChecked }) => notChecked).map((what) => `Not checked: ${what}.`);
        const expired = expiredIgnores(root.ignoredChanges, this.order.startedAt);
        const warnings = [...checkout.warnings, ...root.warnings, ...expired, ...unchecked, ...report.warnings];
        const needsTriage = isReconciling || this.losses.some((loss) => needsExplaining(loss, false, CLOUD_RULES));
        return {
          inputs,
          needsTriage,
          report: { ...report, warnings, identities, noiseRules: report.noiseRules ?? muter?.notes },
        };
      }
      head = latest;
    }
    const message = `The default branch changed this root during each of ${MOST_PLANS} plans, so none of them can be trusted.`;
    throw new CheckFailure('repository', message);
  }

  private async requireOwnState(stateKey: string): Promise<void> {
    const { name } = this.environment;
    const claimants = await this.dependencies.store.claimState(name, stateKey);
    const other = claimants.find((claimant) => this.config.environments.has(claimant));
    if (other === undefined) return;
    throw new CheckFailure(
      'configuration',
      `${name} and ${other} use one state. Give each its own backend key or workspace, or remove one.`,
    );
  }

  /** With nothing to create, a mistyped backend key or a lost state gives a plan that has no changes. */
  private async requireNothingLost(): Promise<void> {
    const { lastCompared: checkId } = this.order;
    const last = checkId ? await this.dependencies.store.findReport({ ...this.order, checkId }) : undefined;
    const unborn = last?.findings.filter(({ action, cause }) => action === 'create' && cause !== 'live-delete');
    const had = (last?.coverage.evaluated ?? 0) - (unborn?.length ?? 0);
    if (had <= 0) return;
    const lost = `The last check compared ${plural(had, 'resource')}, and this one found an empty state that shows no sign of them`;
    throw new CheckFailure('incomplete', `${lost}. Check the backend's key and the workspace, or restore the state.`);
  }

  private async isCodeUnchanged(
    checkout: Checkout,
    { commit }: Head,
    paths: string[],
    inputs: string,
  ): Promise<boolean | undefined> {
    const { lastClean } = this.order;
    if (!lastClean?.commit) return undefined;
    if (lastClean.inputs !== inputs) return false;
    return lastClean.commit === commit || !(await checkout.touchedSince(lastClean.commit, commit, paths));
  }

  private async read(
    session: EngineSession,
    root: PreparedRoot,
    { exitCode, head, inputs }: PlanOutcome & { head: Head; inputs: string },
    survey: FindingEnricher,
    options: AnalyseOptions,
  ): Promise<Report> {
    const { store } = this.dependencies;
    const { keyedHash } = options;
    const plan = await session.show();
    const state = await session.statePoint(this.work.clouds);
    const kept = await withKept(plan, state, { store, environment: this.environment.name, keyedHash });
    const otherSecrets = [...session.secrets, ...kept.secrets];
    const past = { history: this.work.checkout.historyOf(head), lastCheck: () => this.lastCheck(keyedHash) };
    const analysis = await session.analyse(kept.plan, { ...options, otherSecrets }, past);
    const { verdict, zeroOutOfReach, dataReads } = analysis.report;
    if (exitCode === 2 && verdict === 'clean' && zeroOutOfReach.length === 0) {
      zeroOutOfReach.push(
        dataReads.length ? 'the plan defers a data read' : 'the engine exits 2 although its plan holds no change',
      );
    }
    const tracked = await session.tracked(kept.plan);
    const { report, marks, ...surveyed } = await survey.withPlan({ plan: kept.plan, analysis, tracked }, state);
    const { cleared, targets, members, losses, isOtherState } = surveyed;
    this.losses = losses;
    const { forgotten, engineVersion, providers, modules, varFiles, paths, ignoredChanges } = root;
    const layout = {
      ...{ engineVersion, providers, modules, varFiles, paths, ignoredChanges },
      ...{ noiseFile: root.noiseFile, declarations: root.declarations, stateKey: keyedHash(root.stateKey) },
    };
    const mayBeRespelled = state && !isOtherState && this.order.followsCases && inputs !== this.order.lastInputs;
    const last = mayBeRespelled ? await this.lastCheck(keyedHash) : undefined;
    const ignoring = ignoringIn(ignoredChanges, this.order.startedAt, CLOUD_RULES);
    const sameCode = last
      ? await withSameCode(session, last, { plan, forgotten, ignoring, findings: report.findings })
      : [];
    const plain = analysis.withoutOverrides;
    // An override changes a parameter, and so nothing that is outside the template.
    const outside = report.findings.filter(isOutsidePlan);
    const outsideMarks = Object.fromEntries(
      outside.map((finding) => [findingKey(finding), marks[findingKey(finding)] ?? []]),
    );
    await store.savePlanFacts(this.order, {
      engine: this.environment.engine,
      marks: plain ? { ...plain.marks, ...outsideMarks } : marks,
      withoutOverrides: plain && [...plain.findings, ...outside],
      ...{ cleared, targets, members, losses, isOtherState, sameCode, forgotten, state, root: layout },
    });
    return report;
  }

  /** Nothing if its files are gone. */
  private async lastCheck(
    keyedHash: KeyedHash,
  ): Promise<(StoredPlan & Awaited<ReturnType<Past['lastCheck']>>) | undefined> {
    const { store } = this.dependencies;
    const { environment, lastCompared: checkId } = this.order;
    if (!checkId || !(await store.hasPlan({ environment, checkId }))) return undefined;
    const [stored, { findings, check }, { withoutOverrides }] = await Promise.all([
      new StoredPlans(store, environment, keyedHash).open(checkId),
      store.report({ environment, checkId }),
      store.planFacts({ environment, checkId }),
    ]);
    const { commit = '', startedAt = '' } = check ?? {};
    return {
      ...stored,
      findings: (withoutOverrides ?? findings).filter((finding) => !isOutsidePlan(finding)),
      commit,
      startedAt,
    };
  }

  private async keepEvidence(): Promise<void> {
    if (!this.session) return;
    try {
      // After a cancel, another attempt may already be writing this check's files.
      const files = this.cancelSignal.aborted ? {} : await this.session.files();
      for (const [name, content] of Object.entries<string | Buffer | undefined>(files)) {
        if (content !== undefined) await this.dependencies.store.saveCheckFile(this.order, name as CheckFile, content);
      }
    } finally {
      await this.session.close();
    }
  }
}
