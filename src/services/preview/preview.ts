import { randomBytes } from 'node:crypto';
import type { Config } from '../../config/schema.js';
import { lastOfEach, standingOverrides } from '../../domain/cases/overrides.js';
import { UserError, waiverWarning } from '../../domain/errors.js';
import { unknownReport } from '../../domain/findings/report.js';
import type { PreviewReport } from '../../domain/preview/preview.js';
import { instant } from '../../domain/time.js';
import { Branches, type Tip } from '../../infra/git/branches.js';
import type { Head } from '../../infra/git/checkout.js';
import { GIT_HOSTS, termsOf } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import type { TextLimit } from '../../ports/git-host.js';
import { describeFault } from '../check/check-errors.js';
import { WorkFolder } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';
import { withinTimeout, type Job } from '../job.js';
import { unreadParameters } from '../settings.js';
import { RefComparison } from './comparison.js';
import { tipToPreview, type PreviewRequest } from './target.js';

export interface PreviewDependencies extends Pick<
  Dependencies,
  'store' | 'parentEnv' | 'openSession' | 'cloudsOf' | 'openGitHost' | 'listsOf'
> {
  config: Config;
  describePreview: (report: PreviewReport, limit: TextLimit) => string;
}

export interface PreviewResult extends PreviewReport {
  /** Where the full result is kept. */
  evidence: string;
  /** Null where no pull request was named. */
  comment: { status: 'posted' | 'superseded' | 'failed'; problem?: string } | null;
}

/** A preview runs in the command's own process, needs no workflow, and writes nothing that a check or a case reads. */
export class Previewer {
  constructor(
    private readonly dependencies: PreviewDependencies,
    private readonly environment: Environment,
    private readonly job: Job,
  ) {}

  /** Throws a `UserError`, with nothing planned or posted, if the ref is refused. */
  async run(request: PreviewRequest): Promise<PreviewResult> {
    const { dependencies, environment, job } = this;
    const { pullRequest: number } = request;
    const gitHost =
      number === undefined ? undefined : await dependencies.openGitHost(environment, dependencies.parentEnv);
    if (number !== undefined && !gitHost) {
      const keys = GIT_HOSTS.map(({ id }) => `"${id}"`).join(' or ');
      throw new UserError(`--pr needs ${keys} in the settings of ${environment.name}.`);
    }
    if (number === undefined && request.allowFork) throw new UserError('--allow-fork needs --pr.');
    const pull = number === undefined ? undefined : await gitHost?.openPull(number, job.signal);
    const branches = new Branches(this.workFolder(job).checkout, environment.repo);
    const tip = await tipToPreview(branches, request, pull, termsOf(environment).pull);
    const result = await this.compare(tip, request, pull?.base);
    if (!gitHost || !pull) return { ...result, comment: null };

    job.progress('commenting');
    try {
      // A slow preview of an old commit must not overwrite that of a newer one.
      if ((await gitHost.openPull(pull.number, job.signal)).commit !== pull.commit)
        return { ...result, comment: { status: 'superseded' } };
      const comment = {
        number: pull.number,
        environment: environment.name,
        body: dependencies.describePreview(result, gitHost.textLimit),
      };
      await gitHost.keepPreview(comment, job.signal);
      return { ...result, comment: { status: 'posted' } };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { ...result, comment: { status: 'failed', problem: error.message } };
    }
  }

  /**
   * Previews have a folder of their own, so that a check never waits for a preview or runs a provider that a ref
   * installed.
   */
  private workFolder(job: Job): WorkFolder {
    return new WorkFolder(this.dependencies, this.dependencies.config, this.environment, job, 'previews');
  }

  private async compare(
    tip: Tip,
    { pullRequest: number, overrides: asked = [] }: PreviewRequest,
    mergesInto?: string,
  ): Promise<Omit<PreviewResult, 'comment'>> {
    const { environment } = this;
    const { config, store, listsOf } = this.dependencies;
    const startedAt = instant(Date.now());
    const keyedHash = await store.keyedHash();
    const state = await store.checkpoints.read(environment.name);
    const overrides = lastOfEach([...(state ? standingOverrides(state, startedAt) : []), ...asked]);
    const warnings: string[] = [];
    let comparison: RefComparison | undefined;
    const { report, separation } = await withinTimeout(environment, this.job, (job) => {
      const work = this.workFolder(job);
      const { checkout, clouds } = work;
      const branches = new Branches(checkout, environment.repo);
      const site = { config, environment, store, keyedHash, work, checkout, clouds, overrides };
      const started = new RefComparison({ ...job, ...site, now: startedAt });
      comparison = started;
      const change = { name: tip.name, stage: (head: Head) => branches.stageBranch(tip, head) };
      return work.alone(() => started.run(change)).finally(() => warnings.push(...checkout.warnings));
    }).catch((thrown: unknown) => {
      this.job.signal.throwIfAborted();
      if (!comparison) throw thrown;
      return { report: unknownReport(describeFault(thrown, comparison.redactor)), separation: null };
    });

    const { name, engine, identity } = environment;
    const base = comparison?.base ?? null;
    if (identity.waiver) warnings.unshift(waiverWarning(identity.waiver));
    if (base && mergesInto !== undefined && mergesInto !== base.branch)
      warnings.push(
        `The ${termsOf(environment).pull} is into ${mergesInto}. This is what merging it into ${base.branch} would do.`,
      );
    const id = `${startedAt.replace(/[-:]|\.\d+/g, '')}-${randomBytes(3).toString('hex')}`;
    const times = { startedAt, finishedAt: instant(Date.now()), exitCode: null };
    const full: PreviewReport = {
      ...unreadParameters(environment, overrides),
      ...comparison?.parameters,
      ...report,
      warnings: [...warnings, ...report.warnings],
      identityWaiver: identity.waiver,
      check: { id, environment: name, engine, branch: tip.name, commit: tip.commit, ...times, ...comparison?.info },
      preview: { ref: tip.name, commit: tip.commit, base, pullRequest: number ?? null, separation },
    };
    // Nobody is to apply a preview, so its saved plan is not kept.
    const files = { ...comparison?.evidence, ...listsOf(full), 'plan.tfplan': undefined };
    return { ...full, evidence: await store.trials.savePreview(name, id, full, files) };
  }
}
