// Takes one build of driftwarden through what an environment usually meets, and meters each part.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { Cluster } from '../../sandbox/cluster.js';
import type { Machine } from '../../sandbox/machine.js';
import { Supervised, until } from '../../sandbox/processes.js';
import { Repository } from '../../sandbox/repository.js';
import { openStore } from '../../src/config/store.js';
import { SECOND } from '../../src/domain/time.js';
import { connect } from '../../src/infra/temporal/target.js';
import { Meter, readPage, type Bill } from './meter.js';

const CONSOLE_VIEWS = 10;

export interface Day {
  clean: Bill;
  /** The check that finds drift, and opens its case. */
  drift: Bill;
  /** A check while that case waits for its approval. */
  waiting: Bill;
  /** One poll of the watch, with no audit log to read. */
  watch: Bill;
  /** The worker compares its Schedules with a configuration that leaves them as they are. */
  sync: Bill;
  /** Some views each of the fleet's page, the environment's and the case's. */
  console: Bill;
  /** From a cancel of the workflow until the engine is interrupted. */
  cancelSeconds: number;
}

const data = (name: string): string => `resource "terraform_data" "${name}" {\n  input = "${name}"\n}\n`;

/** The real engine, whose plan first waits for as many seconds as a file says. */
const slowEngine = (folder: string): string => `#!/bin/sh
if [ "$1" = plan ]; then
  trap 'kill $!; touch ${folder}/interrupted; exit 1' INT
  touch ${folder}/planning
  sleep "$(cat ${folder}/seconds)" & wait
fi
exec terraform "$@"
`;

export async function liveDay(machine: Machine, cli: string, planSeconds: number): Promise<Day> {
  const { folder } = machine;
  const file = (name: string): string => join(folder, name);
  const repository = new Repository(machine, 'infra');
  const backend = `terraform {\n  backend "local" {\n    path = "${file('prod.tfstate')}"\n  }\n}\n`;
  repository.commit({ 'main.tf': backend + data('first') });
  await repository.apply();
  writeFileSync(file('engine'), slowEngine(folder), { mode: 0o755 });

  const metricsPort = await getPort();
  const cluster = await Cluster.start(machine, {}, 'memory', [`--metrics-port=${metricsPort}`]);
  const root = { engine: 'terraform', binary: file('engine'), repo: repository.folder };
  const prod = { ...root, schedule: '0 0 29 2 *', jitter: '0s', owner: 'team', applyGrace: '0s' };
  const config = { store: file('store'), watchInterval: '1h', environments: { prod } };
  cluster.configure(config);
  const start = async (ready: string, ...args: string[]): Promise<void> => {
    const env = { ...machine.env, TEMPORAL_ADDRESS: cluster.address };
    const program = new Supervised([process.execPath, cli, ...args], { folder, cwd: folder, env });
    await until(ready, () => !program.isRunning || program.output.includes(ready));
    if (!program.isRunning) throw new Error(program.output);
  };
  await start('Ready', 'worker');

  const client = await connect({ options: { address: cluster.address }, namespace: 'default', from: 'local' });
  const meter = new Meter(client, metricsPort);
  const { checkpoints } = openStore(config);
  // The benchmark fires the Schedules itself, so that no part is metered with another.
  const watchSchedule = client.schedule.getHandle('drift-watch/driftwarden');
  await Promise.all([watchSchedule.pause(), client.schedule.getHandle('drift-prune/driftwarden').pause()]);
  const fire = (seconds: number): Promise<void> => {
    writeFileSync(file('seconds'), String(seconds));
    return client.schedule.getHandle('drift/prod').trigger();
  };
  let checks = 0;
  async function check(seconds: number, expected: string): Promise<Bill> {
    checks += 1;
    await fire(seconds);
    const ended = async (): Promise<string | false> => {
      const last = (await checkpoints.read('prod'))?.lastCheck;
      return last?.number === checks && (last.error?.message ?? last.verdict);
    };
    const verdict = await until(`check ${checks}`, ended, (seconds + 180) * SECOND);
    if (verdict !== expected) throw new Error(`Check ${checks} should be ${expected}: ${verdict}`);
    return meter.read();
  }

  await check(0, 'clean');
  const clean = await check(planSeconds, 'clean');
  repository.commit({ 'second.tf': data('second') });
  const drift = await check(planSeconds, 'drift');
  const waiting = await check(planSeconds, 'drift');

  await watchSchedule.trigger();
  const polled = 'WorkflowType = "driftWatch" AND ExecutionStatus = "Completed"';
  await until("the watch's poll", async () => (await client.workflow.count(polled)).count > 0);
  const watch = await meter.read();

  cluster.configure({ ...config, environments: { prod: { ...prod, failureLimit: 3 } } });
  await sleep(3 * SECOND);
  const sync = await meter.read();

  const port = await getPort();
  await start('The console is at', 'console', '--port', String(port));
  const id = (await checkpoints.read('prod'))?.cases[0]?.id ?? '';
  for (let view = 0; view < CONSOLE_VIEWS; view += 1) {
    for (const path of ['', 'environments/prod', `environments/prod/cases/${id}`])
      await readPage(`http://127.0.0.1:${port}/${path}`);
    await sleep(SECOND / 2);
  }
  const viewed = await meter.read();

  rmSync(file('planning'));
  await fire(600);
  await until('the plan', () => existsSync(file('planning')));
  const cancelledAt = performance.now();
  await client.workflow.getHandle('drift/prod').cancel();
  await until('the interrupt', () => existsSync(file('interrupted')), 180 * SECOND, 20);
  const cancelSeconds = (performance.now() - cancelledAt) / SECOND;
  await client.connection.close();
  return { clean, drift, waiting, watch, sync, console: viewed, cancelSeconds };
}
