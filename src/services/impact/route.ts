import { hasPollers } from '../../infra/temporal/health.js';
import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { Reached } from '../../domain/impact/impact.js';
import { unique } from '../../domain/lists.js';
import type { Dependencies } from '../dependencies.js';
import type { Reach } from './reach.js';

/** Each environment is planned by the workers of its own queue. A queue that has none is not waited for. */
export async function routesOf(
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
