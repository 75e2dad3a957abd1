import type { CheckFile } from '../../infra/store/layout.js';
import type { CheckRef, UntriagedReport } from '../../infra/store/store.js';
import type { Dependencies } from '../dependencies.js';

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
