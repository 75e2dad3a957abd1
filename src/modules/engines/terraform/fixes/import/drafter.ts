import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { field } from '../../../../../domain/json.js';
import { Redactor } from '../../../../../domain/secrets/redactor.js';
import type { FixContext } from '../../../../../ports/fix-context.js';
import { answerErrors, textOfDiagnostic } from './diagnostics.js';
import { answerChange, isAnotherResource, otherRegionOf } from './differences.js';
import { readGenerated, type Setting } from './generated.js';
import { addressOf, type Lesson, type Member, type Refusal } from './member.js';
import { Outcome } from './outcome.js';
import { renderFile } from './render.js';
import { leaveChildrenOut, leaveSecretsOut, tidy } from './tidy.js';
import { canCopy } from './untagged-provider.js';

/** Two are usual: one generates, and one proves. Each holds the state's lock and refreshes the whole root. */
const MOST_GENERATIONS = 4;
const MOST_MENDINGS = 3;
/** Each further one is for what is left when a member has been given up. */
const MOST_PROOFS = MOST_MENDINGS + 3;

/** Takes members through trials until each plans with no change, or is refused. */
export class Drafter {
  readonly refused = new Map<Member, Refusal>();
  readonly redactors: Redactor[];
  private generations = 0;
  private proofs = 0;

  constructor(
    private readonly context: FixContext,
    private readonly all: Member[],
  ) {
    this.redactors = [context.redactor];
  }

  get members(): Member[] {
    return this.all.filter((member) => !this.refused.has(member));
  }

  /** The files of the last trial, or none if every member is refused. */
  async run(): Promise<FileEdits> {
    while (this.members.length) {
      const waiting = this.members.filter(({ settings }) => !settings);
      const files = await (waiting.length ? this.generate(waiting) : this.prove(this.members));
      if (files) return files;
    }
    return new Map();
  }

  private async try(
    members: Member[],
    generatesCode: boolean,
  ): Promise<{ files: FileEdits; outcome: Outcome; code: string }> {
    const file = renderFile(members, this.context);
    const files = new Map([[file.path, file.text]]);
    const trial = await (generatesCode
      ? this.context.trials.plan(files, { generatesCode })
      : this.context.trials.plan(files));
    this.redactors.push(new Redactor(trial.secrets));
    return { files, outcome: new Outcome(trial, file, members), code: trial.generatedCode };
  }

  /** Gives files only if there is no going on. */
  private async generate(members: Member[]): Promise<FileEdits | undefined> {
    this.generations++;
    const { files, outcome, code } = await this.try(members, true);
    if (outcome.isInconclusive) return files;
    const generated = await readGenerated(code);
    const failed = members.filter((member) => !generated.has(addressOf(member)));
    // One bad block can keep the engine from trying any, so the blameless get another turn.
    const blamed = failed.filter((member) => outcome.errorsOf(member).length);
    const isLast = this.generations >= MOST_GENERATIONS;
    for (const member of members) {
      const settings = generated.get(addressOf(member));
      if (settings) this.receive(member, settings, outcome);
      else if (isLast || blamed.includes(member) || blamed.length === 0) {
        const own = outcome.errorsOf(member).map(({ diagnostic }) => diagnostic);
        const said = (own.length ? own : outcome.strayErrors).map(textOfDiagnostic).join(' ');
        this.moveOn(member, `the engine could not import it: ${said || 'it generated no configuration'}`);
      }
    }
    return undefined;
  }

  /** The generated code's own errors and changes already tell much of what the next trial would. */
  private receive(member: Member, settings: Setting[], outcome: Outcome): void {
    if (this.rejectsStranger(member, outcome)) return;
    const change = outcome.changeOf(member);
    const region = otherRegionOf(member, change);
    if (region) {
      member.candidate = { ...member.candidate, region };
      return;
    }
    member.settings = settings;
    tidy(settings, member);
    answerErrors(outcome.errorsOf(member), settings);
    if (change) answerChange(member, change);
  }

  private async prove(members: Member[]): Promise<FileEdits | undefined> {
    leaveChildrenOut(members, this.context.plan);
    for (const member of members) {
      leaveSecretsOut(member.settings ?? [], this.redactors);
      if (member.isUntagged && !canCopy(member.candidate.provider, this.redactors))
        this.refused.set(member, {
          why: "it lacks the provider's default_tags, so an import would change it: give it those tags first",
          attribute: 'tags',
        });
    }
    if (members.some((member) => this.refused.has(member))) return undefined;

    this.proofs++;
    const { files, outcome } = await this.try(members, false);
    const isSettled = members.map((member) => this.settle(member, outcome, members));
    // With a failure that no member explains, the files are returned, and their plan says what is wrong.
    if (isSettled.every(Boolean)) return files;
    if (this.proofs >= MOST_PROOFS) for (const member of this.members) this.refused.set(member, this.outOfTrials);
    return undefined;
  }

  /** Whether the member stays as it is. */
  private settle(member: Member, outcome: Outcome, members: Member[]): boolean {
    // The plan may be the first to mark a value as secret.
    const hadSecret = leaveSecretsOut(member.settings ?? [], this.redactors);
    if (!hadSecret && outcome.isInconclusive) return true;
    if (this.rejectsStranger(member, outcome)) return false;
    const lesson = hadSecret ? 'mended' : this.lessonFor(member, outcome, members);
    if (lesson === 'none') return true;
    if (lesson !== 'mended') this.refused.set(member, lesson);
    else if (this.proofs > MOST_MENDINGS) this.refused.set(member, this.outOfTrials);
    return false;
  }

  private lessonFor(member: Member, outcome: Outcome, members: Member[]): Lesson {
    const { settings = [] } = member;
    const errors = outcome.errorsOf(member);
    const change = outcome.changeOf(member);
    if (errors.length || !change) return answerErrors(errors, settings);
    // What refers to a member that would be replaced is judged once that one is mended or gone.
    const isKnockOn =
      members.some((other) => other !== member && outcome.changeOf(other)?.action === 'replace') &&
      settings.some(({ name, leftOut }) => !leftOut && field(change.afterUnknown, name) === true);
    return isKnockOn ? 'none' : answerChange(member, change);
  }

  private rejectsStranger(member: Member, outcome: Outcome): boolean {
    const change = outcome.changeOf(member);
    if (!change || !isAnotherResource(member, change)) return false;
    this.moveOn(member, "the root's provider finds another resource of that name, in its own region or account");
    return true;
  }

  private moveOn(member: Member, why: string): void {
    const first = (member.firstFailure ??= { candidate: member.candidate, why });
    const next = this.generations < MOST_GENERATIONS ? member.untried.shift() : undefined;
    Object.assign(member, { candidate: next ?? first.candidate, settings: undefined, isUntagged: false });
    if (!next) this.refused.set(member, { why: first.why });
  }

  private get outOfTrials(): Refusal {
    return { why: `its configuration still did not plan with no change after ${this.proofs} plans` };
  }
}
