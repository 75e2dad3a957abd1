import { listTaskQueues } from '../config/lookups.js';
import type { Config } from '../config/schema.js';
import { shellCommand } from '../domain/text.js';
import type { FailingTask } from '../infra/temporal/health.js';

export const NO_WORKER = 'No worker is running. Start "driftwarden up" or "driftwarden worker".';

export const SILENT_WORKER =
  'No worker answered in time, although a worker polled the task queue recently. That worker is overloaded, or has just stopped.';

const terminate = (workflowId: string): string => shellCommand('temporal', 'workflow', 'terminate', '-w', workflowId);

/** With several task queues, the message names the queue, because workers may well be running on the others. */
export function noWorkerOn(config: Config, queue: string): string {
  return listTaskQueues(config).length === 1
    ? NO_WORKER
    : `No worker polls this environment's task queue. Start "${shellCommand('driftwarden', 'worker', '--queue', queue)}".`;
}

/** A workflow stays on the task queue that it started on until its next check. */
export function strandedOn(config: Config, queue: string, workflowId: string): string {
  const start = listTaskQueues(config).includes(queue)
    ? `Start "${shellCommand('driftwarden', 'worker', '--queue', queue)}", or run`
    : 'Run';
  return `The workflow is still on the task queue ${queue}, which the environment used before, and no worker polls that queue. ${start} "${terminate(workflowId)}": the next command then continues from the checkpoint.`;
}

export function describeFailingTask({ workflowId, attempt, failure }: FailingTask): string {
  const head = `The workflow task of ${workflowId} keeps ${failure ? 'failing' : 'timing out'}, and is at attempt ${attempt}`;
  const restart = `run "${terminate(workflowId)}": the next check continues from the checkpoint`;
  return failure
    ? `${head}: ${failure.replace(/\.$/, '')}. If that continues, ${restart}.`
    : `${head}. The worker is overloaded, or was stopped. Temporal tries again, at most ten minutes apart. If that continues, ${restart}.`;
}

export function reportedTask(environment: string): string {
  return `The workflow task keeps failing. "${shellCommand('driftwarden', 'status', environment)}" says why, and what to do.`;
}

/** `successors` are the configured environments that now plan the same state. */
export function leftConfiguration(successors: string[]): string {
  const renamed = successors.length
    ? ` Its state is now planned as ${successors.join(' and ')}, which has its own cases: a rename does not move them.`
    : '';
  return `This environment is no longer in the configuration.${renamed} To give up its cases, check it once more, and then accept that it has gone.`;
}
