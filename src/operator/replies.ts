// What became of a decision that was sent, and got no reply in time. Temporal knows, so any console can tell.
import { randomUUID } from 'node:crypto';
import { isGrpcServiceError, WorkflowUpdateFailedError, type Client } from '@temporalio/client';
import type { Reply } from '../domain/cases/decisions.js';
import { MESSAGE_NAMES, type MessageName } from '../domain/cases/messages.js';
import { UserError } from '../domain/errors.js';
import { SECOND } from '../domain/time.js';
import { inPlainWords } from '../infra/temporal/health.js';
import { workflowIdOf } from '../workflows/contracts.js';

/** How long a page waits for a reply before it says that the decision is waiting. */
export const PAGE_WAIT = 8 * SECOND;
/** Where no worker is expected to answer. Temporal only has to take the message. */
export const BRIEF_WAIT = 2 * SECOND;

const NOT_FOUND = 5;
const MOST_RUNS = 20;

/** `lost`: Temporal has no such decision. It keeps one that no worker has taken in memory alone. */
export type Fate = Reply | 'waiting' | 'lost';

/** The decision was sent, and may still be carried out. */
export class NoReply extends UserError {
  override name = 'NoReply';

  constructor(
    message: string,
    readonly updateId: string,
  ) {
    super(message);
  }
}

export const newUpdateId = (name: MessageName): string => `${name}-${randomUUID()}`;

/** Undefined unless `newUpdateId` could have made the id. */
export function messageNameIn(updateId: string): MessageName | undefined {
  const [, name] = /^(\w+)-[\w-]{36,100}$/.exec(updateId) ?? [];
  return MESSAGE_NAMES.find((known) => known === name);
}

/** Without `runId`, it looks in the latest run. */
async function fateInRun(client: Client, workflowId: string, updateId: string, runId?: string): Promise<Fate> {
  try {
    // With no wait policy, Temporal answers at once.
    const { outcome, updateRef } = await client.workflowService.pollWorkflowExecutionUpdate({
      namespace: client.options.namespace,
      updateRef: { workflowExecution: { workflowId, runId }, updateId },
    });
    if (!outcome) return 'waiting';
    const run = client.workflow.getHandle(workflowId, updateRef?.workflowExecution?.runId ?? runId);
    return await run.getUpdateHandle<Reply>(updateId).result();
  } catch (error) {
    const isUnknown = isGrpcServiceError(error) && error.code.valueOf() === NOT_FOUND;
    if (isUnknown || error instanceof WorkflowUpdateFailedError) return 'lost';
    throw error;
  }
}

async function searchRuns(client: Client, workflowId: string, updateId: string): Promise<Fate> {
  const latest = await fateInRun(client, workflowId, updateId);
  if (latest !== 'lost') return latest;
  let searched = 0;
  for await (const { runId } of client.workflow.list({ query: `WorkflowId = "${workflowId}"`, pageSize: MOST_RUNS })) {
    const fate = await fateInRun(client, workflowId, updateId, runId);
    if (fate !== 'lost' || ++searched === MOST_RUNS) return fate;
  }
  return 'lost';
}

/** The run that carried the decision out may have ended since, and others may have followed it. */
export function fateOf(client: Client, environment: string, updateId: string): Promise<Fate> {
  return searchRuns(client, workflowIdOf(environment), updateId).catch(inPlainWords);
}
