// The entry of the bundle that `loadDeck` makes. The product's code works only there, with its stand-ins.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Driver } from './driver.js';
import { FAULTS, type FaultName } from './faults.js';
import { sequenceOf } from './generate.js';
import { modelledDriver } from './modelled/driver.js';
import { play, type Result } from './play.js';
import type { Sequence } from './steps.js';
import { Tally } from './tally.js';

export type Engine = 'modelled' | 'real';

export interface Table {
  engine: Engine;
  fault?: FaultName;
}

async function withPlayer<T>(
  { engine, fault }: Table,
  work: (playSteps: (sequence: Sequence) => Promise<Result>) => Promise<T>,
): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
  let driver: Driver | undefined;
  try {
    const started = (driver =
      engine === 'real' ? await (await import('./real/driver.js')).realDriver(folder) : modelledDriver(folder));
    return await work((sequence) => play(sequence, started, fault && FAULTS[fault]));
  } finally {
    await driver?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Plays the seeds from `first` on. */
export function playDeck(table: Table, count: number, first = 1): Promise<Tally> {
  return withPlayer(table, async (playSteps) => {
    const tally = new Tally();
    for (let seed = first; seed < first + count; seed++) {
      const sequence = sequenceOf(seed);
      tally.add(sequence, await playSteps(sequence));
    }
    return tally;
  });
}

export function playSequence(table: Table, sequence: Sequence | number): Promise<Result> {
  return withPlayer(table, (playSteps) => playSteps(typeof sequence === 'number' ? sequenceOf(sequence) : sequence));
}

/** The shortest part of any of these seeds' sequences that still gives a false result of this kind. */
export function shortestOf(
  table: Table,
  kind: string,
  seeds: number[],
): Promise<{ sequence: Sequence; result: Result }> {
  return withPlayer(table, async (playSteps) => {
    const goesWrong = async (sequence: Sequence): Promise<boolean> =>
      (await playSteps(sequence)).falsehoods.some((falsehood) => falsehood.kind === kind);
    const shrunk: Sequence[] = [];
    for (const seed of seeds) shrunk.push(await shrink(sequenceOf(seed), goesWrong));
    const sequence = shrunk.reduce((shortest, other) =>
      other.steps.length < shortest.steps.length ? other : shortest,
    );
    return { sequence, result: await playSteps(sequence) };
  });
}

/** Leaves out one step or two at a time, for as long as the sequence still goes wrong. */
async function shrink(sequence: Sequence, goesWrong: (shorter: Sequence) => Promise<boolean>): Promise<Sequence> {
  let shortest = sequence;
  const tryInstead = async (other: Sequence): Promise<boolean> => {
    const isWrong = await goesWrong(other);
    if (isWrong) shortest = other;
    return isWrong;
  };
  if (shortest.hasGrace) await tryInstead({ ...shortest, hasGrace: false });
  for (let length = Infinity; shortest.steps.length < length;) {
    length = shortest.steps.length;
    for (const count of [1, 2])
      for (let at = shortest.steps.length - count; at >= 0; at--)
        if (at + count <= shortest.steps.length)
          await tryInstead({ ...shortest, steps: shortest.steps.toSpliced(at, count) });
  }
  return shortest;
}
