import { createHmac, randomBytes } from 'node:crypto';
import { CLOUD_RULES, readSavedInventory } from '../modules/clouds/index.js';
import { isWhatIf } from '../modules/engines/bicep/run/read-whatif.js';
import { displayName, readUserFile } from '../infra/files/read.js';
import { LARGEST_PLAN, parseSaved, planIn } from '../modules/engines/terraform/plan/read-plan.js';
import type { KnownPrincipals } from '../domain/attribution/audit-log.js';
import { UserError } from '../domain/errors.js';
import { keysKnownTo, unlistable, withContents, type Listing } from '../domain/estate/contents.js';
import { trackedIn } from '../domain/estate/tracked.js';
import type { Json } from '../domain/json.js';
import { Muter } from '../domain/noise/rules.js';
import { analyse, type Analysis } from '../domain/plan/analyse.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import type { Plan } from '../domain/plan/plan.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import type { Report } from '../domain/findings/report.js';
import { byRisk } from '../domain/risk/risk.js';
import { instant } from '../domain/time.js';
import { withAdvice } from '../domain/triage/recommend.js';
import { withUndeclaredMembers } from './inspect-members.js';
import { withSavedCallers } from './saved-callers.js';

const NO_SIGN_OF_REFRESH =
  'This plan shows no sign of a refresh. If it was made with -refresh=false, it says nothing about live changes.';

export interface Inspection {
  file: string;
  auditLogs: string[];
  inventory?: string;
  noise?: string;
  known: KnownPrincipals;
  /** For a what-if: the folder for its files, and the file that its summary is added to. */
  outDir?: string;
  stepSummary?: string;
}

async function withInventory(
  findings: Finding[],
  path: string,
  plan: Plan,
  { index, redactor }: Analysis,
): Promise<Finding[]> {
  const inventory = await readSavedInventory(path);
  const state = inventory.nameResources(trackedIn(plan));
  const known = keysKnownTo(state);
  const byKey = new Map(
    state.map((resource) => [findingKey({ ...resource, address: index.shown(resource.address) }), resource]),
  );
  const listingOf = async (finding: Finding): Promise<Listing> => {
    const resource = byKey.get(findingKey(finding));
    if (resource) return inventory.list(resource, state);
    return 'things' in unlistable(finding.type, CLOUD_RULES)
      ? { things: [] }
      : { notChecked: `the inventory is of ${inventory.cloud} resources alone` };
  };
  return Promise.all(
    findings.map(async (finding) =>
      finding.destructive ? withContents(finding, await listingOf(finding), known, redactor) : finding,
    ),
  );
}

async function muterFor(path: string): Promise<Muter> {
  const { readNoiseRules } = await import('../infra/settings/noise-file.js');
  return new Muter(await readNoiseRules(path, CLOUD_RULES), instant(Date.now()));
}

/** Its marks outlive no command, so any key will do. */
function temporaryHash(): KeyedHash {
  const key = randomBytes(32);
  return (text) => createHmac('sha256', key).update(text).digest('hex');
}

/** The JSON of the plan or the what-if. */
export async function readInspected({ file, auditLogs, inventory, noise }: Inspection): Promise<Json> {
  if ([file, ...auditLogs, inventory, noise].filter((path) => path === '-').length > 1)
    throw new UserError('Only one file can come from standard input.');
  return parseSaved(await readUserFile(file, LARGEST_PLAN), displayName(file));
}

/** `analysis` leads back to the plan's raw values. */
export async function inspectPlan(json: Json, inspection: Inspection): Promise<{ report: Report; analysis: Analysis }> {
  const { file, auditLogs, inventory, noise, known, outDir } = inspection;
  const plan = planIn(json, displayName(file));
  if (outDir !== undefined)
    throw new UserError('--out-dir keeps the files of a what-if, and this is a plan. Use --json.');
  const muter = noise === undefined ? undefined : await muterFor(noise);
  const keyedHash = temporaryHash();
  const analysis = analyse(plan, { muter, keyedHash }, CLOUD_RULES);
  const report = await withUndeclaredMembers(plan, analysis, keyedHash, (unnamed, inClear) =>
    withSavedCallers(unnamed, auditLogs, { known, redactor: analysis.redactor, inClear }),
  );
  const findings =
    inventory === undefined ? report.findings : await withInventory(report.findings, inventory, plan, analysis);
  const mayBeStale = report.verdict === 'clean' && plan.resources.length > 0 && plan.drift.length === 0;
  const warnings = [...report.warnings, ...(mayBeStale ? [NO_SIGN_OF_REFRESH] : [])];
  return {
    report: { ...report, warnings, findings: withAdvice(byRisk(findings, CLOUD_RULES), CLOUD_RULES) },
    analysis,
  };
}

/** The analysis of a check, on a saved plan or what-if, with no Temporal and no cloud. */
export async function inspect(inspection: Inspection): Promise<Report> {
  const json = await readInspected(inspection);
  if (!isWhatIf(json)) return (await inspectPlan(json, inspection)).report;
  const { inspectWhatIf } = await import('./inspect-whatif.js');
  return inspectWhatIf(json, inspection, temporaryHash());
}
