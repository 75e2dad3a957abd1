import {
  workflowInfo,
  type ActivateInput,
  type ConcludeActivationInput,
  type WorkflowInterceptors,
} from '@temporalio/workflow';

/** The SDK's id for a query that has a task of its own, which can answer it and send no commands. */
const OWN_TASK = 'legacy_query';
/** Between two tasks there are at least these events: one task completes, and the next is scheduled and starts. */
const EVENTS_BETWEEN_TASKS = 3;

const ASK_AGAIN = 'A query overtook a workflow task, so the workflow is loaded again from its history. Ask again.';

export interface Clock {
  /** When the latest workflow task started. */
  time: number;
  /** The latest workflow task started longer ago than a task may take. */
  isExpired: boolean;
}

/**
 * A query that has waited for a busy worker comes with the events that arrived meanwhile. The SDK runs the workflow on
 * them, and keeps its commands for the real workflow task. That task may bring more, and a replay sees it all at once
 * and in another order. The history then never replays, and its workflow task fails for ever.
 *
 * So a run that a query has moved on is thrown away before any of its commands reach Temporal: an error here makes the
 * worker drop it from its cache. The SDK does not say which task an activation is for, so this goes by signs. A replay
 * shows none of them, and a false alarm costs one replay.
 */
export class LateQueryGuard {
  private last: { time: number; historyLength: number; commands: number } | undefined;
  private ranWithoutTask = false;
  private wasQueried = false;

  activate({ jobs, historyLength, isReplaying }: ActivateInput['activation'], { time, isExpired }: Clock): void {
    const queries = jobs?.flatMap(({ queryWorkflow }) => queryWorkflow?.queryId ?? []) ?? [];
    if (queries.includes(OWN_TASK)) {
      if (this.ranWithoutTask) throw new Error(ASK_AGAIN);
      this.wasQueried = true;
    }
    if (queries.length) return;

    const before = isReplaying ? undefined : this.last;
    if (
      before &&
      this.wasQueried &&
      (historyLength ?? 0) < before.historyLength + before.commands + EVENTS_BETWEEN_TASKS
    )
      throw new Error(ASK_AGAIN);
    // No task has started since the last activation, or only one that has timed out.
    this.ranWithoutTask = before !== undefined && (time === before.time || isExpired);
    this.wasQueried = false;
    this.last = { time, historyLength: historyLength ?? 0, commands: 0 };
  }

  /** Counts the commands that are sure to become events in the history. */
  conclude(commands: ConcludeActivationInput['commands']): void {
    const recorded = commands.filter((command) => command.scheduleActivity ?? command.upsertWorkflowSearchAttributes);
    if (this.last) this.last.commands += recorded.length;
  }
}

export function interceptors(): WorkflowInterceptors {
  const guard = new LateQueryGuard();
  return {
    internals: [
      {
        activate(input, next) {
          const { unsafe, taskTimeoutMs } = workflowInfo();
          guard.activate(input.activation, { time: Date.now(), isExpired: unsafe.now() - Date.now() > taskTimeoutMs });
          next(input);
        },
        concludeActivation(input, next) {
          guard.conclude(input.commands);
          return next(input);
        },
      },
    ],
  };
}
