import type { Config } from '../../config/schema.js';
import { CheckFailure } from '../../domain/errors.js';
import { findingKey, isOutsidePlan, type ComparedFinding } from '../../domain/findings/finding.js';
import { emptyReport, type CheckInfo, type PlanIdentity, type Report } from '../../domain/findings/report.js';
import { expiredIgnores } from '../../domain/fixes/ignored-changes.js';
import type { Muter } from '../../domain/noise/rules.js';
import type { Plan } from '../../domain/plan/plan.js';
import { fingerprintsOf, wholeFindings } from '../../domain/plan/fingerprints.js';
import { ignoringIn } from '../../domain/proof/approved-values.js';
import { Redactor, type KeyedHash } from '../../domain/secrets/redactor.js';
import { plural } from '../../domain/text.js';
import type { Head } from '../../infra/git/checkout.js';
import { sha256 } from '../../infra/store/digest-key.js';
import type { PlanFacts } from '../../infra/store/document-types.js';
import type { CheckFile } from '../../infra/store/layout.js';
import { CLOUD_RULES, notCheckedIn } from '../../modules/clouds/index.js';
import type { EarlierChecks, EngineSession, PlanOutcome } from '../../ports/engine-session.js';
import type { LaterComparison, StoredPlan } from '../../ports/engine.js';
import type { Environment } from '../../ports/environment.js';
import type { PreparedRoot } from '../../ports/root.js';
import type { Dependencies } from '../dependencies.js';
import type { Job } from '../job.js';
import { requestCheck } from '../request-check.js';
import type { CheckOrder } from '../requests.js';
import { StoredPlans } from '../stored-plans.js';
import { FindingEnricher } from './enrich/enricher.js';
import { applyKeptValues } from './kept-values.js';
import { lockTracker } from './own-locks.js';
import { readMuter, WorkFolder } from './work-folder.js';

const MOST_PLANS = 3;
const SYMBOLIC_LINK = /^120000 /m;

export interface Compared {
  report: Report;
  /** A digest of the code and the variables that were planned. */
  inputs: string;
  /** Absent if the plan's JSON did not have to be read. */
  facts?: PlanFacts;
}

/** A plan of one commit of the default branch. */
interface Planned {
  session: EngineSession;
  head: Head;
  /** Its `paths` are those whose changes can affect the plan. */
  root: PreparedRoot;
  outcome: PlanOutcome;
  inputs: string;
  muter: Muter | undefined;
  identities: PlanIdentity[];
}

function cleanReport({ evaluated }: PlanOutcome): Report {
  const clean = emptyReport('clean');
  return { ...clean, coverage: { ...clean.coverage, evaluated } };
}

/** The part of a prepared root that may be stored. The rest can hold secrets. */
function describeRoot(root: PreparedRoot, keyedHash: KeyedHash): PlanFacts['root'] {
  const { engineVersion, providers, modules, varFiles, paths, ignoredChanges, noiseFile, declarations } = root;
  const stateKey = keyedHash(root.stateKey);
  return { engineVersion, providers, modules, varFiles, paths, ignoredChanges, noiseFile, declarations, stateKey };
}

/**
 * The keys of the last check's findings that seem to have been applied with other values, although their own code is
 * unchanged. A provider stores many values in a spelling of its own, and after any commit to the root that would look as
 * if other code had been applied. Asking costs a plan, so it is done only when there is such a finding.
 */
async function findUnchangedCode(
  session: EngineSession,
  earlier: StoredPlan & { findings: ComparedFinding[] },
  later: Omit<LaterComparison, 'codeMoved'> & { findings: ComparedFinding[] },
): Promise<string[]> {
  const { plan: laterPlan } = later.comparison;
  if (!laterPlan || !session.declaredValues) return [];
  const remaining = new Map(later.findings.map((finding) => [findingKey(finding), finding]));
  const missedIn = (plan: Plan, findings: ComparedFinding[]): ComparedFinding[] => {
    const outcomes = earlier.outcomesIn({ ...later, comparison: { ...later.comparison, plan }, codeMoved: true });
    const isMissed = (finding: ComparedFinding): boolean =>
      outcomes
        .of(finding, remaining.get(findingKey(finding)))
        .some((outcome) => outcome === 'remade' || outcome === 'diverged');
    return findings.filter((finding) => !isOutsidePlan(finding) && isMissed(finding));
  };
  const addressOf = (finding: ComparedFinding): string => earlier.index.changes.get(findingKey(finding))?.address ?? '';
  const suspects = missedIn(laterPlan, earlier.findings).filter(addressOf);
  if (suspects.length === 0) return [];

  const declared = await session.declaredValues(suspects.map(addressOf));
  const resources = laterPlan.resources.map((change) => ({
    ...change,
    before: declared.get(change.address) ?? change.before,
  }));
  const missed = missedIn({ ...laterPlan, resources }, suspects);
  return suspects.filter((finding) => !missed.includes(finding)).map(findingKey);
}

/** One attempt to compare an environment with its default branch. The plan and its log are stored however the attempt ends. */
export class Comparison {
  /** What is known so far, for the report of a check that fails. */
  readonly info: Pick<CheckInfo, 'engineVersion' | 'branch' | 'commit' | 'exitCode'> = { exitCode: null };
  private session: EngineSession | undefined;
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
    const tracker = lockTracker(dependencies.store, environment.name, `check ${order.checkId}`);
    this.work = new WorkFolder(dependencies, config, environment, job).trackingLocks(tracker);
  }

  get redactor(): Redactor {
    return new Redactor(this.session?.secrets ?? []);
  }

  get parameters(): EngineSession['parameters'] {
    return this.session?.parameters;
  }

  /** `receivedAt` is when this worker was given the check, by `performance.now`. */
  run(receivedAt: number): Promise<Compared> {
    return this.work.alone(async () => {
      try {
        const keyedHash = await this.dependencies.store.keyedHash();
        return await this.examine(await this.planLatest(keyedHash, receivedAt), keyedHash);
      } finally {
        await this.keepEvidence();
      }
    });
  }

  /** Plans again if the root changes meanwhile: after an apply of that change, what it created would look like an orphan. */
  private async planLatest(keyedHash: KeyedHash, receivedAt: number): Promise<Planned> {
    const { checkout } = this.work;
    this.job.progress('fetching the default branch');
    let head = await this.work.fetchHead(receivedAt);
    for (let round = 0; round < MOST_PLANS; round++) {
      const planned = await this.planCommit(head, keyedHash);
      const latest = await this.work.fetchHead();
      if (
        latest.commit === head.commit ||
        !(await checkout.touchedSince(head.commit, latest.commit, planned.root.paths))
      )
        return planned;
      head = latest;
    }
    const message = `The default branch changed this root during each of ${MOST_PLANS} plans, so none of them can be trusted.`;
    throw new CheckFailure('repository', message);
  }

  private async planCommit(head: Head, keyedHash: KeyedHash): Promise<Planned> {
    const { environment, work, order } = this;
    const { checkout } = work;
    Object.assign(this.info, head, { exitCode: null });
    await checkout.switchTo(head);
    const session = await work.openSession(order.overrides);
    this.session = session;
    const root = await session.prepare();
    this.info.engineVersion = root.engineVersion;
    await this.requireOwnState(keyedHash(root.stateKey));
    const muter = await readMuter(checkout.folder, environment.directory, order.startedAt);
    const identities = await work.examineIdentities(root);
    const outcome = await session.plan();
    this.info.exitCode = outcome.exitCode;

    this.job.progress('reading the branch head again');
    const own = await checkout.listing(head.commit, root.paths);
    // A symbolic link can lead anywhere in the repository.
    const isAnywhere = own === '' || SYMBOLIC_LINK.test(own);
    const paths = isAnywhere ? ['.'] : root.paths;
    const listing = isAnywhere ? await checkout.listing(head.commit, paths) : own;
    const inputs = keyedHash(listing + root.otherInputs);
    return { session, head, root: { ...root, paths }, outcome, inputs, muter, identities };
  }

  /** Turns a plan into a report. The plan's JSON is read only if the verdict or a reconcile depends on it. */
  private async examine(planned: Planned, keyedHash: KeyedHash): Promise<Compared> {
    const { config, environment, order } = this;
    const { store } = this.dependencies;
    const { checkout, clouds } = this.work;
    const { session, head, root, outcome, inputs, muter, identities } = planned;
    const context = { ...this.job, config, environment, store, keyedHash, clouds, checkout, head, root };
    const enricher = await FindingEnricher.begin({ ...context, order, session, inputs }, outcome.members);
    const isEmptied = outcome.evaluated === 0 && (outcome.isStateNew === true || enricher.objects.hasOtherLineage);
    if (outcome.exitCode === 0 && isEmptied) await this.requireNothingLost();

    const mayBeClean = outcome.exitCode === 0 && !outcome.hasRemarks && !order.isReconciling;
    const clean = mayBeClean ? await enricher.withoutPlan(cleanReport(outcome)) : undefined;
    const { report, facts } = clean ? { report: clean } : await this.read(planned, enricher, keyedHash);
    if (report.verdict === 'drift') this.work.leavePrepared(order.checkId, session.secrets);
    for (const other of enricher.environmentsToRecheck) await requestCheck(this.dependencies, other);

    const warnings = [
      ...checkout.warnings,
      ...root.warnings,
      ...expiredIgnores(root.ignoredChanges, order.startedAt),
      ...[...identities.flatMap(({ notChecked }) => notChecked), ...notCheckedIn(root.providers)].map(
        (what) => `Not checked: ${what}.`,
      ),
      ...report.warnings,
    ];
    return {
      inputs,
      facts,
      report: { ...report, warnings, identities, noiseRules: report.noiseRules ?? muter?.notes },
    };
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
    const notYetCreated = last?.findings.filter(({ action, cause }) => action === 'create' && cause !== 'live-delete');
    const had = (last?.coverage.evaluated ?? 0) - (notYetCreated?.length ?? 0);
    if (had <= 0) return;
    const lost = `The last check compared ${plural(had, 'resource')}, and this one found an empty state that shows no sign of them`;
    throw new CheckFailure('incomplete', `${lost}. Check the backend's key and the workspace, or restore the state.`);
  }

  private async isCodeUnchanged({ head: { commit }, root: { paths }, inputs }: Planned): Promise<boolean | undefined> {
    const { checkout } = this.work;
    const { lastClean } = this.order;
    if (!lastClean?.commit) return undefined;
    if (lastClean.inputs !== inputs) return false;
    return lastClean.commit === commit || !(await checkout.touchedSince(lastClean.commit, commit, paths));
  }

  private async read(
    planned: Planned,
    enricher: FindingEnricher,
    keyedHash: KeyedHash,
  ): Promise<Omit<Compared, 'inputs'>> {
    const { store } = this.dependencies;
    const { session, head, root, outcome, inputs, muter } = planned;
    const options = { keyedHash, muter, codeUnchanged: await this.isCodeUnchanged(planned) };
    const comparison = await session.show();
    const state = await session.statePoint?.(this.work.clouds);
    const kept = await applyKeptValues(comparison, state, { store, environment: this.environment.name, keyedHash });
    const otherSecrets = [...session.secrets, ...kept.secrets];
    const past = { history: this.work.checkout.historyUpTo(head), lastCheck: () => this.lastCheck(keyedHash) };
    const analysis = await session.analyse(kept.comparison, { ...options, otherSecrets }, past);
    const { verdict, zeroOutOfReach, dataReads } = analysis.report;
    if (outcome.exitCode === 2 && verdict === 'clean' && zeroOutOfReach.length === 0) {
      zeroOutOfReach.push(
        dataReads.length ? 'the plan defers a data read' : 'the engine exits 2 although its plan holds no change',
      );
    }
    const tracked = await session.tracked(kept.comparison);
    const { report, marks, ...enriched } = await enricher.withPlan(
      { plan: kept.comparison.plan, analysis, tracked },
      state,
    );
    const { forgotten, ignoredChanges } = root;
    const mayBeRespelled =
      state && !enriched.isOtherState && this.order.followsCases && inputs !== this.order.lastInputs;
    const last = mayBeRespelled ? await this.lastCheck(keyedHash) : undefined;
    const ignoring = ignoringIn(ignoredChanges, this.order.startedAt, CLOUD_RULES);
    const sameCode = last
      ? await findUnchangedCode(session, last, { comparison, forgotten, ignoring, findings: report.findings })
      : [];
    const plain = analysis.withoutOverrides;
    // An override changes a parameter, and so nothing that is outside the template.
    const outside = report.findings.filter(isOutsidePlan);
    const outsideMarks = Object.fromEntries(
      outside.map((finding) => [findingKey(finding), marks[findingKey(finding)] ?? []]),
    );
    const fingerprints =
      comparison.plan && analysis.report.findings.length
        ? fingerprintsOf(comparison.plan, analysis, wholeFindings(analysis, keyedHash), (text) =>
            keyedHash(sha256(text)),
          )
        : undefined;
    const facts = {
      ...enriched,
      fingerprints,
      engine: this.environment.engine,
      marks: plain ? { ...plain.marks, ...outsideMarks } : marks,
      withoutOverrides: plain && [...plain.findings, ...outside],
      sameCode,
      forgotten,
      state,
      root: describeRoot(root, keyedHash),
    };
    return { report, facts };
  }

  /** The last check that gave a verdict. Undefined if its plan is no longer in the store. */
  private async lastCheck(
    keyedHash: KeyedHash,
  ): Promise<(StoredPlan & Awaited<ReturnType<EarlierChecks['lastCheck']>>) | undefined> {
    const { store } = this.dependencies;
    const { environment, lastCompared: checkId } = this.order;
    if (!checkId || !(await store.hasPlan({ environment, checkId }))) return undefined;
    const [stored, { findings, check }, { withoutOverrides }] = await Promise.all([
      new StoredPlans(store, environment, keyedHash).open(checkId),
      store.report({ environment, checkId }),
      store.planFacts({ environment, checkId }),
    ]);
    const { commit = '', startedAt } = check;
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
