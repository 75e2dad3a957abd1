import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { until } from '../../sandbox/processes.js';
import { driftwarden } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  stack.repository('prod', { 'main.tf': localBackend(stack, 'prod') + data('a', 1) });
  stack.environment('prod');
});

test('before up, commands say what to start', async () => {
  const env = { ...stack.machine.env, TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` };
  expect(await driftwarden(['status'], { cwd: stack.folder, env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Temporal does not answer'),
  });
});

const step = journey();

step('with no temporal and nothing to install it with, up says how to get one', async () => {
  const result = await driftwarden(['up'], { cwd: stack.folder, env: { HOME: stack.folder, PATH: stack.folder } });
  expect(result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/none of micromamba, mamba, conda and pixi is on PATH.*TEMPORAL_ADDRESS/s),
  });
});

step('up keeps its reconciles across kill -9, and its server does not outlive it', async () => {
  const port = await getPort();
  await stack.start('up', '--port', String(port));
  expect((await fetch(`http://127.0.0.1:${port}/healthz`)).status).toBe(200);
  expect(readFileSync(join(stack.folder, '.driftwarden/.gitignore'), 'utf8')).toBe('*\n');
  const [{ id }] = (await stack.check('PROD')).status.cases;

  await stack.stopWorker('SIGKILL');
  await until('the server to stop', async () => /Start "driftwarden up"/.test((await stack.run('status')).stderr));
  await stack.start();
  expect(await stack.approve('prod', id.toUpperCase(), 'apply-code')).toMatchObject({
    exit: 0,
    phase: 'awaiting-apply',
  });
});

step('an unknown environment or case is named, with what there is', async () => {
  expect(await stack.run('status', 'prdo')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no environment "prdo". The configuration has prod'),
  });
  expect(await stack.run('show', 'prod', '../x')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no case "../x"'),
  });
});
