// What workflows send to the services, and what comes back. Histories hold these fields, so none can be renamed.
import type { ReconcileCheck } from '../domain/cases/checks.js';
import type { FailurePolicy } from '../domain/cases/failing.js';
import type { Fixable } from '../domain/cases/fixing.js';
import type { CheckSummary, ManagedElsewhere } from '../domain/cases/state.js';
import type { Override } from '../domain/findings/report.js';
import type { FixSummary, SharedOutcome } from '../domain/fixes/fix.js';
import type { Effect } from '../domain/fixes/proof.js';
import type { Instant } from '../domain/time.js';
import type { PendingReach } from './fix/elsewhere.js';

export interface CheckOrder {
  environment: string;
  checkId: string;
  number: number;
  startedAt: Instant;
  mayPostpone: boolean;
  /** Open cases need the plan's values even on exit 0, to tell a fix from an overwrite. */
  followsCases: boolean;
  /** A reconcile has or had a case that drift opened, so this check can make it `verified`. */
  isReconciling: boolean;
  lastClean: CheckSummary | null;
  /** The calling workflow's task queue. */
  taskQueue: string;
  /** The id of the last check that gave a verdict. */
  lastCompared?: string;
  /** The digest of what that check planned, if no check has failed since. */
  lastInputs?: string | null;
  overrides: Override[];
  managedElsewhere: ManagedElsewhere[];
  /** The workflow has not read its checkpoint, and presumes that it has this revision. */
  presumedRevision?: number;
}

export interface FinishedCheck {
  check: CheckSummary;
  onFailure: FailurePolicy;
  /** True for drift. A clean check needs triage too if it had overrides, found a loss, or is part of a reconcile. */
  needsTriage: boolean;
}

export type CheckResult = (
  FinishedCheck | { postponed: { until: Instant; why: string } } | { movedTo: string } | { isOutdated: true }
) & {
  /** The checkpoint has the order's `presumedRevision`. With `isOutdated` it has another, and nothing was planned. */
  confirmsRevision?: true;
};

export interface LookRequest {
  environment: string;
  ledger: string;
  openCases: string[];
}

export interface TriageRequest {
  environment: string;
  checkId: string;
  inputs: string | null;
  /** The store key of the previous triage's snapshot. */
  ledger: string | null;
  openCases: string[];
  newSince: Instant | null;
  isReconciling: boolean;
  /** The cases whose approved path changes the code. */
  fixing: { id: string; effect: Effect; into?: string }[];
}

export interface FixOrder {
  environment: string;
  /** The case. Running histories hold it under this key. */
  one: Fixable;
  /** For a group: the other cases that the fix is for. */
  others?: Fixable[];
  comparedAt: Instant;
  /** The digest of the code and the variables that the latest check planned. */
  inputs?: string | null;
}

/** `outdated`: the default branch has changed this root since its last plan. */
export type FixResult = (FixSummary & { pending?: PendingReach; shared?: SharedOutcome }) | { outdated: true };

export interface PublishOrder {
  environment: string;
  /** The case. Running histories hold it under this key. */
  one: Fixable;
  others?: Fixable[];
  edition: string;
  mayOpen: boolean;
  /** The reconcile checks that depend on approvals. The fix's record has the others. */
  checks: ReconcileCheck[];
}

export interface FeedOrder {
  key: string;
  /** The task queue whose workers poll the log, unless it is the default queue. */
  queue?: string;
  environments: string[];
}
