import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute, scratchFolder } from '../support/cli.js';

const scratch = scratchFolder();

/** What `npm start` runs after its build, in a process group of its own, as a terminal would start it. */
function startDemo(env = {}) {
  const TMPDIR = mkdtempSync(join(scratch.folder, 'tmp-'));
  const options = { cwd: packageFile('.'), env: { ...process.env, TMPDIR, ...env }, detached: true };
  const child = spawn(process.execPath, ['--import', 'tsx', 'sandbox/demo/main.ts'], options);
  const demo = {
    child,
    output: '',
    exited: once(child, 'close').then(([code]) => code),
    processes: async () =>
      (await execute('ps', ['-A', '-ww', '-o', 'args'])).stdout.split('\n').filter((line) => line.includes(TMPDIR)),
    folders: () => readdirSync(TMPDIR).filter((name) => name.startsWith('driftwarden')),
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (demo.output += chunk));
  return demo;
}

test('with no terminal, the demo plays the operator and exits 0 on verified', async () => {
  const demo = startDemo();
  expect({ code: await demo.exited, output: demo.output }).toEqual({
    code: 0,
    output: expect.stringMatching(
      /oncall@example\.com.*approval form: http:\/\/127\.0\.0\.1:\d+\/environments\/prod\/cases\/.*exit 0.*database \(ingress tcp 22 from 0\.0\.0\.0\/0\) +undeclared.*The reconcile is verified/s,
    ),
  });
  expect([await demo.processes(), demo.folders()]).toEqual([[], []]);
});

test('Ctrl-C during a plan leaves no process and no folder behind', async () => {
  const demo = startDemo();
  await until('a plan', () => demo.output.includes('prod: terraform plan'));
  expect((await demo.processes()).join()).toMatch(/temporal server start-dev/);
  process.kill(-demo.child.pid, 'SIGINT');
  expect(await demo.exited).toBe(130);
  expect([await demo.processes(), demo.folders()]).toEqual([[], []]);
});

test('with nothing installed and nothing to install it with, it says all that is missing, once', async () => {
  const demo = startDemo({ XDG_CACHE_HOME: scratch.folder, PATH: scratch.folder });
  expect(await demo.exited).toBe(1);
  expect(demo.output.trim().split('\n')).toEqual([
    'These programs are not on PATH: temporal, terraform, moto_server.',
    expect.stringMatching(/none of micromamba, mamba, conda and pixi is on PATH/),
  ]);
});
