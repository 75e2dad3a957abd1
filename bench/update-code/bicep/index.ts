// The Bicep part of the update-code benchmark: the real compiler, and what-ifs by the Azure sandbox.
import { rmSync } from 'node:fs';
import { AzureCloud } from '../../../sandbox/azure/cloud.js';
import { createMachine } from '../../../sandbox/machine.js';
import { installTools } from '../../../sandbox/tools.js';
import { firstRefusal } from '../../../src/domain/cases/checks.js';
import type { Finding } from '../../../src/domain/findings/finding.js';
import type { Draft } from '../../../src/domain/fixes/draft.js';
import { proofChecks } from '../../../src/domain/fixes/proof.js';
import { unseenChanges } from '../../../src/domain/impact/unseen.js';
import { BICEP } from '../../../src/modules/engines/bicep/engine.js';
import type { Result, Verdict } from '../result.js';
import { BICEP_SCENARIOS, type BicepScenario } from './scenarios.js';
import { stage, type Compared, type Site, type Stage } from './stage.js';

const addressesIn = ({ index }: Compared): string => [...index.changes.keys()].sort().join();

/** The other environments are as they were deployed, so any finding there is the patch's doing. */
async function spillInto(site: Site, clean: Compared, { files }: Draft): Promise<string | undefined> {
  const patched = await site.compare(files);
  if ('failure' in patched) return `${site.environment.name} fails: ${patched.failure}`;
  const isSame = patched.findings.length === 0 && addressesIn(patched) === addressesIn(clean);
  return isSame && unseenChanges(clean, patched, patched.report).length === 0
    ? undefined
    : `It changes ${site.environment.name}.`;
}

async function judge(draft: Draft, own: Finding[], { edited, drift, others }: Stage): Promise<Verdict> {
  if (draft.obstacles.length) return { outcome: 'stopped', why: draft.obstacles.map(({ why }) => why).join(' ') };
  const fixed = await edited.compare(draft.files);
  if ('failure' in fixed) return { outcome: 'refused', why: fixed.failure };
  for (const { site, clean } of others) {
    const why = await spillInto(site, clean, draft);
    if (why) return { outcome: 'spills', why };
  }
  const addresses = own.map(({ address }) => address);
  const { checks } = proofChecks({
    effect: 'update-code',
    own,
    base: drift,
    fixed,
    unseen: own.filter(({ address, action }) => action !== 'create' && !fixed.index.changes.has(address)),
    unseenChanges: unseenChanges(drift, fixed, fixed.report, addresses),
  });
  const why = firstRefusal(checks);
  return { outcome: why ? 'refused' : 'proven', why };
}

async function measure({ name, edits }: BicepScenario, staged: Stage): Promise<Result[]> {
  const results: Result[] = [];
  for (const { title, resource } of edits) {
    const findings = staged.drift.findings.filter(({ address }) => address === staged.idOf(resource));
    if (findings.length === 0) throw new Error(`${name}: "${title}" gave no finding.`);
    const terms = { targets: [], reason: '', expires: '' };
    const draft = await BICEP.draft('update-code', { ...staged.request, findings }, terms);
    const verdict = await judge(draft, findings, staged);
    console.log(`${verdict.outcome.padEnd(8)} ${name}: ${title}${verdict.why ? `\n         ${verdict.why}` : ''}`);
    results.push({ ...verdict, group: 'bicep', title, isShared: staged.others.length > 0 });
  }
  return results;
}

export async function measureBicep(scenarios = BICEP_SCENARIOS): Promise<Result[]> {
  await installTools(['bicep']);
  const results: Result[] = [];
  for (const scenario of scenarios) {
    const machine = createMachine();
    const cloud = await AzureCloud.start(machine.folder);
    try {
      results.push(...(await measure(scenario, await stage(scenario, machine, cloud))));
    } finally {
      await cloud.stop();
      rmSync(machine.folder, { recursive: true, force: true });
    }
  }
  return results;
}
