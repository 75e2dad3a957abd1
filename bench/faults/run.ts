import { setTimeout as sleep } from 'node:timers/promises';
import type { Machine } from '../../sandbox/machine.js';
import { until } from '../../sandbox/processes.js';
import { claimsIn, type Evidence } from './evidence.js';
import type { Fault } from './faults.js';
import { Random } from './random.js';
import { Team, type Plot } from './team.js';
import { World } from './world.js';

export interface RunOptions {
  seed: string;
  environments: number;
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

async function deal(world: World, teams: Team[], options: RunOptions, hits: string[]): Promise<void> {
  const { seed, deck, faults, gap, progress } = options;
  const random = new Random(seed);
  const turns = new Map<string, Promise<unknown>>();
  const isOver = (): boolean => faults !== undefined && hits.length >= faults;
  const errors: unknown[] = [];
  for (let dealt = 0, hand: Fault[] = []; !isOver() && errors.length === 0;) {
    if (faults === undefined && dealt === deck.length) break;
    if (hand.length === 0) hand = faults === undefined ? [...deck] : random.shuffle(deck);
    const { name, on, strike } = hand.shift() as Fault;
    const scene = { world, team: random.pick(teams), random: random.branch(`fault ${++dealt}`) };
    const hit = (): void => {
      hits.push(name);
      progress?.(`${hits.length}: ${name}`);
    };
    const key = on === 'team' ? scene.team.name : (on ?? String(dealt));
    const inTurn = async (): Promise<void> => {
      if (!isOver()) await strike({ ...scene, hit });
    };
    const turn = (turns.get(key) ?? Promise.resolve()).then(inTurn).catch((error: unknown) => errors.push(error));
    turns.set(key, turn);
    await sleep(gap);
  }
  await Promise.all(turns.values());
  if (errors.length) throw errors[0];
}

function evidenceOf({ store, backend, github }: World, { name, people, drifts, repointed }: Team): Evidence {
  return {
    name,
    drifts,
    repointed,
    decisions: people.decisions,
    ...claimsIn(store, name),
    stateCalls: backend.calls.filter(({ state }) => [name, `${name}-probe`, `${name}-empty`].includes(state)),
    issues: github.issues.filter(({ labels }) => labels.includes(`drift:${name}`)).map(({ number }) => number),
    pulls: github.pulls.filter(({ head }) => head.startsWith(`driftwarden/${name}/`)),
  };
}

/** Takes several environments round from drift to the end of a reconcile, over two workers, while faults strike. */
export async function runFaults(machine: Machine, options: RunOptions): Promise<RunResult> {
  const { seed, environments, patience } = options;
  const world = new World(machine);
  const giveUp = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    await world.start();
    const names = Array.from({ length: environments }, (_, index) => `env-${index}`);
    const teams = names.map((name) => new Team(world, name, new Random(seed).branch(name)));
    await Promise.all(teams.map((team) => team.setUp()));
    await world.startWorkers(names);

    const faults: string[] = [];
    const dealing = deal(world, teams, options, faults).then(() => {
      timer = setTimeout(() => {
        giveUp.abort();
      }, patience);
    });
    const playing = teams.map(async (team, index) => {
      for (let round = 0; !round || (faults.length < (options.faults ?? 0) && team.hasFilesLeft); round++)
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
    return { faults, locksFreed, evidence: teams.map((team) => evidenceOf(world, team)) };
  } finally {
    clearTimeout(timer);
    giveUp.abort();
    await world.stop();
  }
}
