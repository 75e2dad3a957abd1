// Random sequences against an oracle:
//   npm run bench verified [modelled|real] [COUNT] -- [--from SEED] [--fault NAME]
//   npm run bench verified [modelled|real] -- --replay SEED
import { parseArgs } from 'node:util';
import { installTools } from '../sandbox/tools.js';
import type { Engine, Table } from './verified/deck.js';
import { FAULTS, type FaultName } from './verified/faults.js';
import { loadDeck } from './verified/load-deck.js';
import { describeResult, describeTally } from './verified/tally.js';

const COUNTS: Record<Engine, number> = { modelled: 10_000, real: 200 };
/** Of each kind of false result. */
const MOST_SHRUNK = 6;

function refuse(problem: string): never {
  console.error(problem);
  process.exit(1);
}

function wholeNumber(text: string): number {
  return /^[1-9]\d*$/.test(text) ? Number(text) : refuse(`"${text}" is not a whole number above 0.`);
}

function oneOf<Name extends string>(text: string, known: Record<Name, unknown>): Name {
  return Object.hasOwn(known, text)
    ? (text as Name)
    : refuse(`"${text}" is none of: ${Object.keys(known).join('; ')}.`);
}

const TEXT = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { from: TEXT, fault: TEXT, replay: TEXT },
});
const [part, count] = positionals;
const engines: Engine[] = part ? [oneOf(part, COUNTS)] : values.replay ? ['modelled'] : ['modelled', 'real'];
const fault = values.fault === undefined ? undefined : oneOf<FaultName>(values.fault, FAULTS);

if (engines.includes('real')) await installTools(['terraform', 'localProvider']);
const deck = await loadDeck();
process.once('exit', deck.close);

async function replay(table: Table, seed: number): Promise<boolean> {
  const result = await deck.playSequence(table, seed);
  console.log(`Seed ${seed}\n${describeResult(result, 'said')}`);
  for (const kind of new Set(result.falsehoods.map((falsehood) => falsehood.kind))) {
    const shortest = await deck.shortestOf(table, kind, [seed]);
    console.log(
      `\nShrunk${shortest.sequence.hasGrace ? ', with applyGrace' : ''}\n${describeResult(shortest.result, 'said')}`,
    );
  }
  return result.falsehoods.length + result.problems.length === 0;
}

async function measure(table: Table, sequences: number): Promise<boolean> {
  const start = performance.now();
  const tally = await deck.playDeck(table, sequences, wholeNumber(values.from ?? '1'));
  const seconds = ((performance.now() - start) / 1000).toFixed(0);
  console.log(`\n${sequences} sequences with ${table.engine} plans: ${tally.checks} checks in ${seconds} s`);
  console.log(describeTally(tally));
  for (const [kind, seeds] of Object.entries(tally.falsehoods).sort()) {
    // The real engine is too slow to shrink with. A sequence that goes wrong only there stays whole.
    const { sequence, result } = await deck.shortestOf(
      { ...table, engine: 'modelled' },
      kind,
      seeds.slice(0, MOST_SHRUNK),
    );
    const grace = sequence.hasGrace ? ', with applyGrace' : '';
    console.log(`\n${seeds.length} × ${kind}. Shrunk from seed ${sequence.seed}${grace}:`);
    console.log(describeResult({ ...result, falsehoods: [] }, 'steps'));
  }
  return tally.misses.length === 0;
}

for (const engine of engines) {
  const table = { engine, fault };
  const holds = values.replay
    ? await replay(table, wholeNumber(values.replay))
    : await measure(table, count ? wholeNumber(count) : COUNTS[engine]);
  if (!holds) process.exitCode = 1;
}
