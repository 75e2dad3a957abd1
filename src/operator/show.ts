import { setTimeout as sleep } from 'node:timers/promises';
import { relative } from 'node:path';
import { approvalConsoleOf } from '../config/access.js';
import { reconcileChecks } from '../domain/cases/approval.js';
import type { Case, Path } from '../domain/cases/case.js';
import type { ReconcileCheck } from '../domain/cases/checks.js';
import { dueForPublishing } from '../domain/cases/publishing.js';
import { isPaused, type EnvironmentState } from '../domain/cases/state.js';
import type { JournalEntry } from '../domain/cases/journal.js';
import { caseStatus, type CaseStatus } from '../domain/cases/status.js';
import type { Fix } from '../domain/fixes/fix.js';
import { backendWarnings } from '../domain/fixes/state-point.js';
import { totalCost, type CostTotal } from '../domain/price/total.js';
import type { CheckError, Finding } from '../domain/report.js';
import { byRisk } from '../domain/risk/risk.js';
import { shellQuote } from '../domain/text.js';
import { instant, type Instant } from '../domain/time.js';
import { findingsOf, type GoneFinding } from '../domain/triage/ledger.js';
import { triageNote } from '../domain/triage/note.js';
import { recommend, type Recommendation } from '../domain/triage/recommend.js';
import { workflowIdOf } from '../workflows/contracts.js';
import { findCase } from './find-case.js';
import type { Operator } from './operator.js';
import { parametersOf } from './parameters.js';
import { snapshotReader } from './status.js';
import { pathToOffer } from './steps/approving.js';
import { nextStep } from './steps/index.js';
import type { NextStep } from './steps/step.js';

const POLL_INTERVAL = 500;

export interface CaseView extends CaseStatus, Pick<Case, 'approval' | 'rejection' | 'question' | 'repeatOf'> {
  environment: string;
  openedAt: Instant;
  dueAt: Instant;
  /** Resource, caller, recommended path and why, in a few sentences. */
  note: string;
  recommended: Recommendation;
  /** Whether the latest plan still shows the findings. */
  inPlan: boolean;
  findings: Finding[];
  cost: CostTotal | null;
  departed: GoneFinding[];
  error: CheckError | null;
  /** The approved path, or else the one on offer. */
  checkedPath: Path | null;
  checks: ReconcileCheck[];
  /** The latest attempt at its change of the code, with the patch even if that was refused. */
  fix: Fix | null;
  /** A git diff against the default branch, once a plan has proven it. */
  patch: string | null;
  /** What would make the way back harder. */
  warnings: string[];
  nextStep: NextStep;
  /** `nextStep.signal` as a command, ready to paste. */
  signalCommand: string | null;
  timeline: JournalEntry[];
}

export function commandLine({ config }: Operator): (...words: string[]) => string {
  const own = relative('.', config.file);
  const options = own === 'driftwarden.yaml' ? [] : ['--config', own.startsWith('..') ? config.file : own];
  return (...words) => ['driftwarden', ...words, ...options].map(shellQuote).join(' ');
}

export async function showCase(operator: Operator, environment: string, id: string): Promise<CaseView> {
  return caseViewIn(operator, (await operator.state(environment)).state, id);
}

export async function caseViewIn(operator: Operator, state: EnvironmentState, id: string): Promise<CaseView> {
  const { store, config, target } = operator;
  const { environment } = state;
  const { one, reconcile } = await findCase(operator, state, id);
  const stored = await snapshotReader(store)(one);
  const findings = byRisk(stored ? findingsOf(stored) : []);
  const status = caseStatus(one, state, instant(Date.now()));
  const recommended = recommend(one.kind, findings);
  const fix = one.fix?.record ? await store.trials.fix(one.fix.record) : null;
  const context = {
    fix,
    one,
    phase: status.phase,
    findings,
    recommended,
    state,
    environment: config.environments.get(environment),
    parameters: await parametersOf(operator, state),
    approvalConsole: await approvalConsoleOf(config, environment, store.access),
  };
  const step = nextStep({ ...context, command: commandLine(operator) });

  const failed = one.kind === 'failing' && status.open ? state.lastCheck : null;
  const report = failed && (await store.report({ environment, checkId: failed.id }));
  const path = status.open && one.present && one.kind !== 'failing' ? pathToOffer(one, recommended) : null;
  const point =
    path && one.restoreFrom
      ? (await store.planFacts({ environment, checkId: one.restoreFrom }).catch(() => undefined))?.state
      : undefined;
  const isOffered = fix && !one.fix?.isStale && ['proven', 'by-command'].includes(fix.outcome);
  const journal = new Map(
    [...(await store.checkpoints.journal(environment, reconcile)), ...state.unsavedJournal].map((entry) => [
      entry.number,
      entry,
    ]),
  );
  const where = [
    '--address',
    target.options.address,
    '--namespace',
    target.namespace,
    '--workflow-id',
    workflowIdOf(environment),
  ];
  const signal = step.signal && [
    'temporal',
    'workflow',
    'signal',
    ...where,
    '--name',
    step.signal.name,
    '--input',
    JSON.stringify(step.signal.payload),
  ];
  const { openedAt, dueAt, approval, rejection, question, repeatOf } = one;
  return {
    environment,
    ...status,
    addresses: findings.map(({ address }) => address),
    ...{ openedAt, dueAt, approval, rejection, question, repeatOf },
    note: triageNote(one, findings, recommended, context.environment?.identity.waiver),
    recommended,
    inPlan: one.present,
    findings,
    cost: totalCost(findings) ?? null,
    departed: stored?.departures ?? [],
    error: report?.error ?? fix?.error ?? null,
    checkedPath: path,
    checks: [...(fix?.checks ?? []), ...(path ? reconcileChecks(one, approval ?? { path }, state.cases) : [])],
    fix,
    patch: isOffered ? fix.patch : null,
    warnings: point ? backendWarnings(point) : [],
    nextStep: step,
    signalCommand: signal?.map(shellQuote).join(' ') ?? null,
    timeline: [...journal.values()]
      .filter(
        (entry) =>
          entry.case === one.id || (entry.reconcile === reconcile && /^(?:reconcile-|unreadable$)/.test(entry.type)),
      )
      .map((entry) => ({ ...entry, endedCase: undefined, endedReconcile: undefined })),
  };
}

/** As soon as its fix has been planned, or at once if nothing is planning it. */
export async function showPreparedCase(operator: Operator, environment: string, id: string): Promise<CaseView> {
  for (;;) {
    const { state, answered } = await operator.state(environment);
    const { one } = await findCase(operator, state, id);
    const now = instant(Date.now());
    const isDue = caseStatus(one, state, now).phase === 'preparing' || dueForPublishing(state, now)?.id === one.id;
    const isHeld =
      isPaused(state, now) ||
      state.request?.postponed !== undefined ||
      (state.lastCheck?.verdict === 'unknown' && !state.checking && !state.request);
    if (!isDue || isHeld || !answered || !(await operator.runningWorkflow(environment)))
      return showCase(operator, environment, id);
    await sleep(POLL_INTERVAL);
  }
}
