// Sweeps 1,000 clean environments whose engine returns at once, beside 1,000 empty workflows on the same server.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pLimit from 'p-limit';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { Repository } from '../sandbox/repository.js';
import { installTools } from '../sandbox/tools.js';
import { packageFile } from '../src/infra/files/paths.js';
import type { Sweep } from '../src/operator/sweep.js';

const COUNT = Number(process.argv[2] ?? 1000);
const ROOTS_IN_A_REPOSITORY = 100;
const AT_ONCE = 64;
const MOST_RATIO = 2;
const MOST_MEGABYTES = 600;

const ENGINE = `#!/bin/sh\n[ "$1" = version ] && echo '{"terraform_version":"1.15.5"}'\nexit 0\n`;
const PEAK_ON_EXIT = 'process.on("exit", () => console.log(`peak ${process.resourceUsage().maxRSS}`))';

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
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
  const seconds = await worker.runUntil(() =>
    secondsOf(() => Promise.all(Array.from({ length: COUNT }, (_, index) => inTurn(run, index)))),
  );
  await Promise.all([native.close(), connection.close()]);
  return seconds;
}

await installTools(['temporal']);
const machine = createMachine();
try {
  const binary = join(machine.folder, 'engine');
  writeFileSync(binary, ENGINE, { mode: 0o755 });
  const names = Array.from({ length: COUNT }, (_, index) => `env-${index}`);
  const environments: Record<string, object> = {};
  for (let first = 0; first < COUNT; first += ROOTS_IN_A_REPOSITORY) {
    const own = names.slice(first, first + ROOTS_IN_A_REPOSITORY);
    const repository = new Repository(machine, `repository-${first}`);
    repository.commit(Object.fromEntries(own.map((name) => [`${name}/main.tf`, `locals {\n  name = "${name}"\n}\n`])));
    const usual = { engine: 'terraform', binary, repo: repository.folder, schedule: '0 0 29 2 *', owner: 'team' };
    for (const name of own) environments[name] = { ...usual, directory: name };
  }

  const cluster = await Cluster.start(machine);
  cluster.configure({ environments, concurrency: 4 });
  const worker = await cluster.startWorker({}, [`--import=data:text/javascript,${PEAK_ON_EXIT}`]);
  const sweep = (): Promise<number> =>
    secondsOf(async () => {
      const result = await cluster.json<Sweep>('check', '--all', '--wait');
      const odd = result.environments.find(({ verdict }) => verdict !== 'clean');
      if (result.counts.clean !== COUNT) throw new Error(`Not all are clean: ${JSON.stringify(odd)}`);
    });
  const first = await sweep();
  const repeat = await sweep();
  await worker.stop();
  const megabytes = Number(/^peak (\d+)/m.exec(worker.output)?.[1]) / 1024;
  const baseline = await emptyWorkflows(cluster.address);

  const against = (seconds: number): string => `${seconds.toFixed(0)} s, ${(seconds / baseline).toFixed(2)} times that`;
  console.log(`${COUNT} empty workflows: ${baseline.toFixed(0)} s`);
  console.log(`${COUNT} clean environments, first sweep: ${against(first)}`);
  console.log(`${COUNT} clean environments, repeat sweep: ${against(repeat)} (target ${MOST_RATIO})`);
  console.log(`The worker's peak memory: ${megabytes.toFixed(0)} MB (target ${MOST_MEGABYTES})`);
  if (!(repeat / baseline <= MOST_RATIO && megabytes < MOST_MEGABYTES)) process.exitCode = 1;
} finally {
  await stopEverything();
  rmSync(machine.folder, { recursive: true, force: true });
}
