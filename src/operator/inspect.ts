import { createHmac, randomBytes } from 'node:crypto';
import { appendFile, mkdir, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { KnownPrincipals } from '../domain/attribution/audit-log.js';
import { messageOf, UserError } from '../domain/errors.js';
import { keysKnownTo, unlistable, withContents, type Listing } from '../domain/estate/contents.js';
import { trackedIn } from '../domain/estate/tracked.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import type { Report } from '../domain/findings/report.js';
import type { Analysis } from '../domain/plan/analyse.js';
import type { Plan } from '../domain/plan/plan.js';
import { byRisk } from '../domain/risk/risk.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import { withAdvice } from '../domain/triage/recommend.js';
import { withCauseFromLog } from '../domain/triage/stateless-causes.js';
import { displayName, readUserFile } from '../infra/files/read.js';
import { LARGEST_PLAN } from '../infra/files/saved-json.js';
import { CLOUD_RULES, readSavedInventory } from '../modules/clouds/index.js';
import { openSavedPlan } from '../modules/engines/index.js';
import type { SavedPlan } from '../ports/saved-plan.js';
import { withUndeclaredMembers, type NameCallers } from './inspect-members.js';
import { withSavedCallers } from './saved-callers.js';

const NO_SIGN_OF_REFRESH =
  'This plan shows no sign of a refresh. If it was made with -refresh=false, it says nothing about live changes.';

export interface Inspection {
  file: string;
  auditLogs: string[];
  inventory?: string;
  noise?: string;
  known: KnownPrincipals;
  /** The folder to write the result's files to. */
  outDir?: string;
  /** In a CI job, these name the file to append a what-if's summary to. */
  variables?: NodeJS.ProcessEnv;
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

/** The hashes do not outlive the command, so any key will do. */
function temporaryHash(): KeyedHash {
  const key = randomBytes(32);
  return (text) => createHmac('sha256', key).update(text).digest('hex');
}

type SavedFile = Awaited<ReturnType<typeof openSavedPlan>>;

export async function openInspected({ file, auditLogs, inventory, noise }: Inspection): Promise<SavedFile> {
  if ([file, ...auditLogs, inventory, noise].filter((path) => path === '-').length > 1)
    throw new UserError('Only one file can come from standard input.');
  return openSavedPlan(await readUserFile(file, LARGEST_PLAN), displayName(file));
}

/** Adds what only a plan's state can show: undeclared members, and what a destroy would take with it. */
async function reportWithState(
  plan: Plan,
  analysis: Analysis,
  { inventory, keyedHash, nameCallers }: { inventory?: string; keyedHash: KeyedHash; nameCallers: NameCallers },
): Promise<Report> {
  const report = await withUndeclaredMembers(plan, analysis, keyedHash, nameCallers);
  const findings =
    inventory === undefined ? report.findings : await withInventory(report.findings, inventory, plan, analysis);
  const mayBeStale = report.verdict === 'clean' && plan.resources.length > 0 && plan.drift.length === 0;
  return { ...report, findings, warnings: [...report.warnings, ...(mayBeStale ? [NO_SIGN_OF_REFRESH] : [])] };
}

async function reportWithoutState(
  { report, index }: Analysis,
  { inventory, nameCallers }: { inventory?: string; nameCallers: NameCallers },
): Promise<Report> {
  const named = await nameCallers(report, (finding) => index.inClear(finding));
  const unused =
    inventory === undefined ? [] : ['--inventory was not used: it is for the destroys of a Terraform plan.'];
  return { ...named, findings: named.findings.map(withCauseFromLog), warnings: [...named.warnings, ...unused] };
}

export async function judgeSaved(
  { json, reader }: SavedFile,
  { file, auditLogs, inventory, noise, known, outDir }: Inspection,
): Promise<SavedPlan & { report: Report }> {
  const keyedHash = temporaryHash();
  const saved = await reader.read(json, { name: displayName(file), noiseFile: noise, keyedHash });
  if (outDir !== undefined && !saved.redactedCopy)
    throw new UserError('--out-dir keeps the files of a what-if, and this is a plan. Use --json.');
  const { plan, analysis } = saved;
  const nameCallers: NameCallers = (unnamed, inClear) =>
    withSavedCallers(unnamed, auditLogs, { known, redactor: analysis.redactor, inClear });
  const report = await (plan
    ? reportWithState(plan, analysis, { inventory, keyedHash, nameCallers })
    : reportWithoutState(analysis, { inventory, nameCallers }));
  const findings = withAdvice(byRisk(report.findings, CLOUD_RULES), CLOUD_RULES);
  return { ...saved, report: { ...report, findings } };
}

/** The file that was inspected is never overwritten, even if it lies in the folder under one of these names. */
async function writeFiles(files: Record<string, string>, folder: string, input: string): Promise<void> {
  const locate = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);
  const source = await locate(input);
  try {
    await mkdir(folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      const path = join(folder, name);
      if (source === undefined || source !== (await locate(path))) await writeFile(path, text);
    }
  } catch (error) {
    throw new UserError(`The files cannot be written to ${folder}: ${messageOf(error)}`, { cause: error });
  }
}

/** Judges a saved plan as a check would, with no Temporal and no cloud. */
export async function inspect(inspection: Inspection): Promise<Report> {
  const { file, outDir, variables = {} } = inspection;
  const { report, redactedCopy } = await judgeSaved(await openInspected(inspection), inspection);
  if (!redactedCopy) return report;
  const { findJobSummary } = await import('../modules/git-hosts/index.js');
  const stepSummary = findJobSummary(variables)?.file;
  if (outDir === undefined && !stepSummary) return report;

  // A pipeline publishes this folder, so the copy of the result in it must have no secrets either.
  const { whatIfFiles } = await import('../report/whatif-files.js');
  const files = whatIfFiles(report, `${JSON.stringify(redactedCopy(), null, 2)}\n`);
  if (outDir !== undefined) await writeFiles(files, outDir, file);
  if (stepSummary) await appendFile(stepSummary, files['summary.md']);
  return report;
}
