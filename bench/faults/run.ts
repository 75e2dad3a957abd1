import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Machine } from '../../sandbox/machine.js';
import { until } from '../../sandbox/processes.js';
import { AwsEstate, FileEstate } from './estates.js';
import { claimsIn, type Evidence } from './evidence.js';
import { Random } from './random.js';
import { waiterUntil, type Fault } from './scene.js';
import { Team, type Plot } from './team.js';
import { World, type Layout } from './world.js';

export interface RunOptions extends Layout {
  seed: string;
  deck: Fault[];
  /** The deck is shuffled and dealt until so many have met something. Otherwise it is dealt once, over one round. */
  faults?: number;
  /** Between two faults, in milliseconds. */
  gap: number;
  /** How long the reconciles have to end once the faults stop. */
  patience: number;
  progress?: (line: string) => void;
}

export interface RunResult {
  /** The name of each fault that met something. */
  faults: string[];
  evidence: Evidence[];
  locksFreed: number;
}

const PLOTS: Plot[] = ['merge', 'reject', 'merge', 'overwrite'];

/** A fault that would be third in line for its turn is left out of this hand. */
const LONGEST_LINE = 2;

const isInCloud = ({ estate }: Team): boolean => estate instanceof AwsEstate;

async function deal(world: World, teams: Team[], options: RunOptions, hits: string[]): Promise<void> {
  const { seed, store, faults, gap, progress } = options;
  const random = new Random(seed);
  const inCloud = teams.filter(isInCloud);
  const deck = options.deck.filter(({ needs = store }) => (needs === 'cloud' ? inCloud.length : needs === store));
  const turns = new Map<string, { last: Promise<unknown>; length: number }>();
  const errors: unknown[] = [];
  const isOver = (): boolean => errors.length > 0 || (faults !== undefined && hits.length >= faults);
  const comesTrue = waiterUntil(isOver);
  for (let dealt = 0, hand: Fault[] = []; !isOver();) {
    if (faults === undefined && dealt === deck.length) break;
    if (hand.length === 0) hand = faults === undefined ? [...deck] : random.shuffle(deck);
    const { name, on, needs, strike } = hand.shift() as Fault;
    const team = random.pick(needs === 'cloud' ? inCloud : teams);
    const scene = { world, team, teams, comesTrue, random: random.branch(`fault ${++dealt}`) };
    const hit = (): void => {
      hits.push(name);
      progress?.(`${hits.length}: ${name}`);
    };
    const key = on === 'team' ? team.name : (on ?? String(dealt));
    const turn = turns.get(key) ?? { last: Promise.resolve(), length: 0 };
    const inTurn = async (): Promise<void> => {
      if (!isOver()) await strike({ ...scene, hit });
      turn.length -= 1;
    };
    if (turn.length < LONGEST_LINE) {
      turn.length += 1;
      turn.last = turn.last.then(inTurn).catch((error: unknown) => errors.push(error));
      turns.set(key, turn);
    }
    await sleep(gap);
  }
  await Promise.all([...turns.values()].map(({ last }) => last));
  if (errors.length) throw errors[0];
  if (faults !== undefined) for (const service of world.services.values()) service.recover();
}

async function evidenceOf({ files, backend, github, services }: World, team: Team): Promise<Evidence> {
  const { name, people, drifts, repointed, inquiries, verdictsSeen } = team;
  const listings = services.get("IAM's listings")?.answered.filter(({ call }) => call.includes(`UserName=${name}`));
  return {
    name,
    drifts,
    repointed,
    inquiries,
    verdictsSeen,
    decisions: people.decisions,
    ...(await claimsIn(files, name)),
    stateCalls: backend.calls.filter(({ state }) => [name, `${name}-probe`, `${name}-empty`].includes(state)),
    listings: (isInCloud(team) && listings) || null,
    priceAnswers: services.get('the Price List')?.answered ?? [],
    issues: github.issues.filter(({ labels }) => labels.includes(`drift:${name}`)).map(({ number }) => number),
    pulls: github.pulls.filter(({ head }) => head.startsWith(`driftwarden/${name}/`)),
  };
}

function teamsOf(world: World, { seed, environments: { files, aws }, faults = 0 }: RunOptions): Team[] {
  return Array.from({ length: files + aws }, (_, index) => {
    const name = `env-${index}`;
    const random = new Random(seed).branch(name);
    const estate =
      index >= files && world.cloud
        ? new AwsEstate(
            world,
            world.cloud,
            name,
            random.branch('estate'),
            (index - files) % 2 ? 'trail' : 'LookupEvents',
          )
        : // A round lasts longer than eight faults take.
          new FileEstate(join(world.machine.folder, 'live', name), 10 + Math.ceil(faults / 8));
    return new Team(world, name, estate, random);
  });
}

/** Takes several environments round from drift to the end of a reconcile, over two workers, while faults strike. */
export async function runFaults(machine: Machine, options: RunOptions): Promise<RunResult> {
  const { patience } = options;
  const world = new World(machine, options);
  const giveUp = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  // A process that is stopped cannot notice that the run has gone.
  const wakeAll = (): void => {
    for (const own of [...world.workers, world.cluster]) own.signal('SIGCONT');
  };
  try {
    await world.start();
    process.on('exit', wakeAll);
    const teams = teamsOf(world, options);
    await Promise.all(teams.map((team) => team.setUp()));
    await world.startWorkers(teams.map(({ name }) => name));
    await Promise.all(teams.filter(isInCloud).map((team) => team.checkFirst()));

    const faults: string[] = [];
    const dealing = deal(world, teams, options, faults).then(() => {
      timer = setTimeout(() => {
        giveUp.abort();
      }, patience);
    });
    const playing = teams.map(async (team, index) => {
      for (let round = 0; !round || (faults.length < (options.faults ?? 0) && team.hasRoundsLeft); round++)
        await team.round(PLOTS[(index + round) % PLOTS.length] ?? 'merge', giveUp.signal);
    });
    await Promise.all([dealing, ...playing]);
    // A run ends when the store has all of it, and no pull request is left to close.
    for (const { name } of teams) {
      const hasEnded = async (): Promise<boolean> =>
        (await world.client.workflow.getHandle(`drift/${name}`).describe()).status.name !== 'RUNNING';
      await until(
        `drift/${name} to end`,
        async () => giveUp.signal.aborted || (await hasEnded().catch(() => false)),
        patience + 1000,
      );
    }
    const locksFreed = teams.reduce((sum, team) => sum + team.locksFreed, 0);
    return { faults, locksFreed, evidence: await Promise.all(teams.map((team) => evidenceOf(world, team))) };
  } finally {
    clearTimeout(timer);
    giveUp.abort();
    await world.stop();
    process.off('exit', wakeAll);
  }
}
