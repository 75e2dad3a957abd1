import { caseEvidence, type CaseEvidence } from '../../domain/cases/evidence.js';
import type { Fixable } from '../../domain/cases/fixing.js';
import { effectOf } from '../../domain/cases/paths.js';
import { messageOf, UserError } from '../../domain/errors.js';
import type { Fix, Publication, Withdrawal } from '../../domain/fixes/fix.js';
import { changeDigest, inertMessage } from '../../domain/fixes/naming.js';
import { codeBlock } from '../../domain/markdown.js';
import { cutText } from '../../domain/text.js';
import { instant, later, MINUTE } from '../../domain/time.js';
import { Branches } from '../../infra/git/branches.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { engineNamed } from '../../modules/engines/index.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import type { TextLimit } from '../../ports/git-host.js';
import { snapshotReader } from '../cases.js';
import { WorkFolder } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';
import type { Job } from '../job.js';
import type { PublishOrder } from '../requests.js';
import { environmentIn } from '../settings.js';

const LONGEST_PROBLEM = 400;

type Pushed = Pick<Publication, 'pushed' | 'head'>;

/** Pushes only if the change itself is new. Pushing for a new base would dismiss reviews at every unrelated commit. */
async function push(
  work: WorkFolder,
  environment: Environment,
  fix: Fix,
  change: string,
  before: Pushed['pushed'],
): Promise<Pushed> {
  const branches = new Branches(work.checkout, environment.repo);
  const tip = (await branches.tips()).get(fix.branch);
  if (before?.change === change && tip?.commit === before.commit) return { pushed: before };
  return work.alone(async () => {
    await work.checkout.fetchHead();
    if (tip && !(await branches.isOurs(tip)))
      throw new UserError(`Somebody has committed to ${fix.branch}, so it is not pushed over.`);
    await work.checkout.switchTo({ branch: fix.defaultBranch, commit: fix.base });
    const message = inertMessage(fix.message, findGitHost(environment)?.actedOn ?? []);
    const commit = await branches.commit(fix.patch ?? '', message, fix.approvedAt);
    if (tip?.commit !== commit) await branches.push(commit, fix.branch, tip?.commit);
    return { pushed: { commit, change }, head: commit };
  });
}

async function describe(
  { store, describeFix }: Dependencies,
  environment: Environment,
  { one: driftCase, others = [], checks }: PublishOrder,
  fix: Fix,
  limit: TextLimit,
): Promise<ReturnType<Dependencies['describeFix']>> {
  const { approval } = driftCase;
  const afterMerge = engineNamed(environment.engine).runbook.afterMerge[effectOf(approval) ?? 'update-code'];
  const readSnapshot = snapshotReader(store);
  const evidenceOf = async (member: Fixable): Promise<CaseEvidence & Pick<Fixable, 'approval'>> => ({
    ...caseEvidence(member, await readSnapshot(member), environment.identity.waiver, CLOUD_RULES),
    approval: member.approval,
  });
  return describeFix(
    {
      ...(await evidenceOf(driftCase)),
      others: await Promise.all(others.map(evidenceOf)),
      environment: environment.name,
      fix,
      checks: [...fix.checks, ...checks],
      nextSteps: fix.outcome === 'by-command' || !afterMerge ? [] : [afterMerge],
    },
    limit,
  );
}

/** Pushes a fix and opens its pull request, or brings those up to date. A failure loses nothing, and is tried again. */
export async function publishFix(dependencies: Dependencies, order: PublishOrder, job: Job): Promise<Publication> {
  const { store, openGitHost, parentEnv } = dependencies;
  const { one: driftCase, edition, mayOpen } = order;
  const publication: Publication = {
    edition,
    pull: driftCase.publication?.pull ?? null,
    pushed: driftCase.publication?.pushed,
  };
  try {
    const config = await dependencies.config();
    const environment = environmentIn(config, order.environment);
    const fix = await store.trials.fix(driftCase.fix?.record ?? '');
    const isOffered = mayOpen && !(fix.isOwn && fix.patch === null);
    if (isOffered && fix.isOwn && publication.pull?.state !== 'closed') {
      const change = changeDigest(fix, driftCase.approval, await store.keyedHash(), publication.pushed?.change);
      const work = new WorkFolder(dependencies, config, environment, job);
      Object.assign(publication, await push(work, environment, fix, change, publication.pushed));
    }
    const gitHost = await openGitHost(environment, parentEnv);
    if (!gitHost) return publication;
    const request = { key: fix.key, branch: fix.branch, base: fix.defaultBranch, mayOpen: isOffered };
    const text = await describe(dependencies, environment, order, fix, gitHost.textLimit);
    return { ...publication, pull: await gitHost.publish({ ...request, ...text }, job.signal) };
  } catch (error) {
    job.signal.throwIfAborted();
    const retryAt = later(instant(Date.now()), driftCase.fix?.pollEvery ?? MINUTE);
    return { ...publication, problem: cutText(messageOf(error), LONGEST_PROBLEM), retryAt };
  }
}

function describeHeldBack(environment: string, why: string): { title: string; body: string } {
  const verdict =
    '**Do not merge.** This fix is being written and planned again. This page will then say how that went.';
  return {
    title: `${environment}: do not merge, the fix is being planned again`,
    body: `${verdict}\n\n${codeBlock(cutText(why, LONGEST_PROBLEM).split(/\r?\n/))}`,
  };
}

/** Closes a pull request, or says in one that stays open that it must not be merged yet. */
export async function withdrawFix(
  dependencies: Dependencies,
  name: string,
  { why, pull, staysOpenFor, bequest }: Withdrawal,
): Promise<void> {
  const { store, openGitHost, parentEnv } = dependencies;
  if (bequest) await store.estate.removePendingImports(bequest);
  if (!pull) return;
  const gitHost = await openGitHost(environmentIn(await dependencies.config(), name), parentEnv);
  if (staysOpenFor === undefined) await gitHost?.withdraw({ ...pull, why });
  else await gitHost?.publish({ ...pull, base: staysOpenFor, mayOpen: false, ...describeHeldBack(name, why) });
}

/** Where these branches or tags are now. */
export async function readHeads(
  dependencies: Dependencies,
  name: string,
  wanted: string[],
): Promise<Record<string, string | null>> {
  const config = await dependencies.config();
  const environment = environmentIn(config, name);
  const job = { signal: AbortSignal.timeout(MINUTE), progress: () => undefined };
  const { checkout } = new WorkFolder(dependencies, config, environment, job);
  const tips = await new Branches(checkout, environment.repo).tips();
  return Object.fromEntries(wanted.map((ref) => [ref, tips.get(ref)?.commit ?? null]));
}
