import { relative } from 'node:path';
import { findApprovalConsole } from '../config/lookups.js';
import { reconcileChecks } from '../domain/cases/approval.js';
import { isOpen, type Case, type Path } from '../domain/cases/case.js';
import type { ReconcileCheck } from '../domain/cases/checks.js';
import { caseEvidence, type CaseEvidence } from '../domain/cases/evidence.js';
import { isReconcileEnding, type JournalEntry } from '../domain/cases/journal.js';
import { isMerged } from '../domain/cases/paths.js';
import { allDueForPublishing } from '../domain/cases/publishing.js';
import { isPaused, type EnvironmentState } from '../domain/cases/state.js';
import { caseStatus, type CaseStatus } from '../domain/cases/status.js';
import { stopOf } from '../domain/cases/stops.js';
import { explainUnverified, type Unverified } from '../domain/cases/unverified.js';
import type { Finding } from '../domain/findings/finding.js';
import type { CheckError } from '../domain/findings/report.js';
import { patchOutlook } from '../domain/fixes/case-draft.js';
import type { Destroys, Fix } from '../domain/fixes/fix.js';
import { backendWarnings } from '../domain/fixes/state-point.js';
import { byRisk } from '../domain/risk/risk.js';
import { shellCommand } from '../domain/text.js';
import { instant } from '../domain/time.js';
import { destroysIn } from '../domain/triage/case-facts.js';
import { noteSentences } from '../domain/triage/note.js';
import { recommend } from '../domain/triage/recommend.js';
import { findingsOf } from '../domain/triage/snapshot.js';
import { skipUnreadable } from '../infra/store/parse.js';
import type { Store } from '../infra/store/store.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { findCase, snapshotReader, withFindings, type FoundCase } from '../services/cases.js';
import { signalCommand } from '../workflows/contracts.js';
import { listChoices, type Choices } from './choices.js';
import type { Operator } from './operator.js';
import { readTypedParameters } from './parameters.js';
import { pathToOffer } from './steps/approving.js';
import { nextStep } from './steps/index.js';
import type { NextStep } from './steps/step.js';

/** The full view of a case: its summary and evidence, its fix and history, and what this operator can do next. */
export interface CaseView extends CaseStatus, CaseEvidence {
  environment: string;
  /** Why the checks fail, or why the fix could not be planned. */
  error: CheckError | null;
  /** The path that `checks` are for: the approved path, or else the path that the next step suggests. */
  checkedPath: Path | null;
  checks: ReconcileCheck[];
  /** The latest attempt at a code change. It includes the patch even if the reconcile checks refused it. */
  fix: Fix | null;
  /** A git diff against the default branch, once a plan has proven it and until it is merged. */
  patch: string | null;
  /** The default branch has the fix, and the case waits for the apply that carries it out. */
  merged: boolean;
  /** Anything that would make a rollback harder. */
  warnings: string[];
  /** Why the latest check did not verify the case. */
  unverified: Unverified | null;
  nextStep: NextStep;
  /** `nextStep.signal` as a command, ready to paste. */
  signalCommand: string | null;
  timeline: JournalEntry[];
  choices: Choices;
  /** The findings that an apply of the latest plan would destroy, highest risk first. */
  toBeDestroyed: Finding[];
  destroyTotals: Destroys;
}

/** Returns a function that writes driftwarden command lines with the operator's own `--config` or `--server`. */
export function commandLine({ config }: Operator, server?: string): (...words: string[]) => string {
  if (server) return (...words) => shellCommand('driftwarden', ...words, '--server', server);
  const file = relative('.', config.file);
  const options = file === 'driftwarden.yaml' ? [] : ['--config', file.startsWith('..') ? config.file : file];
  return (...words) => shellCommand('driftwarden', ...words, ...options);
}

/** The journal entries about a case, the ending of its reconcile, and any gap in that reconcile's journal. */
async function readTimeline(
  store: Store,
  state: EnvironmentState,
  { driftCase, reconcile }: FoundCase,
): Promise<JournalEntry[]> {
  const saved = await store.checkpoints.journal(state.environment, reconcile);
  const byNumber = new Map([...saved, ...state.unsavedJournal].map((entry) => [entry.number, entry]));
  const isAboutReconcile = (entry: JournalEntry): boolean =>
    entry.reconcile === reconcile && (entry.type === 'unreadable' || isReconcileEnding(entry));
  return [...byNumber.values()]
    .filter((entry) => entry.case === driftCase.id || isAboutReconcile(entry))
    .map((entry) => ({ ...entry, endedCase: undefined, endedReconcile: undefined }));
}

/** Where a decision did not record its advice, that is worked out from the last check before the path was carried out. */
async function withPastAdvice(store: Store, environment: string, driftCase: Case): Promise<Case> {
  const { id, kind, title, ending, whenDecided, restoreFrom: checkId } = driftCase;
  if (!ending || whenDecided?.advice || !checkId) return driftCase;
  const snapshot = await store.snapshotOfCheck({ environment, checkId }).catch(skipUnreadable);
  const then = snapshot?.cases.find((other) => other.id === id);
  const advice = then && recommend(kind, byRisk(findingsOf(then), CLOUD_RULES), CLOUD_RULES);
  return { ...driftCase, whenDecided: { title, ...whenDecided, advice } };
}

/**
 * With `server`, the next step is written for somebody who reaches nothing but that console. `guardServer` is the console
 * that a revert's commands ask what is approved.
 */
export async function buildCaseView(
  operator: Operator,
  state: EnvironmentState,
  found: FoundCase,
  server?: string,
  guardServer = server,
): Promise<CaseView> {
  const { store, config } = operator;
  const { environment } = state;
  const driftCase = await withPastAdvice(store, environment, found.driftCase);
  const settings = config.environments.get(environment);
  const status = caseStatus(driftCase, state, instant(Date.now()));
  const evidence = caseEvidence(
    driftCase,
    await snapshotReader(store)(driftCase),
    settings?.identity.waiver,
    CLOUD_RULES,
  );
  const { findings, recommended } = evidence;
  const fix = driftCase.fix?.record ? { ...(await store.trials.fix(driftCase.fix.record)), basis: undefined } : null;
  const isOtherRevert = (other: Case): boolean =>
    other.id !== driftCase.id && isOpen(other) && stopOf(other, state).phase === 'awaiting-revert';
  const reverting = status.phase === 'awaiting-revert' ? state.cases.filter(isOtherRevert) : [];
  const step = nextStep({
    otherReverts: await withFindings(store, reverting),
    commandInClone: (...words) =>
      shellCommand('driftwarden', ...words, ...(guardServer ? ['--server', guardServer] : ['--config', config.file])),
    driftCase,
    phase: status.phase,
    findings,
    recommended,
    draft: evidence.draft,
    fix,
    state,
    environment: settings,
    parameters: await readTypedParameters(operator, state),
    approvalConsole: await findApprovalConsole(config, environment, store.access),
    command: (...words) => ({ line: commandLine(operator, server)(...words), isDriftwarden: true }),
    isThroughConsole: server !== undefined,
  });

  const isFailing = driftCase.kind === 'failing';
  const failedCheck = isFailing && status.open ? state.lastCheck : null;
  const failedReport = failedCheck && (await store.report({ environment, checkId: failedCheck.id }));
  const path = status.open && driftCase.present && !isFailing ? pathToOffer(driftCase, recommended) : null;
  const restorePoint =
    path && driftCase.restoreFrom
      ? (await store.planFacts({ environment, checkId: driftCase.restoreFrom }).catch(() => undefined))?.state
      : undefined;
  const approvalChecks = path ? reconcileChecks(driftCase, driftCase.approval ?? { path }, state.cases) : [];
  const merged = status.open && isMerged(driftCase);
  const isProven = fix && !merged && !driftCase.fix?.isStale && ['proven', 'by-command'].includes(fix.outcome);
  const toBeDestroyed = evidence.inPlan ? findings.filter(({ destructive }) => destructive) : [];
  return {
    environment,
    ...status,
    ...evidence,
    // The workflow keeps only the first few addresses.
    addresses: findings.map(({ address }) => address),
    error: failedReport?.error ?? fix?.error ?? null,
    checkedPath: path,
    checks: [...(fix?.checks ?? []), ...approvalChecks],
    fix,
    patch: isProven ? fix.patch : null,
    merged,
    warnings: restorePoint ? backendWarnings(restorePoint, CLOUD_RULES) : [],
    unverified: explainUnverified(driftCase, status.phase, findings, state, CLOUD_RULES),
    nextStep: step,
    signalCommand: server
      ? null
      : step.signal &&
        signalCommand(
          { address: operator.target.options.address, namespace: operator.target.namespace },
          environment,
          step.signal,
        ),
    timeline: await readTimeline(store, state, found),
    choices: listChoices(driftCase, status),
    toBeDestroyed,
    destroyTotals: destroysIn(toBeDestroyed),
  };
}

/** The fields that `show --json` prints as the view has them. Each is listed, because the JSON is a public format. */
const JSON_FIELDS = [
  'environment',
  'id',
  'phase',
  'open',
  'owner',
  'path',
  'addresses',
  'findingCount',
  'cause',
  'title',
  'digest',
  'callers',
  'risks',
  'together',
  'pullRequest',
  'unpublished',
  'repeat',
  'waiting',
  'openedAt',
  'dueAt',
  'approval',
  'rejection',
  'question',
  'repeatOf',
  'recommended',
  'inPlan',
  'findings',
  'cost',
  'error',
  'checkedPath',
  'checks',
  'fix',
  'patch',
  'merged',
  'warnings',
  'unverified',
  'signalCommand',
  'timeline',
] satisfies (keyof CaseView)[];

/** A case as `show --json` prints it. The API adds to these fields. */
export function caseJson(view: CaseView): Record<string, unknown> {
  return {
    ...Object.fromEntries(JSON_FIELDS.map((field) => [field, view[field]])),
    note: noteSentences(view.note).join('\n'),
    draft: view.draft && { ...view.draft, key: undefined, outlook: patchOutlook(view.draft) },
    departed: view.goneFindings,
    nextStep: { ...view.nextStep, commands: view.nextStep.commands.map(({ line }) => line) },
  };
}

export async function showCase(
  operator: Operator,
  environment: string,
  id: string,
  server?: string,
): Promise<CaseView> {
  const { state } = await operator.state(environment);
  return buildCaseView(operator, state, await findCase(operator.store, state, id), server);
}

/** Whether the case's fix is being planned or published, with nothing to hold that back. */
export async function isPreparing(operator: Operator, environment: string, id: string): Promise<boolean> {
  const { state, answered } = await operator.state(environment);
  const { driftCase } = await findCase(operator.store, state, id);
  const now = instant(Date.now());
  const isDue =
    caseStatus(driftCase, state, now).phase === 'preparing' ||
    allDueForPublishing(state, now).some((due) => due.id === driftCase.id);
  const isHeld =
    isPaused(state, now) ||
    state.request?.postponed !== undefined ||
    (state.lastCheck?.verdict === 'unknown' && !state.checking && !state.request);
  return isDue && !isHeld && answered && (await operator.runningWorkflow(environment)) !== undefined;
}
