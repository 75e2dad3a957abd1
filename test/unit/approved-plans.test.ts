import { Hono } from 'hono';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { openStore } from '../../src/config/store.js';
import { cliRoutes } from '../../src/console/routes/cli.js';
import { changeRefusal, readyToApply } from '../../src/domain/cases/coverage.js';
import { Muter } from '../../src/domain/noise/rules.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { fingerprintsOf, wholeFindings } from '../../src/domain/plan/fingerprints.js';
import { readNoiseRules } from '../../src/infra/settings/noise-file.js';
import { sha256 } from '../../src/infra/store/digest-key.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { DirectOperations } from '../../src/operator/direct-operations.js';
import { guard } from '../../src/operator/guard.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith } from '../support/notifying.js';
import { edited, entry, planJson, planOf } from '../support/plans.js';
import { reconcile, seen } from '../support/reconcile.js';
import { CANARY } from '../support/roots.js';

const { folder, write } = scratchFolder();
let stores = 0;

const values = (size, rest = {}) => ({ id: 'i-1', size, ...rest });
const resized = (address = 'x.a', code = 'small') =>
  edited(address, { state: values('small'), live: values('large'), code: values(code) });
const planned = (...resource_changes) => ({ resource_changes });

/** An environment whose last check made this plan, with its case approved for `path`. */
async function checked(parts, path, muter = undefined) {
  const config = configWith({ production: false, applyGrace: '0s' });
  const store = openStore({ store: `${folder}/${++stores}` });
  const keyedHash = await store.keyedHash();
  const plan = planOf(parts);
  const analysis = analyse(plan, { keyedHash, muter }, CLOUD_RULES);
  const checks = new RecordedChecks(store, config.environments.get('prod'));
  await checks.check(at(0), analysis.report.findings);
  const { state } = checks;
  const fingerprints = fingerprintsOf(plan, analysis, wholeFindings(analysis, keyedHash), (text) =>
    keyedHash(sha256(text)),
  );
  const facts = { marks: analysis.marks, forgotten: [], root: {}, fingerprints };
  await store.savePlanFacts({ environment: 'prod', checkId: state.lastCheck.id }, facts as never);
  const [{ id, digest }] = state.cases;
  const send = (name, fields) => checks.send(name, { case: id, digest, actor: 'lee', reason: 'r', ...fields }, at(5));
  if (path) expect(send('approve', { path, caller: 'pat' })).toMatchObject({ accepted: true });
  const worker = { answered: true };
  const operator = { config, store, environmentName: async (name) => name, state: async () => ({ state, ...worker }) };
  const operations = new DirectOperations(operator as never);
  /** Why the guard refuses a pipeline's plan. Empty if it passes. */
  const refusals = async (own, mergedCode = false) => {
    const file = write('plan.json', planJson(own));
    const result = await guard({ file, allow: [], approvals: { operations, environment: 'prod', mergedCode } });
    return result.checks.flatMap(({ reason }) => reason ?? []).join('\n');
  };
  return { checks, operator, worker, send, refusals };
}

test('an approval covers its own values on its own object, until a check shows others', async () => {
  const prod = await checked(resized(), 'revert-live');
  expect(await prod.refusals(resized())).toBe('');
  for (const other of [
    resized('x.a', 'tiny'),
    edited('x.a', { state: values('small'), live: values('huge') }),
    edited('x.a', { state: values('small', { zone: 'a' }), live: values('large', { zone: 'b' }) }),
    edited('x.a', { state: values('small', { id: 'i-2' }), live: values('large', { id: 'i-2' }) }),
    planned(entry('x.a', ['delete', 'create'], values('large'), values('small'))),
    planned(entry('x.a', ['delete'], values('large'), null)),
  ])
    expect(await prod.refusals(other, true)).toContain('not those that were approved');

  const later = analyse(planOf(resized('x.a', 'tiny')), { keyedHash: sha256 }, CLOUD_RULES);
  await prod.checks.check(at(10), later.report.findings);
  expect(await prod.refusals(resized())).toContain('is not approved');
});

test('another path does not cover an apply, even once the state has taken the live change in', async () => {
  const prod = await checked(resized(), 'update-code');
  const takenIn = planned(entry('x.a', ['update'], values('large'), values('small')));
  for (const plan of [resized(), takenIn])
    expect(await prod.refusals(plan, true)).toContain('approved for update-code');
});

test('merged code passes only when that is asked for, and not once it has been rejected', async () => {
  const plan = planned(entry('x.new', ['create'], null, { size: 'small' }));
  const prod = await checked(plan, undefined);
  expect([await prod.refusals(plan), await prod.refusals(plan, true)]).toEqual([
    expect.stringContaining('not approved'),
    '',
  ]);
  expect(await prod.refusals(resized('x.unseen'), true)).toContain('no open case has this change');
  expect(await prod.refusals({ ...plan, action_invocations: [{ address: 'action.a.b' }] })).toContain('an action');
  prod.send('reject', {});
  expect(await prod.refusals(plan, true)).toContain('lee (stated) rejected');
});

test('an import is approved for one id', async () => {
  const importOf = (id) => planned(entry('x.a', ['no-op'], { id }, { id }, { change: { importing: { id } } }));
  const prod = await checked(importOf('i-1'), 'apply-code');
  expect(await prod.refusals(importOf('i-1'))).toBe('');
  expect(await prod.refusals(importOf('i-2'))).toContain('not those that were approved');
});

test('a secret key is matched without being named', async () => {
  const withKey = (key) => ({
    ...resized(`x.a["${key}"]`),
    output_changes: {
      key: { actions: ['no-op'], before: key, after: key, before_sensitive: true, after_sensitive: true },
    },
  });
  const prod = await checked(withKey(CANARY), 'revert-live');
  expect(prod.checks.state.cases[0].addresses[0]).not.toContain(CANARY);
  expect(await prod.refusals(withKey(CANARY))).toBe('');
  expect(await prod.refusals(withKey('another-s3cret-key'))).toContain('not those that were approved');
});

test('a muted value that the apply would overwrite too is not covered', async () => {
  const rules = write(
    'noise.yaml',
    'rules:\n  - { address: x.a, attribute: count, reason: it scales, expires: 2999-01-01 }\n',
  );
  const plan = edited('x.a', { state: values('small', { count: 1 }), live: values('large', { count: 9 }) });
  const prod = await checked(plan, 'revert-live', new Muter(await readNoiseRules(rules, CLOUD_RULES), at(0)));
  expect(await prod.refusals(plan)).toContain('a noise rule mutes');
});

test('with no worker to say what is approved now, the guard fails', async () => {
  const prod = await checked(resized(), 'revert-live');
  prod.worker.answered = false;
  await expect(prod.refusals(resized())).rejects.toThrow('No worker answers for prod');
});

test('the console answers one guess for each change, and stops after twenty wrong ones', async () => {
  const { operator } = await checked(resized(), 'revert-live');
  const plan = planOf(resized());
  const analysis = analyse(plan, { keyedHash: sha256 }, CLOUD_RULES);
  const right = fingerprintsOf(plan, analysis, analysis.report.findings, sha256);
  const visit = {
    user: { name: 'vera' },
    resolve: String,
    conceal: (answer) => answer,
    snapshot: { operator },
    services: { settings: {} },
  };
  const app = new Hono()
    .use((c, next) => (c.set('visit' as never, visit), next()))
    .route('/', cliRoutes())
    .onError((error, c) => c.json({}, error['status']));
  const ask = (...guesses) => {
    const changes = guesses.map((fingerprint) => ({ address: 'x.a', fingerprint }));
    return app.request('/approved?environment=prod', {
      method: 'POST',
      body: JSON.stringify({ state: right.state, changes }),
    });
  };
  for (let count = 0; count < 25; count++)
    expect((await (await ask(right.changes['x.a'])).json()).approved).toHaveLength(1);
  expect((await ask('not a hash')).status).toBe(400);
  for (let count = 0; count < 20; count++)
    expect((await (await ask(sha256('wrong'), right.changes['x.a'])).json()).approved).toEqual([]);
  expect((await ask(right.changes['x.a'])).status).toBe(429);
});

test('a disown covers nothing until it is merged, and then its forget, unless the checks keep failing', () => {
  const orphan = { kind: 'orphan', cause: 'orphaned' };
  const run = reconcile([seen({ ...orphan, destroys: ['x.a'], destroyCount: 1 })]);
  const standing = (finding) => [changeRefusal(run.state.cases[0], finding), readyToApply(run.state, true).length];
  expect(run.approve({ path: 'disown' })).toMatchObject({ accepted: true });
  expect(standing({ address: 'x.a', destructive: true })).toEqual([expect.stringContaining('approved for disown'), 0]);
  run.plan(seen({ ...orphan, pendingCount: 1 }));
  const forget = { address: 'x.a', action: 'forget', cause: 'state-only', destructive: false };
  expect(standing(forget)).toEqual([undefined, 1]);
  run.fail();
  run.fail();
  expect(standing(forget)).toEqual([undefined, 0]);
});
