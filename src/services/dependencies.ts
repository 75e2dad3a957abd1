import type { Client } from '@temporalio/client';
import type { Config } from '../config/schema.js';
import type { Approval } from '../domain/cases/case.js';
import type { ReconcileCheck } from '../domain/cases/checks.js';
import type { CaseEvidence } from '../domain/cases/evidence.js';
import type { CaseStatus, EnvironmentStatus } from '../domain/cases/status.js';
import type { Report } from '../domain/findings/report.js';
import type { Fix } from '../domain/fixes/fix.js';
import type { CheckFile } from '../infra/store/layout.js';
import type { Store } from '../infra/store/store.js';
import type { Cloud } from '../ports/cloud.js';
import type { EngineSession, SessionContext } from '../ports/engine-session.js';
import type { Environment } from '../ports/environment.js';
import type { OpenGitHost, TextLimit } from '../ports/git-host.js';
import type { Notifier } from '../ports/notifier.js';
import type { VisibilitySettings } from '../workflows/contracts.js';
import type { PlanSlots } from './check/plan-slots.js';

/** What an environment's issue shows. */
export interface IssueView {
  status: EnvironmentStatus;
  isOpen: boolean;
  /** Most urgent first. */
  cases: (CaseStatus & CaseEvidence)[];
  /** The report of the last check. */
  report: Report | null;
  consoleUrl?: string;
}

/** What a fix's pull request shows. */
export interface FixView extends CaseEvidence {
  environment: string;
  approval: Approval;
  fix: Fix;
  checks: ReconcileCheck[];
  nextSteps: string[];
  /** The other cases that the fix is for. */
  others?: (CaseEvidence & { approval: Approval })[];
}

type Describe<View> = (view: View, limit: TextLimit) => { title: string; body: string };

/** Everything outside the services that they use. The worker supplies the real ones, and tests supply their own. */
export interface Dependencies {
  /** The configuration as it is now. It can be edited while a worker runs. */
  config: () => Promise<Config>;
  store: Store;
  client: Client;
  /** What the worker learnt of its Temporal server as it started. */
  server: Pick<VisibilitySettings, 'temporalAddress' | 'hasOwnersAttribute'>;
  log: Record<'info' | 'warn', (message: string) => void>;
  parentEnv: NodeJS.ProcessEnv;
  openSession: (context: SessionContext) => Promise<EngineSession>;
  cloudsOf: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Cloud[];
  openGitHost: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Promise<OpenGitHost | undefined>;
  openNotifiers: (environment: Environment, parentEnv: NodeJS.ProcessEnv) => Promise<Map<string, Notifier>>;
  describeFix: Describe<FixView>;
  describeIssue: Describe<IssueView>;
  planSlots: PlanSlots;
  /** The lists and the summary that are kept beside a report, if its engine has any. */
  listsOf: (report: Report) => Partial<Record<CheckFile, string>>;
}
