// Faults of the run's own processes. Each is signalled by its id.
import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import type { Fault, Scene } from './scene.js';
import { isAlive } from './team.js';
import type { WorkerProcess } from './workers.js';

/** Patterns for the steps that saboteur.js sees. `PUT` is a write to either store. */
const STEPS = [
  'run .* plan ',
  'run .* show ',
  'run git (fetch|ls-remote|checkout)',
  'run git push',
  ...['checkpoint', 'journal', 'report', 'facts', 'ledger', 'fix\\.json', 'outbox', 'channels'].map(
    (key) => `PUT .*/${key}`,
  ),
  'POST .*/(pulls|issues)$',
  'POST .*/comments',
  'PATCH ',
  'POST .*/(hooks|services)/',
];

/** Longer than any lease on a file. */
const SHORTEST_FREEZE = 17_000;
const LONGEST_FREEZE = 150_000;

/** The workers that got the signal at a step. */
async function signalAtStep(scene: Scene, signal: 'SIGKILL' | 'SIGSTOP'): Promise<WorkerProcess[]> {
  const { world, team, random, comesTrue } = scene;
  const { workers } = world;
  const before = workers.map((worker) => worker.countOf(signal));
  const struck = (): WorkerProcess[] => workers.filter((worker, index) => worker.countOf(signal) !== before[index]);
  const orderAt = (step: string): void => {
    for (const worker of workers) worker.order({ at: { step, signal } });
  };
  orderAt(random.pick(STEPS));
  if (!(await comesTrue(() => struck().length, 10_000, 10))) {
    // That step has not come, so any will do. A note makes a worker write.
    orderAt('^(run|PUT) ');
    const note = (): Promise<boolean> =>
      team.people.decide('note', { case: team.openCase, text: 'any news?' }, 'update');
    await comesTrue(async () => struck().length || ((await note()) && struck().length), 60_000, 1000);
  }
  for (const worker of workers) worker.order({ at: null });
  await sleep(random.between(500, 3000));
  return struck();
}

async function killAtStep(scene: Scene): Promise<void> {
  if ((await signalAtStep(scene, 'SIGKILL')).length) scene.hit();
  await Promise.all(scene.world.workers.filter((worker) => !worker.isAlive).map((worker) => worker.start()));
}

/** Whether Temporal has given up on an attempt since then, and so may have handed its work to the other worker. */
async function hasTimedOut({ teams }: Scene, since: number): Promise<boolean> {
  const runs = await Promise.all(teams.map(({ people }) => people.describe()));
  return runs
    .flatMap((run) => run?.raw.pendingActivities ?? [])
    .some(
      ({ lastFailure, lastAttemptCompleteTime }) =>
        lastFailure?.timeoutFailureInfo && Number(lastAttemptCompleteTime?.seconds) * 1000 > since,
    );
}

/** The worker stands still in the middle of a step until it is thought dead, and then carries on from there. */
async function freezeWorker(scene: Scene): Promise<void> {
  const { world, random, hit, comesTrue } = scene;
  const since = Date.now();
  if ((await signalAtStep(scene, 'SIGSTOP')).length) {
    hit();
    await Promise.all([sleep(SHORTEST_FREEZE), comesTrue(() => hasTimedOut(scene, since), LONGEST_FREEZE, 1000)]);
    await sleep(random.between(0, 15_000));
  }
  for (const worker of world.workers) worker.signal('SIGCONT');
}

const isChecking = ({ teams }: Scene): boolean => teams.some(({ state }) => state?.reconcile);

/** Lets a process run for a twentieth of the time, as a machine that is swapping would. */
async function starve(scene: Scene, signal: (name: NodeJS.Signals) => void): Promise<void> {
  const { random, hit, comesTrue } = scene;
  if (!(await comesTrue(() => isChecking(scene), 30_000))) return;
  hit();
  for (const end = Date.now() + random.between(4000, 12_000); Date.now() < end;) {
    const pause = random.between(500, 4000);
    signal('SIGSTOP');
    await sleep(pause);
    signal('SIGCONT');
    await sleep(pause / 20);
  }
}

async function crowdProcessors({ world, hit, comesTrue }: Scene): Promise<void> {
  if (!(await comesTrue(() => world.backend.locks.size, 30_000))) return;
  hit();
  const threads = Array.from({ length: availableParallelism() }, () => new Worker('for (;;);', { eval: true }));
  await sleep(1500);
  await Promise.all(threads.map((thread) => thread.terminate()));
}

/** The engines of this run's workers that are planning, under a lock. */
function planningEngines({ world: { backend, workers } }: Scene): number[] {
  return [...backend.locks.values()].flatMap(({ client }) => {
    const [command, pid, folder = ''] = client.split(' ');
    const isOurs = command === 'plan' && workers.some((worker) => folder.startsWith(worker.folder));
    return isOurs && isAlive(Number(pid)) ? [Number(pid)] : [];
  });
}

function killIfAlive(pid: number): boolean {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}

/** As the kernel does when memory runs out. An engine's only children are its providers. */
async function killProvider(scene: Scene): Promise<void> {
  const { random, hit, comesTrue } = scene;
  const killOne = async (): Promise<boolean> => {
    const [engine] = planningEngines(scene);
    if (!engine) return false;
    await sleep(random.between(0, 300));
    const { stdout } = await promisify(execFile)('pgrep', ['-P', String(engine)]).catch(() => ({ stdout: '' }));
    return stdout !== '' && killIfAlive(parseInt(stdout));
  };
  if (await comesTrue(killOne, 60_000)) hit();
  await sleep(5000);
}

async function killEngine(scene: Scene): Promise<void> {
  if (await scene.comesTrue(() => planningEngines(scene).some(killIfAlive), 60_000)) scene.hit();
}

/** The worker and its engine die with the lock held, and its disk is gone too. */
async function loseMachine({ world: { backend, workers }, hit, comesTrue }: Scene): Promise<void> {
  let lost: WorkerProcess | undefined;
  backend.onCall = async ({ method, client }) => {
    const [command, pid, folder = ''] = client.split(' ');
    if (lost || method !== 'LOCK' || command !== 'plan' || !isAlive(Number(pid))) return;
    lost = workers.find((worker) => folder.startsWith(worker.folder));
    const killed = lost?.kill();
    killIfAlive(Number(pid));
    await killed;
  };
  await comesTrue(() => lost?.isAlive === false, 180_000);
  backend.onCall = () => undefined;
  if (!lost) return;
  hit();
  await lost.kill();
  await rm(`${lost.folder}/.driftwarden/work`, { recursive: true, force: true, maxRetries: 5 });
  await lost.start();
}

async function restartTemporal({ world, random, hit }: Scene): Promise<void> {
  await world.cluster.kill();
  hit();
  await sleep(random.between(0, 5000));
  await world.cluster.serve();
}

export const CRASHES: Fault[] = [
  { name: 'kill -9 of a worker', weight: 5, on: 'workers', strike: killAtStep },
  { name: 'a machine lost with the lock', weight: 1, on: 'workers', strike: loseMachine },
  { name: 'kill -9 of Temporal', weight: 2, on: 'temporal', strike: restartTemporal },
];

export const OUT_OF_MEMORY: Fault[] = [
  { name: 'a provider killed for memory', weight: 7, on: 'engines', strike: killProvider },
  { name: 'an engine killed for memory', weight: 1, on: 'engines', strike: killEngine },
];

export const OVERLOAD: Fault[] = [
  { name: 'a worker frozen until it is thought dead', weight: 2, on: 'workers', strike: freezeWorker },
  {
    name: 'a starved worker',
    weight: 2,
    on: 'workers',
    strike(scene) {
      const worker = scene.random.pick(scene.world.workers);
      return starve(scene, worker.signal.bind(worker));
    },
  },
  {
    name: 'a starved Temporal',
    weight: 1,
    on: 'temporal',
    strike: (scene) => starve(scene, scene.world.cluster.signal.bind(scene.world.cluster)),
  },
  { name: 'crowded processors', weight: 2, on: 'processors', strike: crowdProcessors },
];
