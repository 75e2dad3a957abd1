import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Machine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import type { ImportTarget } from '../../src/domain/fixes/draft.js';
import { packageFile } from '../../src/infra/files/paths.js';
import type { FixContext, PlanTrial } from '../../src/modules/engines/terraform/fixes/context.js';
import { draftImport } from '../../src/modules/engines/terraform/fixes/import/index.js';
import { programName } from '../../src/modules/engines/terraform/runbook/command.js';

export interface Run {
  machine: Machine;
  /** It ends with the engine. */
  name: string;
  files: Record<string, string>;
  targets: ImportTarget[];
  variables: (identity: 'planner' | 'pipeline') => Record<string, string>;
  /** Once the root is applied. */
  makeByHand?: () => Promise<void>;
}

// The tests' support has no types, so the compiler is kept from following it.
const { fixContext } = (await import(packageFile('test/support/fixing.ts'))) as {
  fixContext: (machine: Machine, settings: object, env: object) => Promise<FixContext>;
};

function recordOf(trial: PlanTrial): object {
  const { generatedCode, secrets, evidence } = trial;
  const errors = 'failure' in trial ? trial.failure.details.diagnostics : [];
  return { generatedCode, secrets, errors, planJson: evidence['plan.json']?.toString() };
}

/** Drafts the import, then merges and applies it as a person would, and plans once more. */
export async function measure({ machine, name, files, targets, variables, makeByHand }: Run): Promise<void> {
  const engine = name.endsWith('opentofu') ? 'opentofu' : 'terraform';
  const pipeline = { engine: programName(engine) as 'terraform' | 'tofu', env: variables('pipeline') };
  const repository = new Repository(machine, name);
  repository.commit(files);
  await repository.apply(pipeline);
  await makeByHand?.();

  const context = await fixContext(machine, { engine, repo: repository.folder }, variables('planner'));
  const { trials } = context;
  const base = recordOf(await trials.plan(new Map()));
  const tried: object[] = [];
  context.trials = {
    plan: async (edits, options) => {
      const trial = await trials.plan(edits, options);
      tried.push({ files: Object.fromEntries(edits), ...recordOf(trial) });
      return trial;
    },
  };
  const draft = await draftImport(context, targets);
  if (process.argv.includes('--record')) {
    const file = packageFile(`test/fixtures/import/${name}.json.gz`);
    const lock = readFileSync(join(repository.folder, '.terraform.lock.hcl'), 'utf8');
    const root = { 'main.tf': files['main.tf'], '.terraform.lock.hcl': lock };
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, gzipSync(JSON.stringify({ engine, root, targets, base, trials: tried })));
  }

  console.log(`\n${name}: ${targets.length - draft.obstacles.length} of ${targets.length} in ${tried.length} plans`);
  for (const { id, type } of targets)
    console.log(`  ${type.padEnd(56)}${draft.obstacles.find(({ address }) => address === id)?.why ?? 'no change'}`);
  const proof = await trials.plan(draft.files);
  if ('failure' in proof) throw proof.failure;
  const changed = proof.plan.resources.filter(({ action }) => action !== 'no-op');
  const imported = proof.plan.resources.filter(({ importing }) => importing);
  if (changed.length || imported.length + draft.obstacles.length !== targets.length)
    throw new Error('The plan does not prove the draft.');
  repository.commit(Object.fromEntries(draft.files));
  await repository.engine(pipeline, 'fmt', '-check', '-diff', ...draft.files.keys());
  await repository.apply(pipeline);
  await repository.engine(pipeline, 'plan', '-detailed-exitcode', '-input=false', '-no-color');
  console.log('  It is formatted and applies, and the next plan exits 0.');
}
