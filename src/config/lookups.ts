// What the configuration says about one environment, once its defaults are taken into account.
import { unique } from '../domain/lists.js';
import type { LastAccess } from '../infra/store/access-lists.js';
import { eventQueuesOf } from '../modules/clouds/index.js';
import { findGitHost } from '../modules/git-hosts/index.js';
import type { Access, Environment } from '../ports/environment.js';
import type { NamedQueue } from '../ports/event-queue.js';
import type { Config } from './schema.js';

/** Who may use an environment in the console. Undefined if it has left the configuration and its lists were not stored. */
export function findAccess(config: Config, environment: string, last: LastAccess): Required<Access> | undefined {
  const own = config.environments.get(environment)?.access ?? last.get(environment);
  const usual = config.console.access;
  return (
    own && {
      viewers: own.viewers ?? usual.viewers ?? [],
      approvers: own.approvers ?? usual.approvers ?? [],
      requireSignIn: own.requireSignIn ?? usual.requireSignIn ?? true,
    }
  );
}

/** The console's address, if the environment takes approvals only through the console. */
export async function findApprovalConsole(
  config: Config,
  environment: string,
  kept: { read: () => Promise<LastAccess> },
): Promise<string | undefined> {
  if (!config.console.oidc) return undefined;
  const last = config.environments.has(environment) ? new Map<string, Access>() : await kept.read();
  const isRequired =
    findAccess(config, environment, last)?.requireSignIn ?? config.console.access.requireSignIn ?? true;
  return isRequired ? config.console.url : undefined;
}

/** An owner who is given no logins on the git host is assumed to be a login. */
export function listLogins({ owners }: Config, environment: Environment, names: string[]): string[] {
  return unique(
    names.flatMap((name) => {
      const owner = owners.get(name.toLowerCase());
      const listed = (owner && findGitHost(environment)?.logins(owner)) ?? [];
      return (listed.length ? listed : [name]).map((login) => login.replace(/^@/, ''));
    }),
  );
}

/** The task queue of an environment's workflows. An environment that has left the configuration is on the default queue. */
export function findTaskQueue({ environments, taskQueue }: Config, environment: string): string {
  return environments.get(environment)?.taskQueue ?? taskQueue;
}

/** The event queues that these environments name and are watched through, each once. */
export function listEventQueues({ watchInterval }: Config, environments: Environment[]): NamedQueue[] {
  const named = environments.filter(({ watch }) => watch && watchInterval > 0).flatMap(eventQueuesOf);
  return [...new Map(named.map((queue) => [queue.address, queue])).values()];
}

/** Every task queue in use, with the default queue first. */
export function listTaskQueues(config: Config): string[] {
  const own = [...config.environments.keys()].map((name) => findTaskQueue(config, name));
  return [...new Set([config.taskQueue, ...own, ...config.globs.flatMap(({ taskQueues }) => taskQueues)])];
}

/** The environment's task queue. Undefined if that is the default queue, whose name may change. */
export function findOwnTaskQueue(config: Config, environment: string): string | undefined {
  const queue = findTaskQueue(config, environment);
  return queue === config.taskQueue ? undefined : queue;
}
