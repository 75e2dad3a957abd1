// One seed of the fault run, in a process of its own. It sends its tallies to the process that started it.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { MINUTE, SECOND } from '../../src/domain/time.js';
import { FAULTS } from './faults.js';
import { judge } from './oracle.js';
import { runFaults } from './run.js';

export interface SeedResult {
  /** By heading, each thing that happened. */
  tallies: Record<'Faults' | 'Checks' | 'Reconciles' | 'Also', string[]>;
  /** By counter, each thing that the oracle counted. */
  violations: Record<string, string[]>;
}

const [seed = '', count, kinds = ''] = process.argv.slice(2);
for (const signal of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(signal, () => process.exit(1));

const machine = createMachine();
console.error(`Seed ${seed} works in ${machine.folder}, which is kept if it fails.`);
const { faults, evidence, locksFreed } = await runFaults(machine, {
  seed,
  store: Number(seed) % 2 ? 's3' : 'folder',
  environments: { files: 2, aws: 2 },
  faults: Number(count),
  gap: 2.4 * SECOND,
  patience: 8 * MINUTE,
  deck: FAULTS.filter(({ name }) => new RegExp(kinds).test(name)).flatMap((fault) =>
    Array.from({ length: fault.weight }, () => fault),
  ),
  progress: (line) => {
    console.error(`${(performance.now() / SECOND).toFixed(0)} s, seed ${seed}, fault ${line}`);
  },
});

const violations = judge(evidence);
if (Object.values(violations).flat().length)
  writeFileSync(join(machine.folder, 'evidence.json'), JSON.stringify(evidence));
else rmSync(machine.folder, { recursive: true, force: true });

const findings = evidence.flatMap(({ checks }) => checks.flatMap((check) => check.findings));
const tallies = {
  Faults: faults,
  Checks: evidence.flatMap(({ checks }) => checks.map(({ verdict }) => verdict)),
  Reconciles: evidence.flatMap(({ reconciles }) => reconciles.map(({ outcome }) => outcome)),
  Also: [
    ...evidence.flatMap(({ decisions, pulls, inquiries }) => [
      ...decisions.map(() => 'decisions'),
      ...pulls.map(() => 'pull requests'),
      ...inquiries.map(() => 'damaged files that status was asked about'),
    ]),
    ...findings.flatMap(({ address, caller }) =>
      address.startsWith('aws_') ? `findings in AWS with ${caller ? 'a' : 'no'} caller` : [],
    ),
    ...findings.flatMap(({ cost }) =>
      cost ? `findings with ${cost.stale ? 'an old' : cost.keepLive === null ? 'no' : 'a'} price` : [],
    ),
    ...Array<string>(locksFreed).fill("locks reported as driftwarden's own, and freed by a person"),
  ],
};
process.send?.({ tallies, violations } satisfies SeedResult, () => process.exit(0));
