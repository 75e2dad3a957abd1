// Writes what `update-code` would change in each case, so that nobody has to approve that path to find out.
import { pathsFor } from '../../domain/cases/paths.js';
import { CheckFailure } from '../../domain/errors.js';
import type { CaseDraft, DraftedPatch } from '../../domain/fixes/case-draft.js';
import { reachesOthers, type Sharing } from '../../domain/fixes/draft.js';
import { SECRET_IN_PATCH, withoutSecrets } from '../../domain/fixes/patch.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { SECOND } from '../../domain/time.js';
import { summariseCase } from '../../domain/triage/case-facts.js';
import { findingsOf, type SnapshotCase } from '../../domain/triage/snapshot.js';
import { Branches } from '../../infra/git/branches.js';
import type { Head } from '../../infra/git/checkout.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { engineNamed } from '../../modules/engines/index.js';
import { describeFault } from '../check/check-errors.js';
import { WorkFolder } from '../check/work-folder.js';
import { describeSite, readStaged, siblingsOf } from '../fix/site.js';
import { withinTimeout, type Job } from '../job.js';
import type { CheckInTriage, TriageContext } from './context.js';

/** No case opens until triage ends, so no draft is begun after this long. The next check drafts the rest. */
const TIME_FOR_DRAFTS = 15 * SECOND;

/** Each edit costs an evaluation of the whole root, so a draft of thousands would keep its case shut for an hour. */
const MOST_EDITS = 100;

const NO_TRIALS = { plan: () => Promise.reject(new Error('Nothing is planned before an approval.')) };

function failedDraft(key: string, error: unknown, secrets: string[]): CaseDraft {
  const { message: problem } = describeFault(error, new Redactor(secrets));
  return { key, problem, patch: null, obstacles: [], notes: [], sharing: null, forAll: null };
}

/** Drafts in the worker's own clone, and leaves that at the default branch. */
class Drafter {
  private readonly work: WorkFolder;

  constructor(
    private readonly context: TriageContext,
    private readonly check: CheckInTriage,
    /** The drafter adds each secret that it learns, so that the caller can redact an error. */
    private readonly secrets: string[],
    private readonly job: Job,
  ) {
    this.work = new WorkFolder(context.dependencies, context.config, context.environment, job);
  }

  /** Gives each case a draft, under its key. A fault in one case leaves the others theirs. */
  async draftAll(keys: Map<SnapshotCase, string>): Promise<void> {
    const { comparison } = await this.context.plans.open(this.check.checkId);
    for (const secret of comparison.secrets()) this.secrets.push(secret);
    await this.work.alone(async () => {
      const base = await this.prepare();
      const deadline = Date.now() + TIME_FOR_DRAFTS;
      for (const [driftCase, key] of keys) {
        if (Date.now() > deadline) return;
        driftCase.draft = await this.draft(driftCase, key, base).catch((error: unknown) => {
          this.job.signal.throwIfAborted();
          return failedDraft(key, error, this.secrets);
        });
      }
    });
  }

  /** Preparing the root downloads its modules, and learns the secrets in its files, which a plan may not show. */
  private async prepare(): Promise<Head> {
    const { checkout } = this.work;
    const { root, untriaged } = this.check.facts;
    const base = await checkout.fetchHead();
    const planned = untriaged.report.check.commit ?? '';
    if (base.commit !== planned && (await checkout.touchedSince(planned, base.commit, root.paths)))
      throw new CheckFailure('repository', 'The code has changed since this check planned it.');
    await checkout.switchTo(base);
    const known = this.work.takePrepared(this.check.checkId);
    if (known) {
      for (const secret of known) this.secrets.push(secret);
      return base;
    }

    const session = await this.work.openSession();
    try {
      await session.prepare();
    } finally {
      for (const secret of session.secrets) this.secrets.push(secret);
      await session.close();
    }
    await checkout.switchTo(base);
    return base;
  }

  private async draft(driftCase: SnapshotCase, key: string, base: Head): Promise<CaseDraft> {
    const { sharing, ...alone } = await this.write(driftCase, base, false);
    const forAll = reachesOthers(sharing) ? await this.write(driftCase, base, true) : undefined;
    return {
      ...alone,
      key,
      problem: null,
      sharing: sharing ?? null,
      forAll: forAll ? { patch: forAll.patch, obstacles: forAll.obstacles, notes: forAll.notes } : null,
    };
  }

  private async write(
    driftCase: SnapshotCase,
    base: Head,
    forAll: boolean,
  ): Promise<DraftedPatch & { sharing?: Sharing }> {
    const { config, environment, plans } = this.context;
    const { work, check } = this;
    const plan = await plans.open(check.checkId);
    this.job.signal.throwIfAborted();
    const engine = await engineNamed(environment.engine).load();
    const site = await describeSite({ config, environment, work, base }, { ...plan, root: check.facts.root });
    const request = { ...site, findings: findingsOf(driftCase), trials: NO_TRIALS };
    const terms = { targets: [], reason: '', expires: '', forAll, mostEdits: MOST_EDITS };
    const { files, obstacles, notes = [], sharing } = await engine.draft('update-code', request, terms);
    if (obstacles.length || files.size === 0) return { patch: null, obstacles, notes, sharing };

    const branches = new Branches(work.checkout, environment.repo);
    try {
      await work.checkout.write(files);
      await branches.stage([...files.keys()]);
      const { changedFiles, patches } = await readStaged(branches);
      const safe = withoutSecrets(patches, new Redactor(this.secrets));
      const withheld = { address: changedFiles.join(', '), why: SECRET_IN_PATCH.obstacle };
      return { patch: safe?.patch ?? null, obstacles: safe ? [] : [withheld], notes, sharing };
    } finally {
      await work.checkout.switchTo(base);
    }
  }
}

/** A case keeps its draft until its findings, its code or the other environments change. No fault here fails a triage. */
export async function draftCases(
  context: TriageContext,
  check: CheckInTriage,
  cases: SnapshotCase[],
  job: Job,
): Promise<void> {
  const { config, environment, keyedHash } = context;
  const siblings = siblingsOf(config, environment).map(({ name, directory }) => [name, directory]);
  const due = new Map<SnapshotCase, string>();
  for (const driftCase of cases) {
    const facts = summariseCase(driftCase, '', keyedHash, environment, CLOUD_RULES);
    const isOffered = driftCase.members.length > 0 && pathsFor(facts).includes('update-code');
    const key = keyedHash(JSON.stringify([facts.digest, check.inputs, siblings]));
    if (isOffered && driftCase.draft?.key === key && driftCase.draft.problem === null) continue;
    driftCase.draft = null;
    if (isOffered) due.set(driftCase, key);
  }
  if (due.size === 0) return;
  job.progress('drafting the patches');
  const secrets: string[] = [];
  try {
    await withinTimeout(environment, job, (inTime) => new Drafter(context, check, secrets, inTime).draftAll(due));
  } catch (error) {
    job.signal.throwIfAborted();
    for (const [driftCase, key] of due) driftCase.draft ??= failedDraft(key, error, secrets);
  }
}
