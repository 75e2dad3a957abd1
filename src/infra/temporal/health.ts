// What Temporal knows of why work is not getting done: failing workflow tasks, missing workers and queued plans.
import {
  isGrpcServiceError,
  NamespaceNotFoundError,
  type Client,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { UserError } from '../../domain/errors.js';
import { cutText } from '../../domain/text.js';
import { SECOND } from '../../domain/time.js';

/** From this attempt of a workflow task on, Temporal refuses the workflow's queries and updates. */
const FAILING_FROM = 3;
/** The history records only a task's first failed attempt, and few events come after that. */
const LAST_EVENTS = 20;
const LONGEST_CAUSE = 300;
const INVALID_ARGUMENT = 3;

export const NO_TEMPORAL = 'Temporal does not answer.';
const REFUSED = "Temporal refuses driftwarden's credentials. Renew its API key or certificate.";

/** By gRPC's status code. */
const FAULTS: Partial<Record<number, string>> = {
  4: NO_TEMPORAL,
  7: REFUSED,
  8: 'Temporal is overloaded. Try again in a moment.',
  14: NO_TEMPORAL,
  16: REFUSED,
};

/** A call to Temporal failed. The message is for anybody, and `cause` has gRPC's own words, for a log. */
export class TemporalFault extends UserError {
  override name = 'TemporalFault';
}

/** Undefined unless the error comes from a call to Temporal. */
export function temporalFaultIn(error: unknown): TemporalFault | undefined {
  if (error instanceof TemporalFault) return error;
  if (error instanceof NamespaceNotFoundError)
    return new TemporalFault(`Temporal has no namespace "${error.namespace}".`, { cause: error });
  if (!isGrpcServiceError(error)) return error instanceof Error ? temporalFaultIn(error.cause) : undefined;
  return new TemporalFault(FAULTS[error.code] ?? `Temporal gave an error: ${error.details}`, { cause: error });
}

/** For `catch`. */
export function inPlainWords(error: unknown): never {
  throw temporalFaultIn(error) ?? error;
}

export interface FailingTask {
  workflowId: string;
  attempt: number;
  /** The worker's error. Null if the task timed out, or if the history does not say. */
  failure: string | null;
}

export async function failingTaskOf(
  client: Client,
  { workflowId, runId, raw }: WorkflowExecutionDescription,
): Promise<FailingTask | undefined> {
  const attempt = raw.pendingWorkflowTask?.attempt ?? 0;
  if (attempt < FAILING_FROM) return undefined;
  const request = {
    namespace: client.options.namespace,
    execution: { workflowId, runId },
    maximumPageSize: LAST_EVENTS,
  };
  const latest = await client.workflowService.getWorkflowExecutionHistoryReverse(request).catch(() => undefined);
  const ending = latest?.history?.events?.find(
    (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskTimedOutEventAttributes,
  );
  const message = ending?.workflowTaskFailedEventAttributes?.failure?.message;
  return { workflowId, attempt, failure: message ? cutText(message, LONGEST_CAUSE) : null };
}

/** The ids of the workflows that Temporal itself reports, after five failures. An older server reports none. */
export async function reportedWorkflows(client: Client): Promise<Set<string>> {
  const query = 'ExecutionStatus = "Running" AND TemporalReportedProblems IS NOT NULL';
  const found = new Set<string>();
  try {
    for await (const { workflowId } of client.workflow.list({ query })) found.add(workflowId);
  } catch (error) {
    const { cause } = error as Error;
    if (!isGrpcServiceError(cause) || cause.code.valueOf() !== INVALID_ARGUMENT) throw error;
  }
  return found;
}

/** A worker polls at least once a minute. */
const POLLER_SILENCE = 75 * SECOND;

export async function hasPollers(client: Client, taskQueue: string): Promise<boolean> {
  const request = { namespace: client.options.namespace, taskQueue: { name: taskQueue } };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers.some(
    ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds ?? 0) * SECOND < POLLER_SILENCE,
  );
}

type PendingActivity = NonNullable<WorkflowExecutionDescription['raw']['pendingActivities']>[number];

/** Whether this is a check that no worker has started yet. */
export function isQueuedPlan({ activityType, lastStartedTime, attempt }: PendingActivity): boolean {
  return activityType?.name === 'runCheck' && !lastStartedTime && attempt === 1;
}
