import { until } from '../../sandbox/processes.js';
import type { Random } from './random.js';
import type { Team } from './team.js';
import type { World } from './world.js';

export interface Scene {
  world: World;
  /** The one that the fault is aimed at, if it needs one. */
  team: Team;
  teams: Team[];
  random: Random;
  /** Counts the fault. One that met nothing is not counted. */
  hit: () => void;
  /** Waits until something holds, and says whether it did. It gives up at once when the run has had enough faults. */
  comesTrue: (holds: () => unknown, patience: number, interval?: number) => Promise<boolean>;
}

export interface Fault {
  name: string;
  /** How many of it a deck holds. */
  weight: number;
  /** Faults on one thing take turns; all others overlap. `team` is the environment. */
  on?: string;
  /** It is dealt only to a world that has this. `cloud` also aims it at an environment in the cloud. */
  needs?: 'folder' | 's3' | 'cloud';
  strike: (scene: Scene) => Promise<void> | void;
}

export function waiterUntil(isOver: () => boolean): Scene['comesTrue'] {
  return async (holds, patience, interval = 50) => {
    const giveUpAt = Date.now() + patience;
    const probe = async (): Promise<string | false> =>
      (await holds()) ? 'held' : (isOver() || Date.now() > giveUpAt) && 'given up';
    return (await until('it', probe, Infinity, interval)) === 'held';
  };
}
