// Notices merges and pushes for every fix that waits, so that no workflow has to poll.
import { WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import type { Config } from '../../config/schema.js';
import { hasMoved, watchedFixes } from '../../domain/cases/fixing.js';
import { messageOf } from '../../domain/errors.js';
import type { FixSummary } from '../../domain/fixes/fix.js';
import { groupBy } from '../../domain/lists.js';
import { MINUTE } from '../../domain/time.js';
import { Branches } from '../../infra/git/branches.js';
import { findGitHost } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import { DRIFT_WORKFLOW, workflowIdOf } from '../../workflows/contracts.js';
import { branchesMovedSignal } from '../../workflows/messages.js';
import { openCheckout } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';

const AT_ONCE = 8;
const PAGE_SIZE = 1000;
const LONGEST_READ = MINUTE;
/** A workflow that does not act on a signal gets it again ever more rarely, so that its history cannot fill up. */
const LONGEST_REPEAT = 30 * MINUTE;

interface Waiting {
  environment: Environment;
  /** Changes whenever the checkpoint does. */
  revision: string | undefined;
  fixes: FixSummary[];
}

async function forEachInTurn<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const inTurn = pLimit(AT_ONCE);
  await Promise.all(items.map((item) => inTurn(work, item)));
}

/** Environments share a poll only if they sign in alike, so that none depends on another's token. */
const accessOf = ({ environment }: Waiting): string =>
  JSON.stringify([environment.repo, environment.repoTokenEnv, findGitHost(environment)?.settings(environment)]);

/**
 * Reads each repository's branches with one request, and signals the environments whose checkpoints have other commits.
 * Each poll compares afresh, so a lost signal or a restart only delays the news. The signal carries nothing:
 * the workflow reads the branches itself.
 */
export class BranchWatch {
  private waiting = new Map<string, Waiting>();
  private listed: { config: Config; againAt: number } | undefined;
  private readonly polled = new Map<string, { at: number; isRunning: boolean }>();
  private readonly signalled = new Map<string, { news: string; pause: number; at: number }>();
  private readonly problems = new Map<string, string>();

  constructor(
    private readonly dependencies: Pick<Dependencies, 'config' | 'store' | 'client' | 'log' | 'parentEnv'>,
    private readonly queues: string[],
    private readonly signal: AbortSignal,
  ) {}

  /** Polls the repositories that are due. Calls may overlap, so a host that hangs holds up no other. */
  async poll(now: number): Promise<void> {
    const config = await this.dependencies.config();
    if (config === this.listed?.config && now < this.listed.againAt) return;
    const environments = [...config.environments.values()];
    const pause = environments.reduce((least, { branchPoll }) => Math.min(least, branchPoll), MINUTE);
    const listed = (this.listed = { config, againAt: Infinity });
    await this.reportingOnce('The fixes that wait for a merge could not be listed', () => this.findWaiting(config));
    listed.againAt = now + pause;

    const withFixes = [...this.waiting.values()].filter(({ fixes }) => fixes.length > 0);
    await Promise.all([...groupBy(withFixes, accessOf)].map(([access, group]) => this.pollIfDue(access, group, now)));
  }

  /** The workflows that have stopped for a person. A workflow saves its checkpoint before it stops. */
  private async findWaiting({ environments }: Config): Promise<void> {
    const { client, store } = this.dependencies;
    const query = `WorkflowType = "${DRIFT_WORKFLOW}" AND ExecutionStatus = "Running" AND DriftCheck IS NULL`;
    const stopped: Environment[] = [];
    await client.withDeadline(Date.now() + LONGEST_READ, async () => {
      for await (const { workflowId, taskQueue } of client.workflow.list({ query, pageSize: PAGE_SIZE })) {
        const environment = environments.get(workflowId.slice(workflowIdOf('').length));
        if (environment && this.queues.includes(taskQueue)) stopped.push(environment);
      }
    });
    const revisions = stopped.length ? await store.checkpoints.revisions() : undefined;
    const found = new Map<string, Waiting>();
    await forEachInTurn(stopped, (environment) =>
      this.reportingOnce(`${environment.name}: its branches are not watched`, async () => {
        const { name } = environment;
        const revision = revisions?.get(name);
        const known = this.waiting.get(name);
        const isKnown = revision !== undefined && known?.revision === revision;
        const state = isKnown ? undefined : await store.checkpoints.read(name);
        found.set(name, { environment, revision, fixes: isKnown ? known.fixes : state ? watchedFixes(state) : [] });
      }),
    );
    this.waiting = found;
  }

  private async pollIfDue(access: string, group: Waiting[], now: number): Promise<void> {
    const [first] = group;
    const last = this.polled.get(access);
    const isDue = !last || group.some(({ environment }) => now >= last.at + environment.branchPoll);
    if (!first || !isDue || last?.isRunning) return;
    const polled = { at: now, isRunning: true };
    this.polled.set(access, polled);
    await this.reportingOnce(`${first.environment.name}: a merge in its repository may go unnoticed`, async () => {
      const commitOf = await this.readBranches(first.environment);
      await forEachInTurn(group, (waiting) => this.signalIfMoved(waiting, commitOf, now));
    });
    polled.isRunning = false;
  }

  private async readBranches(environment: Environment): Promise<(name: string) => string | null> {
    const { config, parentEnv } = this.dependencies;
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(LONGEST_READ)]);
    // Listing a repository's branches needs no clone, so nothing is written to the folder.
    const checkout = openCheckout(environment, (await config()).dataFolder, parentEnv, signal);
    const tips = await new Branches(checkout, environment.repo).tips();
    return (name) => tips.get(name)?.commit ?? null;
  }

  private async signalIfMoved(
    { environment: { name, branchPoll }, revision, fixes }: Waiting,
    commitOf: (name: string) => string | null,
    now: number,
  ): Promise<void> {
    const heads = Object.fromEntries(fixes.flatMap((fix) => Object.keys(fix.heads)).map((ref) => [ref, commitOf(ref)]));
    if (!fixes.some((fix) => hasMoved(fix, heads))) return;
    const news = JSON.stringify([revision, heads]);
    const last = this.signalled.get(name);
    if (last?.news === news && now < last.at + last.pause) return;
    await this.dependencies.client.workflow
      .getHandle(workflowIdOf(name))
      .signal(branchesMovedSignal)
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    const pause = last?.news === news ? Math.min(2 * last.pause, LONGEST_REPEAT) : branchPoll;
    this.signalled.set(name, { news, pause, at: now });
  }

  /** The next poll tries again, so a failure is only logged, and not again while it stays the same. */
  private async reportingOnce(lead: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.problems.delete(lead);
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== this.problems.get(lead) && !this.signal.aborted)
        this.dependencies.log.warn(`${lead}: ${problem}`);
      this.problems.set(lead, problem);
    }
  }
}
