// Two extreme reconciles against Temporal's limits: npm run bench limits [CHECKS] [FINDINGS]
import { rmSync } from 'node:fs';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { installTools } from '../sandbox/tools.js';
import { connect } from '../src/infra/temporal/target.js';
import { longWait } from './limits/long-wait.js';
import { manyFindings } from './limits/many-findings.js';
import { LIMITS, type Usage } from './limits/usage.js';

const [checks = 2000, findings = 10_000] = process.argv.slice(2).map(Number);
const OWNERS = 60;

function report(title: string, usage: Usage): void {
  console.log(`${title}: ${usage.runs} runs. The most in one:`);
  for (const [name, limit] of Object.entries(LIMITS)) {
    const used = usage[name as keyof Usage];
    console.log(`  ${name}: ${used}, ${((100 * used) / limit).toFixed(1)}% of ${limit}`);
    if (!(used < limit)) process.exitCode = 1;
  }
}

await installTools(['temporal']);
const machine = createMachine();
try {
  const cluster = await Cluster.start(machine);
  const { address } = cluster;
  const client = await connect({ options: { address }, namespace: 'default', from: 'local' });
  if (findings)
    report(`${findings} findings`, await manyFindings(client, cluster, machine, { findings, owners: OWNERS }));
  if (checks) report(`${checks} checks`, await longWait(client, address, machine.folder, checks));
  await client.connection.close();
} finally {
  await stopEverything();
  rmSync(machine.folder, { recursive: true, force: true });
}
