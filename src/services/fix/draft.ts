import type { Fixable } from '../../domain/cases/fixing.js';
import { CheckFailure } from '../../domain/errors.js';
import { findingKey } from '../../domain/findings/finding.js';
import { decisionRecord, isDecisionRecord } from '../../domain/fixes/decision-record.js';
import type { Draft, FileEdits } from '../../domain/fixes/draft.js';
import type { Fix } from '../../domain/fixes/fix.js';
import { branchOf } from '../../domain/fixes/naming.js';
import type { Effect } from '../../domain/fixes/proof.js';
import { DAY, later } from '../../domain/time.js';
import { Branches, tipNamed, type Tip } from '../../infra/git/branches.js';
import type { Engine } from '../../ports/engine.js';
import type { Trial } from '../../ports/fix-context.js';
import type { Baseline } from './baseline.js';
import { describeSite, readStaged, type Site } from './site.js';
import type { Trials } from './trials.js';

/** How long a noise rule lasts if the approval gives no date. */
const NOISE_LASTS = 90 * DAY;

export interface DraftContext extends Site {
  engine: Engine;
  /** The cases that the fix is for, and the first of them. Their approvals ask for the same kind of change. */
  cases: Fixable[];
  driftCase: Fixable;
  effect: Effect;
  baseline: Baseline;
}

/** A change of the code, and its plan. Not redacted. */
export interface PlannedChange {
  changedFiles: string[];
  /** The same change with less and less context. */
  patches: string[];
  /** Undefined if there is nothing to plan, because a person has to run commands instead. */
  trial: Trial | undefined;
}

/**
 * Gets the change that is to be proven: a person's branch, or what the engine writes. It notes in `fix` what it finds.
 */
export class Drafting {
  private readonly branches: Branches;

  constructor(
    private readonly context: DraftContext,
    private readonly trials: Trials,
    private readonly fix: Fix,
  ) {
    this.branches = new Branches(context.work.checkout, context.environment.repo);
  }

  /** The branch that the approver named, or driftwarden's own branch once somebody else has committed to it. */
  async findPersonsBranch(): Promise<Tip | undefined> {
    const { fix, branches } = this;
    const { environment, driftCase } = this.context;
    const { ref } = driftCase.approval;
    const tips = await branches.tips();
    fix.branch = branchOf(environment.name, driftCase);
    const own = tips.get(fix.branch);
    const named = ref === undefined ? undefined : tipNamed(tips, ref);
    fix.heads[fix.branch] = own?.commit ?? null;
    if (ref) fix.heads[named?.name ?? ref.replace(/^(?:refs\/heads|origin)\//, '')] = named?.commit ?? null;
    const tip = own && !(await branches.isOurs(own)) && (!ref || this.needsDecisionRecord) ? own : named;
    if (ref && !tip) fix.obstacles.push({ address: ref, why: 'the repository has no such branch or tag; push it' });
    return tip;
  }

  /** Plans what merging a person's branch would change. */
  async takeBranch(tip: Tip): Promise<PlannedChange> {
    const { fix, branches } = this;
    const { base, work, cases } = this.context;
    const ownBranch = fix.branch;
    Object.assign(fix, { isOwn: false, branch: tip.name });
    await branches.stageBranch(tip, base);
    const changed = await branches.stagedFiles();
    if (changed.length === 0)
      throw new CheckFailure('repository', `${tip.name} holds no change that ${base.branch} lacks.`);
    const unrecorded = cases.filter(({ id }) => !changed.some((file) => isDecisionRecord(file, id)));
    if (this.needsDecisionRecord && unrecorded.length) {
      if (tip.name === ownBranch)
        throw new CheckFailure(
          'repository',
          `${tip.name} lacks the record of the decision. Put it back, or approve again with a branch of your own.`,
        );
      const record = this.decisionRecords(unrecorded);
      await work.checkout.write(record);
      await branches.stage([...record.keys()]);
      Object.assign(fix, { isOwn: true, branch: ownBranch });
      fix.notes.push(
        `This is the change on ${tip.name} with the record of the decision added. Merge this in its place.`,
      );
    }
    const staged = await readStaged(this.branches);
    return { ...staged, trial: await this.trials.planCheckout() };
  }

  /** Has the engine write the fix, and plans it. Undefined if a person has to write it. */
  async writeFix(): Promise<PlannedChange | undefined> {
    const { fix } = this;
    const { work, base, effect, cases } = this.context;
    const draft = await this.askEngine();
    fix.obstacles.push(...draft.obstacles);
    fix.commands.push(...(draft.commands ?? []));
    fix.notes.push(...(draft.notes ?? []));
    if (draft.sharing) fix.sharing = draft.sharing;
    // Imports do not depend on each other, so those that can be written go ahead. Any other fix is all or nothing.
    if (draft.obstacles.length && (effect !== 'import' || draft.files.size === 0)) return undefined;
    const files = new Map([...draft.files, ...(this.needsDecisionRecord ? this.decisionRecords(cases) : [])]);
    const trial = draft.files.size || fix.commands.length === 0 ? await this.trials.plan(files) : undefined;
    await work.checkout.write(files);
    await this.branches.stage([...files.keys()]);
    const staged = await readStaged(this.branches);
    await work.checkout.switchTo(base);
    return { ...staged, trial };
  }

  private async askEngine(): Promise<Draft> {
    const { engine, baseline, effect, driftCase } = this.context;
    const { own: findings } = baseline;
    const { reason, at, forAll, expires = later(at, NOISE_LASTS).slice(0, 10) } = driftCase.approval;
    const targets = findings.flatMap((finding) => baseline.targets[findingKey(finding)] ?? []);
    const site = await describeSite(this.context, baseline);
    return engine.draft(effect, { ...site, findings, trials: this.trials }, { targets, reason, expires, forAll });
  }

  private get needsDecisionRecord(): boolean {
    return ['adopt', 'disown'].includes(this.context.effect);
  }

  private decisionRecords(cases: Fixable[]): FileEdits {
    return new Map(cases.flatMap((driftCase) => [...this.decisionRecord(driftCase)]));
  }

  private decisionRecord(driftCase: Fixable): FileEdits {
    const { environment, baseline } = this.context;
    const { path, actor, reason, at, into, second } = driftCase.approval;
    return decisionRecord(
      { environment, findings: baseline.ownByCase.get(driftCase.id) ?? [], redactor: baseline.redactor },
      {
        path: path === 'adopt' ? path : 'disown',
        caseId: driftCase.id,
        actor,
        reason,
        at,
        into,
        secondActor: second?.actor,
      },
    );
  }
}
