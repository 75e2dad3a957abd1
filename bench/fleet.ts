// Sweeps 1,000 clean environments whose engine returns at once, beside 1,000 empty workflows on the same server. With
// `tenfold`, it compares those sweeps with the sweeps of ten times as many environments on two workers.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { zipSync } from 'fflate';
import pLimit from 'p-limit';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine, type Machine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { Repository } from '../sandbox/repository.js';
import { installTools } from '../sandbox/tools.js';
import { plural } from '../src/domain/text.js';
import { packageFile } from '../src/infra/files/paths.js';
import type { Sweep } from '../src/operator/sweep.js';

const words = process.argv.slice(2);
const [size = '1000', ...others] = words.filter((word) => word !== 'tenfold');
const COUNT = Number(size);
if (!Number.isInteger(COUNT) || COUNT < 1 || others.length) throw new Error('The arguments are [COUNT] [tenfold].');

const ROOTS_IN_A_REPOSITORY = 100;
const AT_ONCE = 64;
const MOST_RATIO = 1.3;
const MOST_TENFOLD_RATIO = 1.2;
const MOST_MEGABYTES = 600;

/** Like the real engine, it saves a plan that holds the refreshed state, which a clean check reads. */
const ENGINE = `#!/bin/sh
[ "$1" = version ] && echo '{"terraform_version":"1.15.5"}'
for flag; do case $flag in -out=*) exec cp "$0.tfplan" "\${flag#-out=}";; esac; done
exit 0
`;
const STATE = Buffer.from(JSON.stringify({ version: 4, serial: 1, lineage: 'bench', resources: [] }));
const PEAK_ON_EXIT = 'process.on("exit", () => console.log(`peak ${process.resourceUsage().maxRSS}`))';

/** The milliseconds for each of `count` things. */
async function timeEach(count: number, work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / count;
}

async function emptyWorkflows(address: string): Promise<number> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const [native, connection] = await Promise.all([
    NativeConnection.connect({ address }),
    Connection.connect({ address }),
  ]);
  const worker = await Worker.create({
    connection: native,
    taskQueue: 'empty',
    workflowsPath: packageFile('bench/fleet/empty-workflow.ts'),
    activities: { nothing: () => Promise.resolve() },
  });
  const { workflow } = new Client({ connection });
  const inTurn = pLimit(AT_ONCE);
  const run = (index: number): Promise<unknown> =>
    workflow.execute('empty', { taskQueue: 'empty', workflowId: `empty-${index}` });
  const each = await worker.runUntil(() =>
    timeEach(COUNT, () => Promise.all(Array.from({ length: COUNT }, (_, index) => inTurn(run, index)))),
  );
  await Promise.all([native.close(), connection.close()]);
  return each;
}

function commitEnvironments(machine: Machine, count: number): Record<string, object> {
  const binary = join(machine.folder, 'engine');
  writeFileSync(binary, ENGINE, { mode: 0o755 });
  writeFileSync(`${binary}.tfplan`, zipSync({ tfstate: STATE, 'tfstate-prev': STATE }));
  const names = Array.from({ length: count }, (_, index) => `env-${index}`);
  const environments: Record<string, object> = {};
  for (let first = 0; first < count; first += ROOTS_IN_A_REPOSITORY) {
    const own = names.slice(first, first + ROOTS_IN_A_REPOSITORY);
    const repository = new Repository(machine, `repository-${first}`);
    repository.commit(Object.fromEntries(own.map((name) => [`${name}/main.tf`, `locals {\n  name = "${name}"\n}\n`])));
    const usual = { engine: 'terraform', binary, repo: repository.folder, schedule: '0 0 29 2 *', owner: 'team' };
    for (const name of own) environments[name] = { ...usual, directory: name };
  }
  return environments;
}

/** The times are in milliseconds for each environment. The memory is the peak of the largest worker. */
interface Sweeps {
  first: number;
  repeat: number;
  megabytes: number;
}

/** Each time is printed as soon as it is known, since a large fleet takes long. */
async function sweepTwice(machine: Machine, cluster: Cluster, count: number, workerCount: number): Promise<Sweeps> {
  cluster.configure({ environments: commitEnvironments(machine, count), concurrency: 4 });
  const workers = await Promise.all(
    Array.from({ length: workerCount }, () =>
      cluster.startWorker({}, [`--import=data:text/javascript,${PEAK_ON_EXIT}`]),
    ),
  );
  const sweep = async (which: string): Promise<number> => {
    const each = await timeEach(count, async () => {
      const result = await cluster.json<Sweep>('check', '--all', '--wait');
      const odd = result.environments.find(({ verdict }) => verdict !== 'clean');
      if (result.counts.clean !== count) throw new Error(`Not all are clean: ${JSON.stringify(odd)}`);
    });
    console.log(
      `${count} clean environments on ${plural(workerCount, 'worker')}, ${which} sweep: ${describe(each, count)}`,
    );
    return each;
  };
  const first = await sweep('first');
  const repeat = await sweep('repeat');
  await Promise.all(workers.map((worker) => worker.stop()));
  const peaks = workers.map(({ output }) => Number(/^peak (\d+)/m.exec(output)?.[1]) / 1024);
  return { first, repeat, megabytes: Math.max(...peaks) };
}

function describe(each: number, count: number): string {
  return `${((each * count) / 1000).toFixed(0)} s, ${each.toFixed(0)} ms each`;
}

async function onNewServer<T>(work: (machine: Machine, cluster: Cluster) => Promise<T>): Promise<T> {
  const machine = createMachine();
  try {
    return await work(machine, await Cluster.start(machine));
  } finally {
    await stopEverything();
    rmSync(machine.folder, { recursive: true, force: true });
  }
}

function besideEmptyWorkflows(): Promise<boolean> {
  return onNewServer(async (machine, cluster) => {
    const { first, repeat, megabytes } = await sweepTwice(machine, cluster, COUNT, 1);
    const empty = await emptyWorkflows(cluster.address);
    console.log(`${COUNT} empty workflows: ${describe(empty, COUNT)}`);
    console.log(`The first sweep: ${(first / empty).toFixed(2)} times that`);
    console.log(`The repeat sweep: ${(repeat / empty).toFixed(2)} times that (target ${MOST_RATIO})`);
    console.log(`The worker's peak memory: ${megabytes.toFixed(0)} MB (target ${MOST_MEGABYTES})`);
    return repeat / empty <= MOST_RATIO && megabytes < MOST_MEGABYTES;
  });
}

async function tenfold(): Promise<boolean> {
  const small = await onNewServer((machine, cluster) => sweepTwice(machine, cluster, COUNT, 1));
  const large = await onNewServer((machine, cluster) => sweepTwice(machine, cluster, 10 * COUNT, 2));
  const ratio = large.repeat / small.repeat;
  console.log(`The first sweep: ${(large.first / small.first).toFixed(2)} times as long for each`);
  console.log(`The repeat sweep: ${ratio.toFixed(2)} times as long for each (target ${MOST_TENFOLD_RATIO})`);
  console.log(`A worker's peak memory: ${large.megabytes.toFixed(0)} MB, against ${small.megabytes.toFixed(0)} MB`);
  return ratio <= MOST_TENFOLD_RATIO;
}

await installTools(['temporal']);
if (!(await (words.includes('tenfold') ? tenfold() : besideEmptyWorkflows()))) process.exitCode = 1;
