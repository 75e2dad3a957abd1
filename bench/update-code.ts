// Counts the hand edits for which update-code writes a patch that a real plan proves.
// Arguments: the scenarios to run (all by default), and --record to rewrite the unit tests' fixtures.
import { rmSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { createMachine } from '../sandbox/machine.js';
import { installTools } from '../sandbox/tools.js';
import { firstRefusal } from '../src/domain/cases/checks.js';
import type { Finding } from '../src/domain/findings/finding.js';
import type { Draft } from '../src/domain/fixes/draft.js';
import { proofChecks } from '../src/domain/fixes/proof.js';
import { draftUpdate } from '../src/modules/engines/terraform/fixes/update-code/index.js';
import { draftText, recordingOf } from './update-code/recording.js';
import { roundsOf, type Scenario } from './update-code/scenario.js';
import { SCENARIOS } from './update-code/scenarios.js';
import { analysisOf, stage, type Stage } from './update-code/stage.js';

const TARGET_PERCENT = 80;

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

/** `stopped`: it wrote no patch, and says why. `refused`: it wrote one, which the product would not offer. */
interface Verdict {
  outcome: 'proven' | 'stopped' | 'refused';
  why?: string;
}

type Result = Verdict & { hasTwin: boolean };

async function judge({ files, obstacles }: Draft, own: Finding[], { context, drift }: Stage): Promise<Verdict> {
  if (obstacles.length) return { outcome: 'stopped', why: obstacles.map(({ why }) => why).join(' ') };
  const trial = await context.trials.plan(files);
  if ('failure' in trial) return { outcome: 'refused', why: trial.failure.message };
  const { report, marks } = analysisOf(trial);
  if (!report.coverage.complete) return { outcome: 'refused', why: 'Its plan is incomplete.' };
  const base = { findings: drift.report.findings, marks: drift.marks };
  const { checks, destroys } = proofChecks({
    effect: 'update-code',
    own,
    base,
    fixed: { findings: report.findings, marks },
  });
  const why = firstRefusal(checks) ?? (destroys.length ? 'Its plan destroys something.' : undefined);
  return { outcome: why ? 'refused' : 'proven', why };
}

async function measure(scenario: Scenario, staged: Stage, records: boolean): Promise<Result[]> {
  const { repository, planJson } = staged;
  const recording = recordingOf(scenario);
  if (records) writeFileSync(recording.plan, gzipSync(planJson, { level: 9 }));
  const [results, texts]: [Result[], string[]] = [[], []];
  const judged = new Map<string, Verdict>();
  for (const { title, hasTwin, context } of roundsOf(scenario, staged.context)) {
    const draft = await draftUpdate(context);
    const key = JSON.stringify([context.findings, [...draft.files], draft.obstacles]);
    const verdict = judged.get(key) ?? (await judge(draft, context.findings, staged));
    judged.set(key, verdict);
    console.log(
      `${verdict.outcome.padEnd(8)} ${scenario.name}: ${title}${verdict.why ? `\n         ${verdict.why}` : ''}`,
    );
    results.push({ ...verdict, hasTwin });
    texts.push(draftText(title, draft, repository));
  }
  if (records) writeFileSync(recording.drafts, texts.join('\n'));
  return results;
}

const { values, positionals } = parseArgs({ options: { record: { type: 'boolean' } }, allowPositionals: true });
const chosen = SCENARIOS.filter(({ name }) => positionals.length === 0 || positionals.includes(name));
if (chosen.length < positionals.length)
  throw new Error(`The scenarios are ${SCENARIOS.map(({ name }) => name).join(', ')}.`);

await installTools(['terraform', 'tofu', 'awsProvider', 'moto_server']);
const results: Result[] = [];
for (const scenario of chosen) {
  const machine = createMachine();
  const cloud = await AwsCloud.start(machine.folder);
  try {
    results.push(...(await measure(scenario, await stage(scenario, machine, cloud), values.record ?? false)));
  } finally {
    await cloud.stop();
    rmSync(machine.folder, { recursive: true, force: true });
  }
}

function tally(some: Result[]): Record<'edits' | Verdict['outcome'] | 'percent', number> {
  const count = (wanted: Verdict['outcome']): number => some.filter(({ outcome }) => outcome === wanted).length;
  const edits = some.length;
  const proven = count('proven');
  return {
    edits,
    proven,
    stopped: count('stopped'),
    refused: count('refused'),
    percent: Math.floor((100 * proven) / edits),
  };
}

const all = tally(results.filter(({ hasTwin }) => !hasTwin));
const shared = tally(results.filter(({ hasTwin }) => hasTwin));
console.table({
  'hand edits': all,
  ...(shared.edits > 0 && { 'again, on a root that two environments share': shared }),
});
if (all.percent < TARGET_PERCENT) process.exitCode = 1;
