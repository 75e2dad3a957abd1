import type { Client } from '@temporalio/client';
import type { Cloud } from '../ports/cloud.js';
import type { EngineSession, SessionContext } from '../ports/engine.js';
import type { GitHost } from '../ports/git-host.js';
import type { Notifier } from '../ports/notifier.js';
import type { CheckFile } from '../infra/store/layout.js';
import type { Store } from '../infra/store/store.js';
import type { Config, Environment } from '../config/schema.js';

import type { ReconcileCheck } from '../domain/cases/checks.js';
import type { FailurePolicy } from '../domain/cases/failing.js';
import type { Fixable } from '../domain/cases/fixing.js';
import type { ManagedElsewhere } from '../domain/cases/managed-elsewhere.js';
import type { CheckSummary } from '../domain/cases/state.js';
import type { FixSummary } from '../domain/fixes/fix.js';
import type { Effect } from '../domain/fixes/proof.js';
import type { Override, Report } from '../domain/report.js';
import type { Instant } from '../domain/time.js';
import type { describeIssue } from '../report/issue.js';
import type { describeFix } from '../report/pull-request.js';
import type { PendingReach } from '../services/fix/elsewhere.js';
import type { PlanSlots } from '../services/check/plan-slots.js';

export interface Dependencies {
  config: () => Promise<Config>;
  store: Store;
  client: Client;
  parentEnv: NodeJS.ProcessEnv;
  openSession: (context: SessionContext) => EngineSession;
  cloudsOf: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Cloud[];
  gitHostOf: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => GitHost | undefined;
  notifiersOf: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Map<string, Notifier>;
  describeFix: typeof describeFix;
  describeIssue: typeof describeIssue;
  planSlots: PlanSlots;
  /** The lists and the summary that are kept beside a report, if its engine has any. */
  listsOf: (report: Report) => Partial<Record<CheckFile, string>>;
}

export interface CheckOrder {
  environment: string;
  checkId: string;
  number: number;
  startedAt: Instant;
  mayPostpone: boolean;
  /** Open cases need the plan's values even on exit 0, to tell a fix from an overwrite. */
  followsCases: boolean;
  /** A reconcile has or had a case that drift opened, so `verified` is at stake. */
  isReconciling?: boolean;
  lastClean: CheckSummary | null;
  /** Of its workflow. */
  taskQueue: string;
  /** The id of the last check that gave a verdict. */
  lastCompared?: string;
  /** The digest of what that check planned, if no check has failed since. */
  lastInputs?: string | null;
  overrides?: Override[];
  managedElsewhere?: ManagedElsewhere[];
}

export interface FinishedCheck {
  check: CheckSummary;
  onFailure: FailurePolicy;
  /** Even if it is clean: something was destroyed, or ended cases' promises have to hold. */
  needsTriage?: boolean;
}

export type CheckResult = FinishedCheck | { postponed: { until: Instant; why: string } } | { movedTo: string };

export interface LookRequest {
  environment: string;
  ledger: string;
  openCases: string[];
}

export interface TriageRequest {
  environment: string;
  checkId: string;
  inputs: string | null;
  /** The previous one. */
  ledger: string | null;
  openCases: string[];
  newSince: Instant | null;
  isReconciling?: boolean;
  /** The cases whose approved path changes the code. */
  fixing?: { id: string; effect: Effect; into?: string }[];
}

export interface FixOrder {
  environment: string;
  one: Fixable;
  comparedAt: Instant;
}

/** `outdated`: the default branch has changed this root since its last plan. */
export type FixResult = (FixSummary & { pending?: PendingReach }) | { outdated: true };

export interface PublishOrder {
  environment: string;
  one: Fixable;
  edition: string;
  mayOpen: boolean;
  /** Those that turn on people; the fix's record has the rest. */
  checks: ReconcileCheck[];
}

export interface FeedOrder {
  key: string;
  /** Where that is not the usual one. */
  queue?: string;
  environments: string[];
}
