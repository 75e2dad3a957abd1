import { realpath } from 'node:fs/promises';
import { relative } from 'node:path';
import { linksAmong, isInside } from '../../infra/files/paths.js';
import { Checkout } from '../../infra/git/checkout.js';
import type { Config } from '../../config/schema.js';
import type { Environment } from '../../ports/environment.js';
import type { Unplanned } from '../../domain/impact/impact.js';
import { ANY_FILE, reaches, throughLinks } from '../../domain/impact/paths.js';
import { loadEngine } from '../../modules/engines/index.js';
import { repositoryKey } from '../../infra/git/remote.js';

export interface ReachContext {
  config: Config;
  /** The one that the change is for. */
  environment: Environment;
  /** It holds the branch that the change would be merged into. */
  checkout: Checkout;
  branch: string;
  parentEnv: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface Reach {
  reached: Environment[];
  /** The globs whose environments are not known yet. */
  unknown: Unplanned[];
  /** They read the same files, on a branch that the merge leaves alone. */
  onOtherBranches: Environment[];
}

export async function repositoryOf({ repo }: Environment): Promise<string> {
  const key = repositoryKey(repo);
  return key.startsWith('/') ? realpath(key).catch(() => key) : key;
}

/** Whether the repository's own default branch is the one. If that cannot be told, it may be. */
async function isDefaultBranch({ environment, checkout, branch, parentEnv, signal }: ReachContext): Promise<boolean> {
  if (environment.branch === undefined) return true;
  const head = await new Checkout({ ...environment, branch: undefined }, checkout.folder, parentEnv, signal)
    .remoteHead()
    .catch(() => undefined);
  return (head?.branch ?? branch) === branch;
}

/**
 * The other watched environments whose inputs these files are among. It reads only the code, so it needs nobody's
 * credentials and no earlier check. The code before the change is enough: a new input is named in an old one.
 */
export async function reachOf(changedFiles: string[], context: ReachContext): Promise<Reach> {
  const { config, environment, checkout, branch } = context;
  const repository = await repositoryOf(environment);
  const siblings: Environment[] = [];
  for (const other of config.environments.values())
    if (other.name !== environment.name && (await repositoryOf(other)) === repository) siblings.push(other);
  const unread = config.globs.filter(({ isExpanded }) => !isExpanded);
  const reach: Reach = { reached: [], unknown: [], onOtherBranches: [] };
  if (siblings.length + unread.length === 0) return reach;

  const top = await realpath(checkout.folder);
  const links = await linksAmong(top, await checkout.files());
  const isDefault = await isDefaultBranch(context);
  const follows = (other: Environment): boolean => (other.branch === undefined ? isDefault : other.branch === branch);
  for (const other of siblings) {
    const engine = await loadEngine(other.engine);
    const found = await engine.inputsOf(top, other).catch(() => [top]);
    const inputs = found.filter((path) => isInside(top, path)).map((path) => relative(top, path) || ANY_FILE);
    if (reaches(changedFiles, throughLinks(inputs, links)))
      (follows(other) ? reach.reached : reach.onOtherBranches).push(other);
  }
  for (const { key, source } of unread) {
    if (follows(source) && (await repositoryOf(source)) === repository)
      reach.unknown.push({
        environment: key,
        why: 'No worker has searched the repository for the roots of this glob.',
      });
  }
  return reach;
}
