import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { field } from '../../../../../domain/json.js';
import { Redactor } from '../../../../../domain/secrets/redactor.js';
import type { FixContext } from '../context.js';
import type { SharedRoot } from './condition.js';
import { answerErrors, diagnosticText } from './diagnostics.js';
import { answerChange, isAnotherResource, otherRegionOf } from './differences.js';
import { readGenerated, type Setting } from './generated.js';
import { addressOf, type Adjustment, type ImportItem, type Refusal } from './item.js';
import { Outcome } from './outcome.js';
import { pathFor, renderFile } from './render.js';
import { canCopy } from './root-code.js';
import { leaveChildrenOut, leaveSecretsOut, tidy } from './tidy.js';

/**
 * An import usually takes two plans: one generates the code, and one proves it. Each holds the state's lock and
 * refreshes the whole root, so their number is limited.
 */
const MOST_GENERATIONS = 4;
const MOST_ADJUSTMENTS = 3;
/** The extra plans prove the remaining resources after one has been refused. */
const MOST_PROOFS = MOST_ADJUSTMENTS + 3;

/** Takes resources through trials until each plans with no change, or is refused. */
export class Drafter {
  readonly refused = new Map<ImportItem, Refusal>();
  readonly redactors: Redactor[];
  private generations = 0;
  private proofs = 0;

  constructor(
    private readonly context: FixContext,
    private readonly all: ImportItem[],
    private readonly shared: SharedRoot | undefined,
  ) {
    this.redactors = [context.redactor];
  }

  get items(): ImportItem[] {
    return this.all.filter((item) => !this.refused.has(item));
  }

  /** The files of the last trial, or none if every resource is refused. */
  async run(): Promise<FileEdits> {
    while (this.items.length) {
      const waiting = this.items.filter(({ settings }) => !settings);
      const files = await (waiting.length ? this.generate(waiting) : this.prove(this.items));
      if (files) return files;
    }
    return new Map();
  }

  private async try(
    items: ImportItem[],
    generatesCode: boolean,
  ): Promise<{ files: FileEdits; outcome: Outcome; code: string }> {
    // The engine generates code only for an import without `for_each`, and that trial is of this environment alone.
    const condition = generatesCode ? undefined : await this.shared?.conditionFor(pathFor(items, this.context));
    const file = renderFile(items, this.context, condition?.expression);
    const files: FileEdits = new Map([[file.path, file.text], ...(condition?.files ?? [])]);
    const trial = await (generatesCode
      ? this.context.trials.plan(files, { generatesCode })
      : this.context.trials.plan(files));
    this.redactors.push(new Redactor(trial.secrets));
    return { files, outcome: new Outcome(trial, file, items), code: trial.generatedCode };
  }

  /** Returns files only if the trial was inconclusive, so that drafting has to stop. */
  private async generate(items: ImportItem[]): Promise<FileEdits | undefined> {
    this.generations++;
    const { files, outcome, code } = await this.try(items, true);
    if (outcome.isInconclusive) return files;
    const generated = await readGenerated(code);
    const failed = items.filter((item) => !generated.has(addressOf(item)));
    // One bad block can keep the engine from trying any, so the resources with no error of their own get another turn.
    const blamed = failed.filter((item) => outcome.errorsOf(item).length);
    const isLast = this.generations >= MOST_GENERATIONS;
    for (const item of items) {
      const settings = generated.get(addressOf(item));
      if (settings) this.receive(item, settings, outcome);
      else if (isLast || blamed.includes(item) || blamed.length === 0) {
        const own = outcome.errorsOf(item).map(({ diagnostic }) => diagnostic);
        const said = (own.length ? own : outcome.otherErrors).map(diagnosticText).join(' ');
        this.tryNextCandidate(item, `the engine could not import it: ${said || 'it generated no configuration'}`);
      }
    }
    return undefined;
  }

  /** The generated code's own errors and changes already tell much of what the next trial would. */
  private receive(item: ImportItem, settings: Setting[], outcome: Outcome): void {
    if (this.rejectsWrongResource(item, outcome)) return;
    const change = outcome.changeOf(item);
    const region = otherRegionOf(item, change);
    if (region) {
      item.candidate = { ...item.candidate, region };
      return;
    }
    item.settings = settings;
    tidy(settings, item);
    answerErrors(outcome.errorsOf(item), settings);
    if (change) answerChange(item, change);
  }

  private async prove(items: ImportItem[]): Promise<FileEdits | undefined> {
    leaveChildrenOut(items, this.context.plan);
    for (const item of items) {
      leaveSecretsOut(item.settings ?? [], this.redactors);
      if (item.isUntagged && !canCopy(item.candidate.provider, this.redactors))
        this.refused.set(item, {
          why: "it lacks the provider's default_tags, so an import would change it: give it those tags first",
          attribute: 'tags',
        });
    }
    if (items.some((item) => this.refused.has(item))) return undefined;

    this.proofs++;
    const { files, outcome } = await this.try(items, false);
    const isSettled = items.map((item) => this.settle(item, outcome, items));
    // With a failure that no resource explains, the files are returned, and their plan says what is wrong.
    if (isSettled.every(Boolean)) return files;
    if (this.proofs >= MOST_PROOFS) for (const item of this.items) this.refused.set(item, this.outOfTrials);
    return undefined;
  }

  /** Whether the resource stays as it is. */
  private settle(item: ImportItem, outcome: Outcome, items: ImportItem[]): boolean {
    // The plan may be the first to mark a value as secret.
    const hadSecret = leaveSecretsOut(item.settings ?? [], this.redactors);
    if (!hadSecret && outcome.isInconclusive) return true;
    if (this.rejectsWrongResource(item, outcome)) return false;
    const adjustment = hadSecret ? 'adjusted' : this.adjust(item, outcome, items);
    if (adjustment === 'none') return true;
    if (adjustment !== 'adjusted') this.refused.set(item, adjustment);
    else if (this.proofs > MOST_ADJUSTMENTS) this.refused.set(item, this.outOfTrials);
    return false;
  }

  private adjust(item: ImportItem, outcome: Outcome, items: ImportItem[]): Adjustment {
    const { settings = [] } = item;
    const errors = outcome.errorsOf(item);
    const change = outcome.changeOf(item);
    if (errors.length || !change) return answerErrors(errors, settings);
    // If a resource refers to another that would be replaced, it is judged after the other is adjusted or refused.
    const isKnockOn =
      items.some((other) => other !== item && outcome.changeOf(other)?.action === 'replace') &&
      settings.some(({ name, leftOut }) => !leftOut && field(change.afterUnknown, name) === true);
    return isKnockOn ? 'none' : answerChange(item, change);
  }

  private rejectsWrongResource(item: ImportItem, outcome: Outcome): boolean {
    const change = outcome.changeOf(item);
    if (!change || !isAnotherResource(item, change)) return false;
    this.tryNextCandidate(
      item,
      "the root's provider finds another resource of that name, in its own region or account",
    );
    return true;
  }

  private tryNextCandidate(item: ImportItem, why: string): void {
    const first = (item.firstFailure ??= { candidate: item.candidate, why });
    const next = this.generations < MOST_GENERATIONS ? item.untried.shift() : undefined;
    Object.assign(item, { candidate: next ?? first.candidate, settings: undefined, isUntagged: false });
    if (!next) this.refused.set(item, { why: first.why });
  }

  private get outOfTrials(): Refusal {
    return { why: `its configuration still did not plan with no change after ${this.proofs} plans` };
  }
}
