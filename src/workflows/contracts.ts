// What clients and workers have to know of the workflows: types, ids, task queues, summaries and search attributes.
import type { SearchAttributePair } from '@temporalio/common';
import { isPaused, type EnvironmentState } from '../domain/cases/state.js';
import { statusOf } from '../domain/cases/status.js';
import { shellCommand } from '../domain/text.js';
import { MINUTE, type Instant } from '../domain/time.js';

export const DRIFT_WORKFLOW = 'drift';
export const TICK_WORKFLOW = 'driftTick';
export const WATCH_WORKFLOW = 'driftWatch';
export const NOTIFY_WORKFLOW = 'driftNotify';
export const INVENTORY_WORKFLOW = 'driftInventory';
export const PRUNE_WORKFLOW = 'driftPrune';

/** The `staticSummary` of each kind of run. */
export const RUN_SUMMARIES = {
  drift: (environment: string) => `Check ${environment} for drift, and take each case to a verified fix`,
  tick: (environment: string) => `Ask for the scheduled check of ${environment}`,
  wake: (environment: string) => `Ask for a check of ${environment} when its wait is over`,
  notify: (environment: string, channel: string) => `Deliver the notices of ${environment} to ${channel}`,
  watch: 'Poll the audit logs for changes made outside the code',
  inventory: "List what exists in the environments' scopes",
  prune: "Remove what has outlived the store's retention",
};

/** Every `drift` workflow sets these. Those that describe a wait are about the most urgent case. */
export const SEARCH_ATTRIBUTES = {
  DriftEnvironment: 'KEYWORD',
  DriftPhase: 'KEYWORD',
  DriftOwner: 'KEYWORD',
  DriftWaitingFor: 'KEYWORD',
  DriftWaitingSince: 'DATETIME',
  DriftDue: 'DATETIME',
  DriftCheck: 'KEYWORD',
} as const;

/** The owner of every open case. It is set only in a namespace that has it. */
export const OWNERS_ATTRIBUTE = { name: 'DriftOwners', type: 'KEYWORD_LIST' } as const;

/** What Temporal's UI and search need of the worker's configuration, which a workflow cannot read. */
export interface VisibilitySettings {
  consoleUrl?: string;
  /** The environment takes approvals only in the console, so an approval by signal would be refused. */
  requiresSignIn: boolean;
  /**
   * Only for the server that `up` runs. The address at which a worker reaches a cluster may be of no use to a person.
   */
  temporalAddress?: string;
  hasOwnersAttribute: boolean;
}

/** Nobody waits for a scheduled plan, so a lost worker may go unnoticed for longer, and most plans need no heartbeat. */
export const SCHEDULED_HEARTBEAT_TIMEOUT = 2 * MINUTE;

export interface DriftInput {
  environment: string;
  /** Set by continue-as-new. A fresh run starts from the checkpoint. */
  carried?: EnvironmentState;
  /**
   * The checkpoint as whoever asked for a check read it, which spares the activity that loads it. Another run may have
   * come and gone since, so it is only presumed until the store has confirmed it.
   */
  presumed?: EnvironmentState;
}

export function workflowIdOf(environment: string): string {
  return `drift/${environment}`;
}

/** The options with which a signal or an update starts an environment's `drift` workflow, if none is running. */
export function driftStartOptions(
  environment: string,
  taskQueue: string,
): { workflowId: string; taskQueue: string; args: [DriftInput]; staticSummary: string } {
  return {
    workflowId: workflowIdOf(environment),
    taskQueue,
    args: [{ environment }],
    staticSummary: RUN_SUMMARIES.drift(environment),
  };
}

/** Ids sort by time, and end in the check's number. */
export function checkIdOf(at: Instant, number: number): string {
  return `${at.replace(/[-:]|\.\d+/g, '')}-${number}`;
}

/**
 * The options with which a request for a check starts the workflow, given its checkpoint. With nothing open, the run
 * gets its state and its search attributes at the start, which Temporal Cloud does not bill.
 */
export function checkStartOptions(
  environment: string,
  taskQueue: string,
  checkpoint: EnvironmentState | undefined,
  now: Instant,
): ReturnType<typeof driftStartOptions> & { typedSearchAttributes?: SearchAttributePair[] } {
  const options = driftStartOptions(environment, taskQueue);
  if (!checkpoint || checkpoint.reconcile || isPaused(checkpoint, now)) return options;
  const id = checkIdOf(now, checkpoint.checksStarted + 1);
  const { phase } = statusOf({ ...checkpoint, checking: { id, since: now } }, now);
  const values = { DriftEnvironment: environment, DriftPhase: phase, DriftCheck: id };
  return {
    ...options,
    args: [{ environment, presumed: { ...checkpoint, checking: null } }],
    typedSearchAttributes: Object.entries(values).map(([name, value]) => ({
      key: { name, type: 'KEYWORD' },
      value,
    })),
  };
}

export function inventoryIdOf(taskQueue: string): string {
  return `drift-inventory/${taskQueue}`;
}

export function notifyIdOf(environment: string, channel: string): string {
  return `drift-notify/${environment}/${channel}`;
}

/** Plans have queues of their own beside an environment's, so that a sweep holds up no decision and no person. */
export function planQueuesOf(taskQueue: string): { sweep: string; urgent: string } {
  return { sweep: `${taskQueue}/plans`, urgent: `${taskQueue}/urgent-plans` };
}

export function isUrgentQueue(taskQueue: string): boolean {
  return !taskQueue.endsWith(planQueuesOf('').sweep);
}

/** The command that sends a signal to an environment's workflow: one line, quoted for a POSIX shell. */
export function signalCommand(
  { address, namespace }: { address?: string; namespace: string },
  environment: string,
  { name, payload }: { name: string; payload: object },
): string {
  // These could hide or reorder a part of the command, end a Markdown code span, or be lost when it is copied from a
  // page.
  const input = JSON.stringify(payload).replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}`]|(?<= ) /gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const where = [...(address ? ['--address', address] : []), '--namespace', namespace];
  const what = ['--workflow-id', workflowIdOf(environment), '--name', name, '--input', input];
  return shellCommand('temporal', 'workflow', 'signal', ...where, ...what);
}
