import type { Json } from '../../../domain/json.js';
import { instant } from '../../../domain/time.js';
import type { SavedPlan, SavedPlanOptions, SavedPlanReader } from '../../../ports/saved-plan.js';
import { analyseComparison, comparisonOfWhatIf } from './rules/comparison.js';
import { readWhatIf } from './run/read-whatif.js';

async function read(json: Json, { name, noiseFile, keyedHash }: SavedPlanOptions): Promise<SavedPlan> {
  const allowlist =
    noiseFile === undefined ? undefined : await (await import('./allowlist-file.js')).readAllowlist(noiseFile);
  const comparison = comparisonOfWhatIf(readWhatIf(json, name), { allowlist, now: instant(Date.now()) });
  const analysis = analyseComparison(comparison, keyedHash);
  return { analysis, redactedCopy: () => analysis.redactor.result(json) };
}

const refusal =
  'is an ARM what-if, which guard cannot judge: it has no state, so it does not show whether a deployment would undo a live change. Use "driftwarden inspect", with --audit-log to name who changed what.';

export const SAVED_WHAT_IFS: SavedPlanReader = { read, guard: { refusal } };
