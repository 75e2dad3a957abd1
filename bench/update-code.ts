// Counts the hand edits for which update-code writes a patch that real plans prove, and that changes no other
// environment. Arguments: the scenarios to run (all by default); --keep FOLDER to keep states and plans, so that a later
// run plans only the patches that have changed; --stage to stop before drafting; and --record to rewrite the unit tests'
// fixtures.
import { existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { installTools } from '../sandbox/tools.js';
import { groupBy } from '../src/domain/lists.js';
import { draftUpdate } from '../src/modules/engines/terraform/fixes/update-code/index.js';
import { MODULES } from './hand-edits/estate.js';
import { measureBicep } from './update-code/bicep/index.js';
import { judge } from './update-code/judge.js';
import { draftText, recordingOf } from './update-code/recording.js';
import { tally, type Result } from './update-code/result.js';
import { roundsOf } from './update-code/scenario.js';
import { ALL_SCENARIOS, SCENARIOS } from './update-code/scenarios.js';
import { Site } from './update-code/site.js';
import { stage, type Stage } from './update-code/stage.js';

const TARGET_PERCENT = 90;

/** The edits of a root that is tried both alone and shared count once, as shared. */
const UNCOUNTED = 'not counted: a shared root, alone';

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

async function measure(staged: Stage, records: boolean): Promise<Result[]> {
  const { scenario, repository, folder } = staged.site;
  const results: Result[] = [];
  const texts: string[] = [];
  for (const { title, isShared, isCounted, context } of roundsOf(scenario, staged.context)) {
    const draft = await draftUpdate(context);
    const { outcome, why } = await judge(draft, context.findings, isShared, staged);
    console.log(`${outcome.padEnd(8)} ${scenario.name}: ${title}${why ? `\n         ${why}` : ''}`);
    results.push({ outcome, why, title, isShared, group: isCounted ? scenario.group : UNCOUNTED });
    texts.push(await draftText(title, draft, repository));
  }
  writeFileSync(join(folder, 'drafts.txt'), texts.join('\n'));
  if (records && SCENARIOS.includes(scenario)) {
    const recording = recordingOf(scenario);
    writeFileSync(recording.plan, gzipSync(staged.planJson, { level: 9 }));
    writeFileSync(recording.drafts, texts.join('\n'));
  }
  return results;
}

const { values, positionals } = parseArgs({
  options: { record: { type: 'boolean' }, stage: { type: 'boolean' }, keep: { type: 'string' } },
  allowPositionals: true,
});
const names = [...ALL_SCENARIOS.map(({ name }) => name), 'bicep'];
if (positionals.some((name) => !names.includes(name))) throw new Error(`The scenarios are ${names.join(', ')}.`);
const isChosen = (name: string): boolean => positionals.length === 0 || positionals.includes(name);
const chosen = ALL_SCENARIOS.filter(({ name }) => isChosen(name));
if (chosen.some(({ group }) => group === 'public modules') && !existsSync(MODULES))
  throw new Error(`The public modules are not part of this project, and are not in ${MODULES}.`);

await installTools(['terraform', 'tofu', 'awsProvider', 'azurermProvider', 'moto_server']);
const results: Result[] = [];
for (const scenario of chosen) {
  const site = new Site(scenario, values.keep && resolve(values.keep));
  try {
    const staged = await stage(site);
    if (values.stage) console.log(`${scenario.name}: ${roundsOf(scenario, staged.context).length} cases are staged.`);
    else results.push(...(await measure(staged, values.record ?? false)));
  } finally {
    await site.close();
  }
}
if (isChosen('bicep') && !values.stage) results.push(...(await measureBicep()));

if (results.length) {
  const counted = results.filter(({ group }) => group !== UNCOUNTED);
  const all = tally(counted);
  const groups = [...groupBy(results, ({ group }) => group)].map(([group, same]) => [group, tally(same)] as const);
  const shared = tally(counted.filter(({ isShared }) => isShared));
  console.table({ ...Object.fromEntries(groups), all, 'of all, beside another environment': shared });
  console.log(
    `${all.proven} of ${all.edits} edits are proven (${all.percent}%). ${all.spills} change another environment.`,
  );
  if (all.percent < TARGET_PERCENT || all.spills > 0) process.exitCode = 1;
}
