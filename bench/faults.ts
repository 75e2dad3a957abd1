// The fault run: npm run bench faults [SEEDS] [FAULTS] [KINDS]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { installTools } from '../sandbox/tools.js';
import { groupBy } from '../src/domain/lists.js';
import { SECOND } from '../src/domain/time.js';
import { packageFile } from '../src/infra/files/paths.js';
import { FAULTS, GROUPS } from './faults/faults.js';
import type { SeedResult } from './faults/seed.js';

const FULL_SIZE = 1000;

const [given = '1,2,3', count = String(FULL_SIZE), kinds = ''] = process.argv.slice(2);
const seeds = given.split(',');

async function runSeed(seed: string): Promise<SeedResult> {
  const share = Math.ceil(Number(count) / seeds.length);
  const child = fork(packageFile('bench/faults/seed.ts'), [seed, String(share), kinds]);
  const results: unknown[] = [];
  child.on('message', (result) => results.push(result));
  await once(child, 'close');
  if (results.length === 0) throw new Error(`Seed ${seed} broke.`);
  return results[0] as SeedResult;
}

await installTools(['temporal', 'terraform', 'localProvider', 'awsProvider', 'moto_server']);
// The seeds run side by side, so that one works while another waits.
const results = await Promise.all(seeds.map(runSeed));

function printRow(title: string, isCounted: (name: string) => boolean): void {
  const counts = results.map(({ tallies }) => tallies.Faults.filter(isCounted).length);
  console.log(`| ${[title, ...counts, counts.reduce((sum, each) => sum + each)].join(' | ')} |`);
}

for (const heading of ['Faults', 'Checks', 'Reconciles', 'Also'] as const) {
  console.log(`${heading}:`);
  for (const [name, same] of groupBy(results.flatMap(({ tallies }) => tallies[heading]).sort(), String))
    console.log(`  ${same.length} ${name}`);
}
console.log(`\n| Faults | ${seeds.map((seed) => `Seed ${seed}`).join(' | ')} | All |`);
console.log(`|${' --- |'.repeat(seeds.length + 2)}`);
for (const [title, faults] of Object.entries(GROUPS))
  printRow(title, (name) => faults.some((fault) => fault.name === name));
printRow('All', () => true);
console.log(`\nIt took ${(performance.now() / SECOND).toFixed(0)} s.`);

const counted = Object.keys(results[0]?.violations ?? {}).map((counter): [string, string[]] => [
  counter,
  results.flatMap(
    ({ violations }, index) => violations[counter]?.map((text) => `seed ${seeds[index] ?? ''}, ${text}`) ?? [],
  ),
]);
if (Number(count) >= FULL_SIZE && !kinds) {
  const unmet = FAULTS.filter(({ name }) => !results.some(({ tallies }) => tallies.Faults.includes(name)));
  counted.push(['kinds of fault that never hit', unmet.map(({ name }) => name)]);
}
for (const [counter, found] of counted) console.log([`${counter}: ${found.length}`, ...found].join('\n  '));
process.exitCode = counted.some(([, found]) => found.length) ? 1 : 0;
