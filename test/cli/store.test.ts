import { existsSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { driftwarden, scratchFolder } from '../support/cli.js';
import { CANARY } from '../support/roots.js';

const { folder, write } = scratchFolder();
const location = join(folder, 'store');
const PATH = 'checks/20200101T000000Z-1/plan.json';
const stored = join(location, 'environments/prod', PATH);
const KEYS = { DRIFTWARDEN_PLAN_KEYS: 'a1'.repeat(32) };
const run = (args, keys: object = KEYS) => driftwarden(args, { cwd: folder, env: { ...process.env, ...keys } });

beforeAll(async () => {
  write('driftwarden.yaml', 'environments:\nstore: ./store\nencryptPlans: true\n');
  const store = openStore({ store: location });
  await store.checkpoints.save(initialState('prod'));
  await store.saveCheckFile({ environment: 'prod', checkId: '20200101T000000Z-1' }, 'plan.json', CANARY);
});

test('rekey encrypts an older plan, and evidence gives it back to whoever has the key', async () => {
  expect((await run(['rekey'])).stdout).toContain('Re-encrypted 1 raw file');
  expect(readFileSync(stored, 'latin1')).not.toContain(CANARY);
  const [saved, listed, keyless, outside] = await Promise.all([
    run(['evidence', 'PROD', PATH, '--out', 'plan.json']),
    run(['evidence', 'prod', join(stored, '..'), '--json']),
    run(['evidence', 'prod', PATH], {}),
    run(['evidence', 'prod', '../../digest.key']),
  ]);
  expect(saved.stdout).toContain('may hold secrets');
  const file = join(folder, 'plan.json');
  expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual([CANARY, 0o600]);
  expect(listed.json()).toEqual({ names: ['plan.json'] });
  expect(keyless).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('not in DRIFTWARDEN_PLAN_KEYS'),
  });
  expect(outside).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('Give a path in the store') });
});

test('prune removes what its dry run names', async () => {
  utimesSync(stored, new Date('2020-01-01'), new Date('2020-01-01'));
  expect((await run(['prune', '--dry-run'])).stdout).toMatch(/^Would remove.*\n +environments\/prod\/checks: 1 file/);
  expect((await run(['prune', '--json'])).json().files).toMatchObject([{ key: `environments/prod/${PATH}` }]);
  expect(existsSync(stored)).toBe(false);
});
