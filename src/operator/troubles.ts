import type { FailingTask } from '../infra/temporal/workflow-task.js';
import { queuesOf } from '../config/queues.js';
import type { Config } from '../config/schema.js';
import { shellCommand } from '../domain/text.js';

export const NO_WORKER = 'No worker is running. Start "driftwarden up" or "driftwarden worker".';

export const SILENT_WORKER =
  'No worker answered in time, although one has polled its task queue lately. That worker is overloaded, or has just stopped.';

const terminate = (workflowId: string): string => shellCommand('temporal', 'workflow', 'terminate', '-w', workflowId);

/** With several task queues, workers may well be running on the others. */
export function noWorkerOn(config: Config, queue: string): string {
  return queuesOf(config).length === 1
    ? NO_WORKER
    : `No worker serves its task queue. Start "${shellCommand('driftwarden', 'worker', '--queue', queue)}".`;
}

/** A workflow stays on the task queue that it started on until its next check. */
export function strandedOn(config: Config, queue: string, workflowId: string): string {
  const start = queuesOf(config).includes(queue)
    ? `Start "${shellCommand('driftwarden', 'worker', '--queue', queue)}", or run`
    : 'Run';
  return `Its workflow is still on the task queue ${queue}, which it had before, and no worker polls that. ${start} "${terminate(workflowId)}": the next command then goes on from the checkpoint.`;
}

export function describeFailingTask({ workflowId, attempt, failure }: FailingTask): string {
  const head = `The workflow task of ${workflowId} keeps ${failure ? 'failing' : 'timing out'}, and is at attempt ${attempt}`;
  const restart = `run "${terminate(workflowId)}": the next check goes on from the store`;
  return failure
    ? `${head}: ${failure.replace(/\.$/, '')}. If that lasts, ${restart}.`
    : `${head}. Its worker is overloaded, or was stopped. Temporal tries again, at most ten minutes apart. If that lasts, ${restart}.`;
}

export function reportedTask(environment: string): string {
  return `Its workflow task keeps failing. "${shellCommand('driftwarden', 'status', environment)}" says why, and what to do.`;
}

/** `heirs` are the configured environments that plan its state now. */
export function leftConfiguration(heirs: string[]): string {
  const renamed = heirs.length
    ? ` Its state is now planned as ${heirs.join(' and ')}, which has cases of its own: a rename moves none.`
    : '';
  return `It is no longer in the configuration.${renamed} To give up its cases, run "check --wait", then "accept".`;
}
