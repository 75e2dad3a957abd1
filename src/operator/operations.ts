// What an operator's commands need. One implementation works on Temporal and the store, and one through the console.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import type { Values } from '../domain/cases/overrides.js';
import type { TypedFilter } from '../domain/cases/selection.js';
import type { CheckSummary } from '../domain/cases/state.js';
import { UserError } from '../domain/errors.js';
import type { Report } from '../domain/findings/report.js';
import { MINUTE, SECOND } from '../domain/time.js';
import type { ApprovedView, PlanAnswer, PlanQuestion } from './approved.js';
import type { Batch, CaseResult } from './batch.js';
import type { CaseView } from './case-view.js';
import type { CheckProgress, Depth } from './check.js';
import type { Inbox } from './inbox.js';
import type { ImportPick, PickResult } from './picks.js';
import type { RollbackView } from './rollback.js';
import type { FleetStatus, OperatorStatus } from './status.js';
import type { UnmanagedView } from './unmanaged.js';

/** How long to wait for a worker, Temporal or the console. Any of them may be restarting, and the check then continues. */
const LONGEST_OUTAGE = 2 * MINUTE;
const WORKER_CHECK_INTERVAL = 10 * SECOND;

export interface Configured {
  names: string[];
  /** The globs that failed to include a folder. */
  globs: { key: string; problems: string[] }[];
}

export interface Operations {
  /** How many milliseconds a command that waits leaves between two questions. */
  readonly pollInterval: number;
  /** Writes a driftwarden command line that reaches the same fleet. */
  command(...words: string[]): string;
  /** The name that decisions are recorded under, given the one that the user has stated. */
  actor(stated: string | undefined): Promise<string>;
  environmentName(typed: string): Promise<string>;
  configured(): Promise<Configured>;
  fleetStatus(): Promise<FleetStatus>;
  status(environment: string): Promise<OperatorStatus>;
  showCase(environment: string, id: string): Promise<CaseView>;
  /** Whether something is working on the case's fix. */
  isPreparing(environment: string, id: string): Promise<boolean>;
  rollback(environment: string, id: string): Promise<RollbackView>;
  approved(environment: string): Promise<ApprovedView>;
  /** Which of a plan's changes are those that were approved. */
  matchApproved(environment: string, question: PlanQuestion): Promise<PlanAnswer>;
  checkProgress(environment: string, number: number, depth: Depth): Promise<CheckProgress>;
  /** `evidence` is where the check's files are in the store. */
  report(environment: string, checkId: string): Promise<Report & { evidence: string }>;
  overrideValues(environment: string, settings: { name: string; value: string }[]): Promise<Values>;
  /** Any error that it throws says whether the message may have been recorded. */
  send<Name extends MessageName>(environment: string, name: Name, payload: Messages[Name]): Promise<Reply>;
  inbox(filter: TypedFilter): Promise<Inbox>;
  decideMany(batch: Batch): Promise<CaseResult[]>;
  /** From the stored listings, for one environment or for all. */
  unmanaged(environment?: string): Promise<UnmanagedView>;
  /** Returns those of the environments for which the user may ask, and so has. */
  requestListing(environments: string[]): Promise<string[]>;
  isListing(environment?: string): Promise<boolean>;
  pickImports(environment: string, pick: ImportPick, actor: string): Promise<PickResult>;
}

/** Returns the number of the check that will answer the request. Requests that arrive together share one. */
export async function requestCheck(
  operations: Operations,
  environment: string,
  kind: 'check' | 'verify',
  payload: Messages['check'],
): Promise<number> {
  const reply = await operations.send(environment, kind, payload);
  if (reply.accepted) return reply.nextCheck;
  throw new UserError(`Refused: ${reply.reason}.`);
}

/** Polls until the check with this number has finished. Without `progress`, it asks less often. */
export async function waitForCheck(
  operations: Operations,
  environment: string,
  number: number,
  progress?: (step: string) => void,
): Promise<CheckSummary> {
  let aliveAt = Date.now();
  let askedAt = Date.now();
  for (;;) {
    await sleep(operations.pollInterval * (progress ? 1 : 2));
    const asksTemporal = progress !== undefined || Date.now() - askedAt > WORKER_CHECK_INTERVAL;
    const depth = !asksTemporal ? 'store' : Date.now() - aliveAt > WORKER_CHECK_INTERVAL ? 'workers' : 'workflow';
    const { finished, step, obstacle } = await operations.checkProgress(environment, number, depth);
    if (finished) return finished;
    if (asksTemporal) askedAt = Date.now();
    if (step) progress?.(step);
    if (depth !== 'workers') continue;
    if (!obstacle) aliveAt = Date.now();
    else if (Date.now() - aliveAt > LONGEST_OUTAGE)
      throw new UserError(`${obstacle}\nThe check has no verdict yet. It continues when that is fixed.`);
  }
}

/** Waits until the case's fix has been planned and published. Returns at once if nothing is working on the fix. */
export async function showPreparedCase(operations: Operations, environment: string, id: string): Promise<CaseView> {
  while (await operations.isPreparing(environment, id)) await sleep(operations.pollInterval * 2);
  return operations.showCase(environment, id);
}
