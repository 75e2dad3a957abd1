import { findApprovalConsole } from '../config/lookups.js';
import { byline } from '../domain/cases/deciders.js';
import { initialState, type EnvironmentState } from '../domain/cases/state.js';
import { plural } from '../domain/text.js';
import type { UntriagedReport } from '../infra/store/document-types.js';
import type { CheckFile, CheckRef } from '../infra/store/layout.js';
import type { VisibilitySettings } from '../workflows/contracts.js';
import type { Dependencies } from './dependencies.js';
import type { Job } from './job.js';
import { queueNotices, wakeChannels } from './notify/announce.js';
import type { CheckOrder, CheckResult } from './requests.js';

export async function loadCheckpoint({ store }: Dependencies, environment: string): Promise<EnvironmentState> {
  const saved = (await store.checkpoints.read(environment)) ?? initialState(environment);
  // A run that was terminated may have left a check marked as running.
  return { ...saved, checking: null };
}

/** The checkpoint, for a run to start with. Undefined if it cannot be read: the run then loads it, and reports why. */
export function readForStart(store: Dependencies['store'], environment: string): Promise<EnvironmentState | undefined> {
  return store.checkpoints.read(environment).catch(() => undefined);
}

/**
 * Makes a check, unless it was begun from a presumed state that is outdated. A checkpoint that cannot be read confirms
 * nothing, so the workflow then loads it before it records the check.
 */
export async function unlessOutdated(
  { store }: Dependencies,
  { environment, checkId, presumedRevision }: CheckOrder,
  check: () => Promise<CheckResult>,
): Promise<CheckResult> {
  if (presumedRevision === undefined) return check();
  const saved = await readForStart(store, environment);
  if (!saved) return check();
  // A decision may have had the workflow save this very check, while it was queued.
  const isCurrent = saved.revision === presumedRevision || saved.checking?.id === checkId;
  return isCurrent ? { ...(await check()), confirmsRevision: true } : { isOutdated: true };
}

/** Saves a workflow's state, and passes its new journal entries on to the notification channels and the worker's log. */
export async function saveCheckpoint(dependencies: Dependencies, state: EnvironmentState): Promise<void> {
  const { store, log } = dependencies;
  const config = await dependencies.config();
  await queueNotices(dependencies, config, state);
  await store.checkpoints.save(state);
  await wakeChannels(dependencies, config, state);
  for (const { type, text, case: id, actor, signedIn, alert } of state.unsavedJournal) {
    log[alert ? 'warn' : 'info'](
      `${state.environment}${id ? ` ${id}` : ''}: ${type}${byline('by', { actor, signedIn })}: ${text}`,
    );
  }
}

export async function visibilitySettings(
  { config, store, server }: Dependencies,
  environment: string,
): Promise<VisibilitySettings> {
  const current = await config();
  const consoleUrl = current.console.url;
  // This only words a hint, so a record of access that cannot be read must not hold up the checkpoint.
  const approvalConsole = await findApprovalConsole(current, environment, store.access).catch(() => consoleUrl);
  return { ...server, consoleUrl, requiresSignIn: approvalConsole !== undefined };
}

/**
 * Writes a finished check's report, the lists beside it and its line of history. It is the last step of whichever activity
 * ends the check: triage if that follows, and otherwise the check itself. So a report is never seen half done.
 */
export async function publishReport(
  { store, listsOf }: Pick<Dependencies, 'store' | 'listsOf'>,
  check: CheckRef,
  { report, historyLine }: UntriagedReport,
  findings = report.findings,
): Promise<void> {
  for (const [file, text] of Object.entries(listsOf(report))) await store.saveCheckFile(check, file as CheckFile, text);
  await store.saveReport(check, { ...report, findings });
  if (historyLine) await store.history.saveCheck(check.environment, historyLine);
}

export async function applyRetention({ store, config, log }: Dependencies, { signal }: Job): Promise<void> {
  await store.key.confirm();
  const { files, skipped } = await store.retention.prune((await config()).retention, { signal });
  if (files.length) log.info(`Retention removed ${plural(files.length, 'file')} from the store`);
  for (const { environment, problem } of skipped) log.warn(`${environment}: nothing was pruned: ${problem}`);
}
