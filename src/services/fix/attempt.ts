import { CheckFailure } from '../../domain/errors.js';
import { findingKey, type Finding } from '../../domain/findings/finding.js';
import type { ErrorKind } from '../../domain/findings/report.js';
import type { Fix, SharedOutcome } from '../../domain/fixes/fix.js';
import { commitMessage } from '../../domain/fixes/naming.js';
import { safePositions, SECRET_IN_PATCH, withoutSecrets } from '../../domain/fixes/patch.js';
import { leavesUntouched } from '../../domain/fixes/proof.js';
import { backendWarnings } from '../../domain/fixes/state-point.js';
import { unique } from '../../domain/lists.js';
import type { Muter } from '../../domain/noise/rules.js';
import { Redactor, type KeyedHash } from '../../domain/secrets/redactor.js';
import { instant } from '../../domain/time.js';
import type { Store } from '../../infra/store/store.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Trial } from '../../ports/fix-context.js';
import type { PreparedRoot } from '../../ports/root.js';
import { readMuter } from '../check/work-folder.js';
import type { Job } from '../job.js';
import { Drafting, type DraftContext, type PlannedChange } from './draft.js';
import type { FixChange } from './elsewhere.js';
import { findLeftToImport, type LeftToImport } from './pending-imports.js';
import { proveFix } from './prove.js';
import { Trials } from './trials.js';

export interface AttemptContext extends DraftContext, Job {
  store: Store;
  keyedHash: KeyedHash;
}

/** The failures that a change of the code can cause. Any other would be the same without the change. */
const FAULTS_OF_CODE: ErrorKind[] = ['compile', 'plan', 'incomplete'];

/** One attempt to write the fix of some cases, or to take a person's, and to prove it. It fills `fix` in as it goes. */
export class Attempt {
  private readonly drafting: Drafting;
  private muter: Muter | undefined;
  private change: PlannedChange | undefined;
  private readonly pendingImports: SharedOutcome['pendingImports'] = {};

  constructor(
    private readonly context: AttemptContext,
    private readonly fix: Fix,
  ) {
    const { work, base } = context;
    const trials = new Trials({
      checkout: work.checkout,
      base,
      openSession: () => work.openSession(),
      admit: (root) => this.admit(root),
    });
    this.drafting = new Drafting(context, trials, fix);
  }

  async run(): Promise<void> {
    await this.startFromDefaultBranch();
    const leftToImport = await this.findLeftToImport();
    this.warnAboutBackend();
    this.change = await this.draft();
    if (this.change) await this.prove(this.change);
    this.describe();
    for (const [id, left] of leftToImport) await this.savePendingImports(id, left);
  }

  /** The plan of the fix, once there is one. */
  get trial(): Trial | undefined {
    return this.change?.trial;
  }

  /** Undefined unless the fix has been judged by its plan. */
  get changedFiles(): string[] | undefined {
    return this.fix.proof ? this.change?.changedFiles : undefined;
  }

  /** Hides every secret that is known so far. */
  get redactor(): Redactor {
    return new Redactor([...this.context.baseline.comparison.secrets(), ...(this.trial?.secrets ?? [])]);
  }

  /** The change, for the other environments to plan. Undefined unless it has passed in its own environment. */
  get provenChange(): FixChange | undefined {
    const { fix, change, trial, context } = this;
    if (fix.outcome !== 'proven' || !change || !trial || 'failure' in trial) return undefined;
    return {
      changedFiles: change.changedFiles,
      patches: change.patches,
      effect: context.effect,
      forAll: context.driftCase.approval.forAll,
      findings: this.coveredFindings(),
      safePatches: safePositions(change.patches, this.redactor),
      // This is stored, so it holds only the plans' secrets. The session's secrets include this worker's credentials.
      secrets: [context.baseline, trial].flatMap(({ comparison }) => comparison.secrets()),
    };
  }

  /** What a group needs to know of the attempt, once `fix` has its outcome. */
  get sharedOutcome(): SharedOutcome {
    const { isOwn, error } = this.fix;
    const isWritten = isOwn && this.context.driftCase.approval.ref === undefined;
    return {
      isWritten,
      breaksPlan: error !== null && !error.denied && FAULTS_OF_CODE.includes(error.kind),
      stopped: this.context.cases.length > 1 ? this.casesWithoutChange(isWritten) : [],
      pendingImports: this.pendingImports,
    };
  }

  private casesWithoutChange(isWritten: boolean): string[] {
    const { effect, baseline } = this.context;
    const { obstacles, proof } = this.fix;
    const blocked = new Set(obstacles.map(({ address }) => address));
    const isBlocked = (finding: Finding): boolean => blocked.has(finding.address) || blocked.has(findingKey(finding));
    const lacksChange = (own: Finding[]): boolean => {
      if (!isWritten) return proof !== null && leavesUntouched(own, proof.findings, effect);
      return effect === 'import' ? own.every(isBlocked) : own.some(isBlocked);
    };
    const ids = [...baseline.ownByCase].flatMap(([id, own]) => (lacksChange(own) ? id : []));
    // A person's branch that does nothing yet may still become the fix of them all.
    return isWritten || ids.length < baseline.ownByCase.size ? ids : [];
  }

  private async startFromDefaultBranch(): Promise<void> {
    const { work, base } = this.context;
    await work.checkout.switchTo(base);
    // Only the noise path may bring rules of its own: any other fix would pass by muting its findings.
    await this.readNoiseRules();
  }

  /** An adoption leaves resources for a later case to import, here or in the environment that takes the orphans. */
  private async findLeftToImport(): Promise<Map<string, LeftToImport>> {
    const { config, driftCase, baseline, engine, work, signal } = this.context;
    const { path, into } = driftCase.approval;
    if (into && !config.environments.has(into))
      throw new CheckFailure(
        'configuration',
        `The worker's configuration has no environment "${into}" to hand them to.`,
      );
    const leftByCase = new Map<string, LeftToImport>();
    for (const [id, own] of path === 'adopt' ? baseline.ownByCase : []) {
      const left = await findLeftToImport({ ...baseline, own }, into, { engine, clouds: work.clouds, signal });
      this.fix.notes = unique([...this.fix.notes, ...left.notes]);
      this.fix.obstacles.push(...left.obstacles);
      leftByCase.set(id, left);
    }
    return leftByCase;
  }

  /** An import or a disown changes the state, so a reviewer should know if the backend lacks locking or versioning. */
  private warnAboutBackend(): void {
    const { baseline, effect } = this.context;
    if (baseline.state && ['import', 'disown'].includes(effect))
      this.fix.notes.push(...backendWarnings(baseline.state, CLOUD_RULES));
  }

  private async draft(): Promise<PlannedChange | undefined> {
    const branch = await this.drafting.findPersonsBranch();
    this.context.progress('writing the fix');
    if (this.fix.obstacles.length) return undefined;
    return branch ? this.drafting.takeBranch(branch) : this.drafting.writeFix();
  }

  private async prove({ changedFiles, patches, trial }: PlannedChange): Promise<void> {
    const { fix, context, muter } = this;
    const safe = withoutSecrets(patches, this.redactor);
    Object.assign(fix, safe?.patch ? safe : {});
    if (!safe && fix.isOwn) {
      fix.obstacles.push({ address: changedFiles.join(', '), why: SECRET_IN_PATCH.obstacle });
    } else if (!trial) {
      Object.assign(fix, { outcome: 'by-command', problem: 'this engine is too old to forget them in code' });
    } else if ('failure' in trial) {
      throw trial.failure;
    } else {
      if (!safe) fix.notes.push(SECRET_IN_PATCH.note);
      const { environment, work } = context;
      const proving = { ...context, environment: environment.name, clouds: work.clouds, changedFiles, muter };
      Object.assign(fix, await proveFix(trial, { ...proving, own: this.coveredFindings() }));
    }
  }

  /** Writes the commit's message, and says why a fix that was not written was not. */
  private describe(): void {
    const { fix } = this;
    const { environment, cases, effect } = this.context;
    const [obstacle] = fix.obstacles;
    if (fix.outcome === 'unwritten' && obstacle) fix.problem = `${obstacle.address}: ${obstacle.why}`;
    fix.message = commitMessage(environment.name, cases, effect, this.coveredFindings());
  }

  private async savePendingImports(id: string, { items }: LeftToImport): Promise<void> {
    const { fix } = this;
    const { store, environment, driftCase } = this.context;
    if (items.length === 0 || !['proven', 'by-command'].includes(fix.outcome)) return;
    const key = await store.estate.savePendingImports(driftCase.approval.into ?? environment.name, {
      from: { environment: environment.name, case: id },
      // If the fix lets an orphan be destroyed, what is inside that orphan is destroyed with it.
      items: items.filter(({ inside }) => !fix.destroys.includes(inside ?? '')),
    });
    this.pendingImports[id] = key;
    if (id === driftCase.id) fix.bequest = key;
  }

  /** The findings that the fix is for: all of the case's, less the imports that could not be written. */
  private coveredFindings(): Finding[] {
    const leftOut = new Set(this.fix.obstacles.map(({ address }) => address));
    const { own } = this.context.baseline;
    return this.context.effect === 'import' && this.trial
      ? own.filter((finding) => !leftOut.has(findingKey(finding)))
      : own;
  }

  /** Runs after `init` and before each plan of a draft. It throws if that code must not be planned. */
  private async admit(root: PreparedRoot): Promise<void> {
    const { keyedHash, baseline, work, effect } = this.context;
    if (keyedHash(root.stateKey) !== baseline.root.stateKey)
      throw new CheckFailure('configuration', 'It changes the backend, so its plan would be of another state.');
    await work.examineIdentities(root);
    if (effect === 'noise') await this.readNoiseRules();
  }

  private async readNoiseRules(): Promise<void> {
    const { work, environment } = this.context;
    this.muter = await readMuter(work.checkout.folder, environment.directory, instant(Date.now()));
  }
}
