import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { Branches, tipNamed, type Tip } from '../../infra/git/branches.js';
import type { Head } from '../../infra/git/checkout.js';
import { ENGINES } from '../../modules/registry.js';
import type { Store } from '../../infra/store/store.js';
import { decisionRecord, isDecisionRecord } from '../../modules/engines/terraform/fixes/decision.js';
import { Trials, type Trial } from './trials.js';
import type { Config, Environment } from '../../config/schema.js';
import type { Fixable } from '../../domain/cases/fixing.js';
import { CheckFailure } from '../../domain/errors.js';
import type { Draft, FileEdits } from '../../domain/fixes/draft.js';
import type { Fix } from '../../domain/fixes/fix.js';
import { branchOf, commitMessage } from '../../domain/fixes/naming.js';
import { patchesOf, safePositions, SECRET_IN_PATCH, withoutSecrets } from '../../domain/fixes/patch.js';
import type { Effect } from '../../domain/fixes/proof.js';
import { backendWarnings } from '../../domain/fixes/state-point.js';
import type { Muter } from '../../domain/noise/rules.js';
import type { KeyedHash } from '../../domain/plan/findings.js';
import { findingKey } from '../../domain/report.js';
import { secretsOfPlan } from '../../domain/secrets/collect.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { DAY, instant, later } from '../../domain/time.js';
import type { Job } from '../job.js';
import { muterOf } from '../check/noise.js';
import type { WorkFolder } from '../check/work-folder.js';
import type { Baseline } from './baseline.js';
import { legacyOf, type Legacy } from './bequeath.js';
import type { FixChange } from './elsewhere.js';
import { judge } from './judge.js';

const NOISE_LASTS = 90 * DAY;

export interface AttemptContext extends Job {
  config: Config;
  environment: Environment;
  store: Store;
  keyedHash: KeyedHash;
  work: WorkFolder;
  one: Fixable;
  effect: Effect;
  baseline: Baseline;
  base: Head;
}

interface Staged {
  changedFiles: string[];
  patches: string[];
}

/** One attempt to write a case's fix, or to take a person's, and to prove it. It fills `fix` in as it goes. */
export class Attempt {
  trial: Trial | undefined;
  private readonly branches: Branches;
  private readonly trials: Trials;
  private muter: Muter | undefined;
  private staged: Staged | undefined;

  constructor(
    private readonly context: AttemptContext,
    private readonly fix: Fix,
  ) {
    const { work, environment, base, baseline, keyedHash, effect } = context;
    this.branches = new Branches(work.checkout, environment.repo);
    this.trials = new Trials({
      checkout: work.checkout,
      base,
      openSession: () => work.openSession(),
      admit: async (root) => {
        if (keyedHash(root.stateKey) !== baseline.root.stateKey)
          throw new CheckFailure('configuration', 'It changes the backend, so its plan would be of another state.');
        await work.examineIdentities(root);
        if (effect === 'noise') await this.readNoiseRules();
      },
    });
  }

  get redactor(): Redactor {
    return new Redactor([...secretsOfPlan(this.context.baseline.plan), ...(this.trial?.secrets ?? [])]);
  }

  /** For the other environments to plan. Undefined unless it has passed in its own. */
  get provenChange(): FixChange | undefined {
    const { fix, staged, trial, context } = this;
    if (fix.outcome !== 'proven' || !staged || !trial || 'failure' in trial) return undefined;
    return {
      ...{ ...staged, effect: context.effect, findings: this.covered() },
      safePatches: safePositions(staged.patches, this.redactor),
      // Only what the stored plans hold already: the session's secrets have this worker's credentials too.
      secrets: [context.baseline.plan, trial.plan].flatMap(secretsOfPlan),
    };
  }

  async run(): Promise<void> {
    const { fix, context } = this;
    const { one, effect, baseline, base, work, environment, config, store, progress } = context;
    const { into, path, ref } = one.approval;
    if (into && !config.environments.has(into))
      throw new CheckFailure(
        'configuration',
        `The worker's configuration has no environment "${into}" to hand them to.`,
      );
    await work.checkout.switchTo(base);
    // Only the noise path may bring rules of its own: any other fix would pass by muting its findings.
    await this.readNoiseRules();
    const legacy = path === 'adopt' ? await legacyOf(baseline, into, { ...context, clouds: work.clouds }) : undefined;
    fix.notes.push(...(legacy?.notes ?? []));
    if (baseline.state && ['import', 'disown'].includes(effect))
      fix.notes.push(...backendWarnings(baseline.state, CLOUD_RULES));
    fix.obstacles.push(...(legacy?.obstacles ?? []));
    const theirs = await this.branchToCheck();
    if (ref && !theirs) fix.obstacles.push({ address: ref, why: 'the repository has no such branch or tag; push it' });

    progress('writing the fix');
    this.staged = fix.obstacles.length ? undefined : await (theirs ? this.take(theirs) : this.write());
    if (this.staged) await this.conclude(this.staged);
    const [obstacle] = fix.obstacles;
    if (fix.outcome === 'unwritten' && obstacle) fix.problem = `${obstacle.address}: ${obstacle.why}`;
    fix.message = commitMessage(environment.name, one, effect, this.covered());
    if (legacy?.items.length && ['proven', 'by-command'].includes(fix.outcome)) {
      const from = { environment: environment.name, case: one.id };
      fix.bequest = await store.estate.savePendingImports(into ?? environment.name, {
        from,
        items: this.stillLeft(legacy),
      });
    }
  }

  /** The approver's, or driftwarden's own once somebody else has committed to it. */
  private async branchToCheck(): Promise<Tip | undefined> {
    const { fix, branches } = this;
    const { environment, one } = this.context;
    const { ref } = one.approval;
    const tips = await branches.tips();
    fix.branch = branchOf(environment.name, one);
    const own = tips.get(fix.branch);
    const named = ref === undefined ? undefined : tipNamed(tips, ref);
    fix.heads[fix.branch] = own?.commit ?? null;
    if (ref) fix.heads[named?.name ?? ref.replace(/^(?:refs\/heads|origin)\//, '')] = named?.commit ?? null;
    return own && !(await branches.isOurs(own)) && (!ref || this.writesDecision) ? own : named;
  }

  private async take(tip: Tip): Promise<Staged> {
    const { fix, branches } = this;
    const { base, work, one } = this.context;
    const ownBranch = fix.branch;
    Object.assign(fix, { isOwn: false, branch: tip.name });
    await branches.stageBranch(tip, base);
    const changed = await branches.stagedFiles();
    if (changed.length === 0)
      throw new CheckFailure('repository', `${tip.name} holds no change that ${base.branch} lacks.`);
    if (this.writesDecision && !changed.some((file) => isDecisionRecord(file, one.id))) {
      if (tip.name === ownBranch)
        throw new CheckFailure(
          'repository',
          `${tip.name} lacks the record of the decision. Put it back, or use --ref.`,
        );
      await work.checkout.write(this.decision());
      await branches.stage([...this.decision().keys()]);
      Object.assign(fix, { isOwn: true, branch: ownBranch });
      fix.notes.push(
        `This is the change on ${tip.name} with the record of the decision added. Merge this in its place.`,
      );
    }
    const staged = await this.readStaged();
    this.trial = await this.trials.planCheckout();
    return staged;
  }

  private async write(): Promise<Staged | undefined> {
    const { fix } = this;
    const { work, base, effect } = this.context;
    const draft = await this.draft();
    fix.obstacles.push(...draft.obstacles);
    fix.commands.push(...(draft.commands ?? []));
    fix.notes.push(...(draft.notes ?? []));
    // Imports stand alone, so those that can be written go ahead. Half of any other fix is no fix.
    if (draft.obstacles.length && (effect !== 'import' || draft.files.size === 0)) return undefined;
    const files = new Map([...draft.files, ...(this.writesDecision ? this.decision() : [])]);
    if (draft.files.size || fix.commands.length === 0) this.trial = await this.trials.plan(files);
    await work.checkout.write(files);
    await this.branches.stage([...files.keys()]);
    const staged = await this.readStaged();
    await work.checkout.switchTo(base);
    return staged;
  }

  private async draft(): Promise<Draft> {
    const { config, environment, work, base, baseline, effect, one } = this.context;
    const { plan, index, redactor, root, own: findings } = baseline;
    const { reason, at, expires = later(at, NOISE_LASTS).slice(0, 10) } = one.approval;
    const siblings = [...config.environments.values()].filter(
      ({ name, repo }) => repo === environment.repo && name !== environment.name,
    );
    const repository = {
      top: work.checkout.folder,
      files: await work.checkout.files(),
      history: work.checkout.historyOf(base),
    };
    const targets = findings.flatMap((finding) => baseline.targets[findingKey(finding)] ?? []);
    return ENGINES[environment.engine].draft(
      effect,
      {
        environment,
        siblings,
        ...repository,
        root,
        plan,
        index,
        redactor,
        findings,
        trials: this.trials,
        parentEnv: work.parentEnv,
      },
      { targets, reason, expires },
    );
  }

  private async conclude({ changedFiles, patches }: Staged): Promise<void> {
    const { fix, trial, context, muter } = this;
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
      const judging = { ...context, environment: environment.name, clouds: work.clouds, changedFiles, muter };
      Object.assign(fix, await judge(trial, { ...judging, own: this.covered() }));
    }
  }

  /** The findings that the fix is for: all of the case's, less the imports that could not be written. */
  private covered(): Baseline['own'] {
    const leftOut = new Set(this.fix.obstacles.map(({ address }) => address));
    const { own } = this.context.baseline;
    return this.context.effect === 'import' && this.trial
      ? own.filter((finding) => !leftOut.has(findingKey(finding)))
      : own;
  }

  /** What is inside an orphan that the fix lets go is destroyed with it. */
  private stillLeft({ items }: Legacy): Legacy['items'] {
    return items.filter(({ inside }) => !this.fix.destroys.includes(inside ?? ''));
  }

  private get writesDecision(): boolean {
    return ['adopt', 'disown'].includes(this.context.effect);
  }

  private decision(): FileEdits {
    const { environment, baseline, one } = this.context;
    const { path, actor, reason, at, into, second } = one.approval;
    const decided = { caseId: one.id, actor, reason, at, into, secondActor: second?.actor };
    const about = { environment, findings: baseline.own, redactor: baseline.redactor };
    return decisionRecord(about, { ...decided, path: path === 'adopt' ? path : 'disown' });
  }

  private async readStaged(): Promise<Staged> {
    const changedFiles = await this.branches.stagedFiles();
    return { changedFiles, patches: await patchesOf((context) => this.branches.stagedPatch(context)) };
  }

  private async readNoiseRules(): Promise<void> {
    const { work, environment } = this.context;
    this.muter = await muterOf(work.checkout.folder, environment.directory, instant(Date.now()));
  }
}
