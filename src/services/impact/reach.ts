import { realpath } from 'node:fs/promises';
import { relative } from 'node:path';
import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { Reached, Unplanned } from '../../domain/impact/impact.js';
import { ANY_FILE, reaches, throughLinks } from '../../domain/impact/paths.js';
import { unique } from '../../domain/lists.js';
import { isInside, linksAmong } from '../../infra/files/paths.js';
import type { Checkout } from '../../infra/git/checkout.js';
import { repositoryKey } from '../../infra/git/remote.js';
import { hasPollers } from '../../infra/temporal/health.js';
import { loadEngine } from '../../modules/engines/index.js';
import { GIT_HOSTS } from '../../modules/git-hosts/index.js';
import type { Environment } from '../../ports/environment.js';
import { openCheckout } from '../check/work-folder.js';
import type { Dependencies } from '../dependencies.js';

export interface ReachContext {
  config: Config;
  /** The environment that the change is for. */
  environment: Environment;
  /** A checkout of the branch that the change would be merged into. */
  checkout: Checkout;
  branch: string;
  parentEnv: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface Reach {
  reached: Environment[];
  /** The globs whose environments are not known yet. */
  unknown: Unplanned[];
  /** The environments that read the same files, but on a branch that the merge leaves alone. */
  onOtherBranches: Environment[];
}

export async function identifyRepository({ repo }: Environment): Promise<string> {
  const key = repositoryKey(repo, GIT_HOSTS);
  return key.startsWith('/') ? realpath(key).catch(() => key) : key;
}

/** Whether `branch` is the repository's own default branch. If that cannot be found out, it is assumed to be. */
async function isDefaultBranch({ environment, checkout, branch, parentEnv, signal }: ReachContext): Promise<boolean> {
  if (environment.branch === undefined) return true;
  const head = await openCheckout({ ...environment, branch: undefined }, checkout.folder, parentEnv, signal)
    .remoteHead()
    .catch(() => undefined);
  return (head?.branch ?? branch) === branch;
}

/**
 * Finds the other watched environments that read any of these files. Only the code is read, so this needs no
 * credentials and no earlier check. The code from before the change is enough, because a new input has to be named in
 * an old one.
 */
export async function findReach(changedFiles: string[], context: ReachContext): Promise<Reach> {
  const { config, environment, checkout, branch } = context;
  const repository = await identifyRepository(environment);
  const siblings: Environment[] = [];
  for (const other of config.environments.values())
    if (other.name !== environment.name && (await identifyRepository(other)) === repository) siblings.push(other);
  const unread = config.globs.filter(({ isExpanded }) => !isExpanded);
  const reach: Reach = { reached: [], unknown: [], onOtherBranches: [] };
  if (siblings.length + unread.length === 0) return reach;

  const top = await realpath(checkout.folder);
  const links = await linksAmong(top, await checkout.files());
  const isDefault = await isDefaultBranch(context);
  const follows = (other: Environment): boolean => (other.branch === undefined ? isDefault : other.branch === branch);
  for (const other of siblings) {
    const engine = await loadEngine(other.engine);
    const found = await engine.listInputs(top, other).catch(() => [top]);
    const inputs = found.filter((path) => isInside(top, path)).map((path) => relative(top, path) || ANY_FILE);
    if (reaches(changedFiles, throughLinks(inputs, links)))
      (follows(other) ? reach.reached : reach.onOtherBranches).push(other);
  }
  for (const { key, source } of unread) {
    if (follows(source) && (await identifyRepository(source)) === repository)
      reach.unknown.push({
        environment: key,
        why: 'No worker has searched the repository for the roots of this glob.',
      });
  }
  return reach;
}

/** Gives each environment the task queue whose workers plan it. A queue that has no worker is not waited for. */
export async function routeToQueues(
  { client }: Pick<Dependencies, 'client'>,
  config: Config,
  sender: string,
  { reached, unknown }: Reach,
): Promise<Reached[]> {
  const routes = reached.map(({ name }) => ({ environment: name, taskQueue: findTaskQueue(config, name) }));
  const idle = new Set<string>();
  for (const queue of unique(routes.map(({ taskQueue }) => taskQueue)))
    if (queue !== findTaskQueue(config, sender) && !(await hasPollers(client, queue).catch(() => true)))
      idle.add(queue);
  return [
    ...routes.map(({ environment, taskQueue }) =>
      idle.has(taskQueue)
        ? { environment, why: `No worker serves its task queue, ${taskQueue}.` }
        : { environment, taskQueue },
    ),
    ...unknown,
  ];
}
