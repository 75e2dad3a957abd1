// Runs one benchmark, or all. Each exits 1 if it misses a target.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../src/infra/files/paths.js';

const folder = packageFile('bench');
const known = readdirSync(folder).flatMap((file) => /^(?!index\.)(.+)\.ts$/.exec(file)?.[1] ?? []);
const [name, ...args] = process.argv.slice(2);
if (name !== undefined && !known.includes(name)) {
  console.error(`There is no benchmark "${name}". There are ${known.join(', ')}.`);
  process.exit(1);
}

const missed = (name === undefined ? known : [name]).filter((benchmark) => {
  console.log(`\n${benchmark}`);
  const command = ['--import', 'tsx', join(folder, `${benchmark}.ts`), ...args];
  return spawnSync(process.execPath, command, { stdio: 'inherit' }).status !== 0;
});
console.log(missed.length ? `\nMissed a target, or failed: ${missed.join(', ')}` : '\nEvery target holds.');
process.exitCode = missed.length ? 1 : 0;
