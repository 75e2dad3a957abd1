import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstRefusal } from '../../src/domain/cases/checks.js';
import { messageOf } from '../../src/domain/errors.js';
import type { Finding } from '../../src/domain/findings/finding.js';
import type { Draft, FileEdits } from '../../src/domain/fixes/draft.js';
import { proofChecks } from '../../src/domain/fixes/proof.js';
import type { Plan } from '../../src/domain/plan/plan.js';
import { withEdits } from './recording.js';
import type { Verdict } from './result.js';
import { hashOf, type Side, type Site } from './site.js';
import { analysisOf, planOf, type Stage } from './stage.js';

/** A side's plan of a patch, or the engine's error. The state has been refreshed, and nothing has changed since. */
async function planWith(site: Site, side: Side, files: FileEdits): Promise<Plan | string> {
  const saved = join(site.folder, `${side}-${hashOf([...files].sort())}.json`);
  try {
    if (!existsSync(saved))
      writeFileSync(saved, await withEdits(site.repository, files, () => site.planJson(side, '-refresh=false')));
  } catch (error) {
    return messageOf(error)
      .replace(/^Command failed.*/, '')
      .replace(/\s+/g, ' ')
      .trim();
  }
  return planOf(readFileSync(saved, 'utf8'));
}

async function refusalOf(
  files: FileEdits,
  own: Finding[],
  { site, context, drift }: Stage,
): Promise<string | undefined> {
  const planned = await planWith(site, 'prod', files);
  if (typeof planned === 'string') return planned;
  const { report, marks } = analysisOf({ ...planned, drift: context.plan.drift, schemas: context.plan.schemas });
  if (!report.coverage.complete) return 'Its plan is incomplete.';
  const { checks, destroys } = proofChecks({
    effect: 'update-code',
    own,
    base: { findings: drift.report.findings, marks: drift.marks },
    fixed: { findings: report.findings, marks },
  });
  return firstRefusal(checks) ?? (destroys.length ? 'Its plan destroys something.' : undefined);
}

/** This takes the engine's word, and none of the product's rules: every resource and output must be a no-op. */
async function spillOf(files: FileEdits, site: Site): Promise<string | undefined> {
  const planned = await planWith(site, 'staging', files);
  if (typeof planned === 'string') return `Staging no longer plans: ${planned}`;
  const changed = [
    ...planned.resources.flatMap(({ action, address, managed }) => (managed && action !== 'no-op' ? [address] : [])),
    ...planned.outputs.flatMap(({ action, name }) => (action === 'no-op' ? [] : [name])),
  ];
  return changed.length ? `Staging would change ${changed.join(', ')}.` : undefined;
}

export async function judge(
  { files, obstacles }: Draft,
  own: Finding[],
  isShared: boolean,
  staged: Stage,
): Promise<Verdict> {
  if (obstacles.length) return { outcome: 'stopped', why: obstacles.map(({ why }) => why).join(' ') };
  const spill = isShared ? await spillOf(files, staged.site) : undefined;
  if (spill) return { outcome: 'spills', why: spill };
  const why = await refusalOf(files, own, staged);
  return { outcome: why ? 'refused' : 'proven', why };
}
