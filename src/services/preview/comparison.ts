import { CheckFailure } from '../../domain/errors.js';
import { findingKey } from '../../domain/findings/finding.js';
import type { CheckInfo, Override, Report } from '../../domain/findings/report.js';
import { exactText } from '../../domain/plan/meaning.js';
import { separate, type Separation } from '../../domain/preview/preview.js';
import { byRisk } from '../../domain/risk/risk.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import type { Head } from '../../infra/git/checkout.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { EngineSession } from '../../ports/engine-session.js';
import type { PreparedRoot } from '../../ports/root.js';
import { planSide, type Planned, type ReadSide, type SideContext } from './sides.js';

const MOST_ROUNDS = 3;

interface Context extends Omit<SideContext, 'admit' | 'head'> {
  overrides: Override[];
  /** Secrets to hide, besides those of the two plans. */
  secrets?: string[];
}

/** A ref, or a patch that is on no branch. */
export interface Change {
  name: string;
  /** Merges the change into the clone, which is at `head`. */
  stage(head: Head): Promise<void>;
}

export interface Compared {
  report: Report;
  separation: Separation | null;
  /** The two sides that the separation was made from, with their secrets in clear. */
  sides?: { base: ReadSide; ref: ReadSide };
}

/** Neither plan takes the lock, so an apply or an edit between them would look like the change's doing. */
function hasEstateMoved({ separation, sides }: Compared): boolean {
  if (!separation || !sides) return false;
  return [...separation.changes, ...separation.resolved].some((finding) => {
    const [first, second] = [sides.base, sides.ref].map(({ index }) => index.changes.get(findingKey(finding)));
    return first && second && exactText(first.before) !== exactText(second.before);
  });
}

/** Two plans against the live estate: the default branch, and the default branch with a ref merged into it. */
export class RefComparison {
  /** What is known so far, for the report of a preview that fails. */
  readonly info: Pick<CheckInfo, 'engineVersion' | 'exitCode'> = { exitCode: null };
  base: Head | null = null;
  /** The files of the ref's plan. */
  evidence: Partial<Awaited<ReturnType<EngineSession['files']>>> = {};
  parameters: EngineSession['parameters'];
  private secrets: string[];

  constructor(private readonly context: Context) {
    this.secrets = context.secrets ?? [];
  }

  get redactor(): Redactor {
    return new Redactor(this.secrets);
  }

  async run(change: Change): Promise<Compared> {
    const { checkout, progress } = this.context;
    progress('fetching the default branch');
    let head = await checkout.fetchHead();
    for (let round = 0; round < MOST_ROUNDS; round++) {
      this.base = head;
      const { base, merged, paths } = await this.planBoth(head, change);
      // If a merge was applied meanwhile, its resources would look like this ref's destroys.
      const latest = await checkout.fetchHead();
      if (latest.commit === head.commit || !(await checkout.touchedSince(head.commit, latest.commit, paths))) {
        const compared = await this.read(head, base, merged);
        // Live values that moved cause only one more round, because some values move all the time.
        if (round > 0 || !hasEstateMoved(compared)) return compared;
      }
      head = latest;
    }
    const message = `The default branch changed this root during each of ${MOST_ROUNDS} previews, so none of them can be trusted.`;
    throw new CheckFailure('repository', message);
  }

  private async planBoth(
    head: Head,
    change: Change,
  ): Promise<{ base: Planned | CheckFailure; merged: Planned; paths: string[] }> {
    const { checkout } = this.context;
    const roots: PreparedRoot[] = [];
    const admit = (root: PreparedRoot): void => {
      if (roots.some(({ stateKey }) => stateKey !== root.stateKey))
        throw new CheckFailure(
          'configuration',
          `${change.name} changes the backend, so its plan would be of another state.`,
        );
      roots.push(root);
    };
    // The default branch goes first, so that the ref's code cannot affect it. It may fail, and the ref may be the fix
    // for that.
    await checkout.switchTo(head);
    const base = await this.plan(head.branch, { head, admit }).catch((failure: unknown) => {
      if (failure instanceof CheckFailure) return failure;
      throw failure;
    });
    this.evidence = {};
    await checkout.switchTo(head);
    await change.stage(head);
    const merged = await this.plan(change.name, { head, admit });
    Object.assign(this.info, { engineVersion: roots.at(-1)?.engineVersion, exitCode: merged.exitCode });
    return { base, merged, paths: roots.flatMap(({ paths }) => paths) };
  }

  private async plan(name: string, side: Pick<SideContext, 'head' | 'admit'>): Promise<Planned> {
    const { context } = this;
    context.progress(`planning ${name}`);
    const session = await context.work.openSession(context.overrides);
    // The session's log must also hide the secrets that only the other side marks.
    for (const secret of this.secrets) session.secrets.push(secret);
    try {
      return await planSide(session, { ...context, ...side });
    } finally {
      this.secrets = session.secrets;
      this.parameters = session.parameters ?? this.parameters;
      this.evidence = await session.files();
      await session.close();
    }
  }

  private async read({ branch }: Head, base: Planned | CheckFailure, merged: Planned): Promise<Compared> {
    const ref = await merged.readInFull(this.secrets);
    const report = { ...ref.report, findings: byRisk(ref.report.findings, CLOUD_RULES) };
    if (report.verdict === 'unknown') return { report, separation: null };
    const other = base instanceof CheckFailure ? undefined : await base.read(this.secrets);
    const fault = base instanceof CheckFailure ? base.message : other?.report.error?.message;
    if (other && fault === undefined)
      return { report, separation: separate(other, ref, CLOUD_RULES), sides: { base: other, ref } };
    const warning = `${branch} could not be compared by itself, so drift that was already there is not told apart: ${this.redactor.text(fault ?? '')}`;
    return { report: { ...report, warnings: [warning, ...report.warnings] }, separation: null };
  }
}
