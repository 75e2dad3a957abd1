import { appendFile, mkdir, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { readWhatIf } from '../modules/engines/bicep/run/read-whatif.js';
import { displayName } from '../infra/files/read.js';
import { messageOf, UserError } from '../domain/errors.js';
import type { Json } from '../domain/json.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import type { Report } from '../domain/findings/report.js';
import { byRisk } from '../domain/risk/risk.js';
import { instant } from '../domain/time.js';
import { withAdvice } from '../domain/triage/recommend.js';
import { analyseWhatIf } from '../modules/engines/bicep/rules/analyse.js';
import { withCauseFromLog } from '../domain/triage/stateless-causes.js';
import { whatIfFiles } from '../report/whatif-files.js';
import type { Inspection } from './inspect.js';
import { withSavedCallers } from './saved-callers.js';

async function writeFiles(files: Record<string, string>, folder: string, input: string): Promise<void> {
  const placeOf = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);
  const source = await placeOf(input);
  try {
    await mkdir(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      const path = join(folder, name);
      if (source === undefined || source !== (await placeOf(path))) await writeFile(path, text);
    }
  } catch (error) {
    throw new UserError(`The files cannot be written to ${folder}: ${messageOf(error)}`, { cause: error });
  }
}

export async function inspectWhatIf(json: Json, inspection: Inspection, keyedHash: KeyedHash): Promise<Report> {
  const { file, auditLogs, known, noise, inventory, outDir, stepSummary } = inspection;
  const allowlist =
    noise === undefined
      ? undefined
      : await (await import('../modules/engines/bicep/allowlist-file.js')).readAllowlist(noise);
  const analysis = analyseWhatIf(readWhatIf(json, displayName(file)), {
    keyedHash,
    allowlist,
    now: instant(Date.now()),
  });
  const { redactor, inClear } = analysis;
  const named = await withSavedCallers(analysis.report, auditLogs, { known, redactor, inClear });
  const unused =
    inventory === undefined ? [] : ['--inventory was not used: it is for the destroys of a Terraform plan.'];
  const report = {
    ...named,
    findings: withAdvice(byRisk(named.findings.map(withCauseFromLog), CLOUD_RULES), CLOUD_RULES),
    warnings: [...named.warnings, ...unused],
  };
  if (outDir === undefined && !stepSummary) return report;

  // A pipeline publishes this folder, so its copy of the result has no secrets either.
  const files = whatIfFiles(report, `${JSON.stringify(redactor.result(json), null, 2)}\n`);
  if (outDir !== undefined) await writeFiles(files, outDir, file);
  if (stepSummary) await appendFile(stepSummary, files['summary.md']);
  return report;
}
