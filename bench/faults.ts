// The fault run: npm run bench faults [SEED] [FAULTS]
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../sandbox/machine.js';
import { installTools } from '../sandbox/tools.js';
import { groupBy } from '../src/domain/lists.js';
import { MINUTE, SECOND } from '../src/domain/time.js';
import { FAULTS } from './faults/faults.js';
import { judge } from './faults/oracle.js';
import { runFaults } from './faults/run.js';

const [seed = '1', count = '200'] = process.argv.slice(2);

const tally = (names: string[]): string =>
  [...groupBy(names.toSorted(), String)].map(([name, same]) => `\n  ${same.length} ${name}`).join('');

await installTools(['temporal', 'terraform', 'localProvider']);
const machine = createMachine();
const seconds = (): string => `${(performance.now() / SECOND).toFixed(0)} s`;
const { faults, evidence, locksFreed } = await runFaults(machine, {
  seed,
  environments: 4,
  faults: Number(count),
  gap: 2.2 * SECOND,
  patience: 4 * MINUTE,
  deck: FAULTS.flatMap((fault) => Array.from({ length: fault.weight }, () => fault)),
  progress: (line) => {
    console.error(`${seconds()}, fault ${line}`);
  },
});

console.log(`Seed ${seed}, ${seconds()}, ${faults.length} faults:${tally(faults)}`);
console.log(`Checks:${tally(evidence.flatMap(({ checks }) => checks.map(({ verdict }) => verdict)))}`);
console.log(`Reconciles:${tally(evidence.flatMap(({ reconciles }) => reconciles.map(({ outcome }) => outcome)))}`);
for (const what of ['decisions', 'issues', 'pulls'] as const)
  console.log(`${what}: ${evidence.reduce((sum, evidence) => sum + evidence[what].length, 0)}`);
console.log(`locks reported as driftwarden's own, and freed by a person: ${locksFreed}`);
const counters = Object.entries(judge(evidence));
for (const [counter, found] of counters) console.log([`${counter}: ${found.length}`, ...found].join('\n  '));

if (counters.some(([, found]) => found.length)) {
  writeFileSync(join(machine.folder, 'evidence.json'), JSON.stringify(evidence));
  console.log(`The store, the workers' logs and the evidence are in ${machine.folder}`);
  process.exitCode = 1;
} else rmSync(machine.folder, { recursive: true, force: true });
