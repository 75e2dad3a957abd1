import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../sandbox/processes.js';
import type { Random } from './random.js';
import { isAlive, type Team } from './team.js';
import { EVENTS_IN_A_RUN, SERVICES, type Service, type World } from './world.js';

export interface Scene {
  world: World;
  team: Team;
  random: Random;
  /** Counts the fault. One that met nothing is not counted. */
  hit: () => void;
}

export interface Fault {
  name: string;
  /** How many of it a deck holds. */
  weight: number;
  /** Faults on one thing take turns; all others overlap. `team` is the environment. */
  on?: 'workers' | 'temporal' | 'store' | 'team';
  strike: (scene: Scene) => Promise<void> | void;
}

/** Patterns for the steps that saboteur.js sees. */
const STEPS = [
  'run .* plan ',
  'run .* show ',
  'run git (fetch|ls-remote|checkout)',
  'run git push',
  ...['checkpoint', 'journal', 'report', 'ledger', 'fix\\.json', 'outbox', 'channels'].map((key) => `write .*/${key}`),
  'POST .*/(pulls|issues)$',
  'POST .*/comments',
  'PATCH ',
  'POST .*/(hooks|services)/',
];

const comesTrue = (holds: () => unknown, patience: number): Promise<boolean> =>
  until('it', holds, patience, 50).then(Boolean, () => false);

const caseOf = ({ state }: Team): string => state?.cases.find(({ ending }) => !ending)?.id ?? 'none';

async function killAtStep({ world: { workers }, random, hit }: Scene): Promise<void> {
  const dieAt = random.pick(STEPS);
  const otherwise = random.pick(workers);
  for (const worker of workers) worker.order({ dieAt });
  if (!(await comesTrue(() => workers.some((worker) => !worker.isAlive), 12_000))) await otherwise.kill();
  for (const worker of workers) worker.order({ dieAt: undefined });
  hit();
  await sleep(random.between(500, 3000));
  await Promise.all(workers.filter((worker) => !worker.isAlive).map((worker) => worker.start()));
}

/** The worker and its engine die with the lock held, and its disk is gone too. */
async function loseMachine({ world: { backend, workers }, hit }: Scene): Promise<void> {
  let lost: (typeof workers)[number] | undefined;
  backend.onCall = async ({ method, client }) => {
    const [command, pid, folder = ''] = client.split(' ');
    if (lost || method !== 'LOCK' || command !== 'plan' || !isAlive(Number(pid))) return;
    lost = workers.find((worker) => folder.startsWith(worker.folder));
    const killed = lost?.kill();
    process.kill(Number(pid), 'SIGKILL');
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

async function fillStore({ world: { workers, store }, random, hit }: Scene): Promise<void> {
  const refused = (): number => workers.reduce((sum, { refusedWrites }) => sum + refusedWrites, 0);
  const before = refused();
  for (const worker of workers) worker.order({ full: store });
  if (await comesTrue(() => refused() > before, 15_000)) hit();
  await sleep(random.between(0, 4000));
  for (const worker of workers) worker.order({ full: undefined });
}

/** As when a volume is unmounted: it may leave an empty folder, and what is written in its place meanwhile is hidden when it comes back. */
async function removeStore({ world: { store }, team, random, hit }: Scene): Promise<void> {
  if (!(await comesTrue(() => team.state, 30_000))) return;
  const id = caseOf(team);
  renameSync(store, `${store}-away`);
  if (random.pick([true, false])) mkdirSync(store, { recursive: true });
  hit();
  await Promise.all([
    team.people.decide('note', { case: id, text: 'in an outage' }, 'signal'),
    sleep(random.between(2000, 6000)),
  ]);
  if (existsSync(store)) renameSync(store, `${store}-hidden-${Date.now()}`);
  renameSync(`${store}-away`, store);
}

function failing(service: Service, status: 429 | 500): Fault {
  return {
    name: `${status} from ${service}`,
    // Plans wait for the last two, and a run that makes no progress meets no later step.
    weight: service === 'git' || service === 'the state backend' ? 2 : 7,
    strike({ world, random, hit }) {
      const afterWrite = status === 500 && random.pick([true, false]);
      world.services.get(service)?.fail({ status, afterWrite, requests: random.pick([1, 1, 1, 3]) }, hit);
    },
  };
}

async function duplicateSignals({ team: { people }, hit }: Scene): Promise<void> {
  await comesTrue(() => people.signalled.length, 30_000);
  const approvals = people.signalled.filter(({ name }) => name === 'approve').slice(-2);
  const answers = [];
  for (const message of [...people.signalled.slice(-3).reverse(), ...approvals])
    answers.push(await people.signal(message));
  if (answers.includes('taken')) hit();
}

async function reorderSignals({ team, random, hit }: Scene): Promise<void> {
  await comesTrue(() => caseOf(team) !== 'none', 30_000);
  const messages: [string, object][] = [
    ['approve', { path: 'update-code', digest: 'of-an-older-plan', reason: 'late', caller: 'a clean-up job' }],
    ['note', { text: 'on its way' }],
    ...[1, 2].map((): [string, object] => ['assign', { owner: `team-${random.between(0, 1e9)}` }]),
  ];
  const sent = random
    .shuffle(messages)
    .map(([name, fields]) => team.people.decide(name, { case: caseOf(team), ...fields }, 'signal'));
  if ((await Promise.all(sent)).includes(true)) hit();
}

/** Sends notes until the run that they began on has closed. */
async function raceRunEnd({ team, random, hit }: Scene, most: number, longestGap: number): Promise<void> {
  const { people } = team;
  const run = await people.run();
  for (let sent = 0; run && sent < most; sent++) {
    await people.decide('note', { case: caseOf(team), text: 'in a race' }, random.pick(['signal', 'signal', 'update']));
    await sleep(random.between(0, longestGap));
    if ((await people.run()) === run) continue;
    hit();
    return;
  }
}

async function raceCompletion(scene: Scene): Promise<void> {
  const { team } = scene;
  const isEnding = (): boolean => team.drifts.at(-1)?.cure !== undefined && !team.drifts.at(-1)?.isSettled;
  if (await comesTrue(isEnding, 45_000)) await raceRunEnd(scene, 40, 1200);
}

function editing(name: string, weight: number, change: (random: Random) => object | null): Fault {
  return {
    name,
    weight,
    on: 'team',
    async strike({ world, team, random, hit }) {
      if (!(await comesTrue(() => team.state?.reconcile, 30_000))) return;
      const edit = change(random);
      if (edit && 'directory' in edit) team.repointed.push(Date.now());
      world.edit(team.name, edit);
      hit();
      await Promise.all([team.people.update({ name: 'verify', payload: {} }), sleep(random.between(2000, 6000))]);
      world.edit(team.name, {});
    },
  };
}

export const FAULTS: Fault[] = [
  { name: 'kill -9 of a worker', weight: 5, on: 'workers', strike: killAtStep },
  { name: 'a machine lost with the lock', weight: 1, on: 'workers', strike: loseMachine },
  { name: 'kill -9 of Temporal', weight: 2, on: 'temporal', strike: restartTemporal },
  { name: 'a full store', weight: 3, on: 'store', strike: fillStore },
  { name: 'a missing store', weight: 3, on: 'store', strike: removeStore },
  ...SERVICES.flatMap((service) => [failing(service, 429), failing(service, 500)]),
  { name: 'duplicate signals', weight: 12, strike: duplicateSignals },
  { name: 'signals out of order', weight: 8, strike: reorderSignals },
  { name: 'a race with completion', weight: 6, strike: raceCompletion },
  { name: 'a race with continue-as-new', weight: 3, strike: (scene) => raceRunEnd(scene, EVENTS_IN_A_RUN / 5, 300) },
  editing('changed settings', 3, (random) => ({ owner: 'another-team', timeout: `${random.between(20, 50)}m` })),
  editing('a change to another state', 1, () => ({ directory: 'empty' })),
  editing('a dropped environment', 2, () => null),
];
