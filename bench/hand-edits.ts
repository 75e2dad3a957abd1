// Applies roots that are built from public modules, edits them by hand, and holds each report against the expected one.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { installTools } from '../sandbox/tools.js';
import type { Report } from '../src/domain/findings/report.js';
import { unique } from '../src/domain/lists.js';
import { SECOND } from '../src/domain/time.js';
import { ACCESS } from './hand-edits/access.js';
import type { HandEdit, Root } from './hand-edits/edit.js';
import { Estate, MODULES } from './hand-edits/estate.js';
import { NETWORK } from './hand-edits/network.js';
import { afterApply, scoreEdit, unexplained, type EditScore } from './hand-edits/score.js';
import { STORAGE } from './hand-edits/storage.js';

const ROOTS = [NETWORK, STORAGE, ACCESS];

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

/** Kept in a file if anything is missed. */
const reports: Report[] = [];

function chosenRoots(names: string[]): Root[] {
  const unknown = names.find((name) => !ROOTS.some((root) => root.name === name));
  if (unknown === undefined) return ROOTS.filter(({ name }) => names.length === 0 || names.includes(name));
  console.error(`There is no root "${unknown}". There are ${ROOTS.map(({ name }) => name).join(', ')}.`);
  process.exit(1);
}

function miss(problem: string): void {
  console.log(`  Missed: ${problem}`);
  process.exitCode = 1;
}

/** Checks every root, prints what is wrong with its report, and returns the figures. */
async function measure(
  cluster: Cluster,
  roots: Root[],
  editsOf: (root: Root) => HandEdit[],
): Promise<Record<string, number>> {
  const check = async (root: Root): Promise<{ root: Root; report: Report }> => ({
    root,
    report: await cluster.json<Report>('check', root.name, '--wait'),
  });
  const scores: EditScore[] = [];
  const others: string[] = [];
  for (const { root, report } of await Promise.all(roots.map(check))) {
    reports.push(report);
    const edits = editsOf(root);
    const verdict = edits.length ? 'drift' : 'clean';
    if (report.verdict !== verdict)
      miss(`${root.name} is ${report.verdict}, not ${verdict}. ${report.error?.message ?? ''}`);
    scores.push(...edits.map((edit) => scoreEdit(edit, report.findings)));
    others.push(...unexplained(edits, report.findings));
  }
  for (const { edit, problems } of scores) for (const problem of problems) miss(`${edit.what}: ${problem}`);
  for (const finding of others) miss(`no edit explains ${finding}`);
  const count = (holds: (score: EditScore) => boolean): number => scores.filter(holds).length;
  return {
    edits: scores.length,
    found: count(({ isFound }) => isFound),
    'right risk': count(({ hasRightRisk }) => hasRightRisk),
    'right caller': count(({ hasRightCaller }) => hasRightCaller),
    'of medium confidence': count(({ hasMediumConfidence }) => hasMediumConfidence),
    'wrong caller': count(({ hasWrongCaller }) => hasWrongCaller),
    'other findings': others.length,
  };
}

const roots = chosenRoots(process.argv.slice(2));
if (!existsSync(MODULES)) {
  console.error(
    `Nothing was measured: the public modules are not in ${MODULES}. docs/develop/benchmarks.md lists them.`,
  );
  process.exit(1);
}

await installTools(['temporal', 'terraform', 'awsProvider', 'moto_server']);
const startedAt = Date.now();
const machine = createMachine();
const cloud = await AwsCloud.start(machine.folder, { managedPolicies: true });
try {
  cloud.trail.delay = 0;
  const estate = new Estate(machine, cloud, roots);
  const cluster = await Cluster.start(machine);
  cluster.configure({
    defaults: {
      engine: 'terraform',
      repo: estate.repository.folder,
      schedule: '0 0 29 2 *',
      owner: 'team',
      identity: { aws: cloud.federation('planner') },
      logDelay: '0s',
    },
    environments: Object.fromEntries(roots.map(({ name }) => [name, { directory: name }])),
    principals: { pipeline: ['ci-apply'] },
    // The watch would start checks while the edits are being made.
    watchInterval: '0',
  });
  await cluster.startWorker(cloud.settings());

  const figures: Record<string, Record<string, number>> = {};
  const stage = async (
    name: string,
    work: () => Promise<unknown>,
    editsOf: (root: Root) => HandEdit[],
  ): Promise<void> => {
    console.log(name);
    await work();
    figures[name] = await measure(cluster, roots, editsOf);
  };
  const apply = (): Promise<void> => estate.apply();
  const editByHand = async (): Promise<void> => {
    for (const root of roots) (await estate.editByHand(root)).forEach(miss);
  };
  await stage('After an apply', apply, () => []);
  await stage('After a second apply', apply, () => []);
  await stage('After the hand edits', editByHand, ({ edits }) => edits);
  await stage('After an apply over them', apply, ({ edits }) => afterApply(edits));

  for (const action of unique(cloud.refused)) miss(`the shipped policies do not allow ${action}`);
  console.table(figures);
  console.log(`${Math.round((Date.now() - startedAt) / SECOND)} s in all`);
} finally {
  if (process.exitCode) {
    writeFileSync(`${machine.folder}.json`, JSON.stringify(reports, null, 2));
    console.log(`The reports are in ${machine.folder}.json`);
  }
  await stopEverything();
  await cloud.stop();
  rmSync(machine.folder, { recursive: true, force: true });
}
