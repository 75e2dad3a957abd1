// Two people keep a case's page open, and never reload it, from the drift's detection to the case's end.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { useExample } from '../support/bicep.js';
import { launchBrowser } from '../support/browser.js';
import {
  clickThrough,
  expireSession,
  fieldOf,
  fillIn,
  formFor,
  send,
  signedIn,
  typedCard,
  untilPhase,
} from '../support/case-page.js';
import { awsProvider, data, file, localBackend, localProvider, s3Backend, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const GROUP = `resource "aws_security_group" "db" {\n  name = "db"\n}\n`;

let browser, oidc, url, ada, bob, bicep;
const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  oidc = await OidcServer.start({ ada: { groups: ['sre'] }, bob: { groups: ['sre'] } }, url);
  stack.config.console = { url, oidc: oidc.settings, access: { approvers: 'sre' } };
  [browser, bicep] = await Promise.all([launchBrowser(), useExample(stack), stack.withAws(), stack.startTemporal()]);
  stack.cloud.trail.delay = 0;
  stack.config.prices = { enabled: false };
  stack.saveConfig();
  await stack.start();
  await stack.startConsole(oidc.env, '--port', new URL(url).port);
  [ada, bob] = await Promise.all(['ada', 'bob'].map((user) => signedIn(browser, url, user)));
});
afterEach(() => expect([ada.faults, bob.faults]).toEqual([[], []]));
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());
afterAll(() => bicep?.stop());

const onBoth = (act) => Promise.all([ada, bob].map(act));
const bothSee = (phase) => onBoth((page) => untilPhase(page, phase));

async function applied(name, files, settings = {}, pipeline = {}) {
  const repository = stack.repository(name, files);
  await repository.apply(pipeline);
  stack.environment(name, { pushFixes: true, branchPoll: '1s', logDelay: '0s', ...settings });
  return repository;
}

const local = (name, files) => applied(name, { 'backend.tf': localBackend(stack, name), ...files }, { identity: {} });

/** Both watch the environment's page while a check opens a case, and follow its link. */
async function detect(name) {
  const isShown = async (page) => (await page.goto(`${url}/environments/${name}`)).ok();
  await onBoth((page) => until(`the console to know of ${name}`, () => isShown(page)));
  await send(ada, 'check');
  const { cases } = await stack.untilStatus(name, ({ phase, checking }) => phase === 'awaiting-approval' && !checking);
  const { id } = cases.find(({ open }) => open);
  await onBoth((page) => clickThrough(page, page.locator(`a.main-link[href$="/cases/${id}"]`)));
  await bothSee('awaiting-approval');
  return id;
}

async function approve(page, fields) {
  await fillIn(page, 'approve', { reason: 'agreed', ...fields });
  await send(page, 'approve');
}

async function merge(name, id, repository) {
  await bothSee('awaiting-merge');
  repository.merge((await stack.json('show', name, id, '--wait')).fix.branch);
}

/** The pages end with no banner and no running plan, and the CLI agrees with them. */
async function bothEndAs(phase, name, id) {
  await bothSee(phase);
  await onBoth((page) => page.locator('#live[data-follow=calmly]').waitFor());
  expect(await onBoth((page) => page.locator('body.behind, form.decision').count())).toEqual([0, 0]);
  expect((await stack.json('show', name, id)).phase).toBe(phase);
}

async function applyAndVerify(name, id, repository, pipeline = {}) {
  await bothSee('awaiting-apply');
  await repository.apply(pipeline);
  await send(bob, 'verify');
  await bothEndAs('verified', name, id);
}

test('disown moves on from its merge to its apply, while the worker restarts', async () => {
  const repository = await local('disowned', { 'lab.tf': data('lab', 1) });
  repository.commit({ 'lab.tf': null });
  const id = await detect('disowned');
  await approve(ada, { path: 'disown' });
  await bothSee('awaiting-merge');
  const { fix } = await stack.json('show', 'disowned', id, '--wait');
  await stack.stopWorker();
  repository.merge(fix.branch);
  await stack.start();

  await bothSee('awaiting-apply');
  for (const page of [ada, bob]) {
    await page.locator('#live[data-follow=calmly]').waitFor();
    expect(await page.locator('#alarm').innerText()).toBe('');
    expect(await page.locator('main').innerText()).toMatch(/Merged patch/);
    expect(await page.locator('main').innerText()).not.toMatch(/Do not merge|plan is running/i);
  }
  expect(await stack.json('show', 'disowned', id)).toMatchObject({
    phase: 'awaiting-apply',
    merged: true,
    patch: null,
  });
  expect((await stack.run('show', 'disowned', id, '--patch')).all).toContain('already merged');
  await applyAndVerify('disowned', id, repository);
});

test('apply-code destroys with both approvals, although a session ends half-way through the second', async () => {
  const repository = await local('destroyed', { 'lab.tf': data('a', 1) + data('b', 2) });
  repository.commit({ 'lab.tf': null });
  const id = await detect('destroyed');
  await fillIn(bob, 'approve', { path: 'disown', reason: 'the data team still uses these' });
  await approve(ada, { path: 'apply-code' });
  await bothSee('awaiting-second-approval');
  expect(await formFor(ada, 'second').count()).toBe(0);
  expect(await bob.locator('.changes').innerText()).toMatch(/ada@example\.com.*apply-code/s);
  expect(await typedCard(bob).innerText()).toContain('the data team still uses these');
  expect(await bob.locator('textarea').evaluateAll((all) => all.map(({ value }) => value).join(''))).toBe('');
  await typedCard(bob).getByRole('button', { name: 'Discard' }).click();

  await fillIn(bob, 'second', { reason: 'they have moved out' });
  await expireSession(bob);
  await clickThrough(bob, bob.locator('#alarm').getByRole('link', { name: /Sign in/ }));
  expect(await fieldOf(bob, 'second', 'reason').inputValue()).toBe('they have moved out');
  for (const box of await fieldOf(bob, 'second', 'allowDestroy').all()) await box.check();
  await send(bob, 'second');
  expect(await typedCard(bob).count()).toBe(0);
  await applyAndVerify('destroyed', id, repository);
  expect((await stack.json('show', 'destroyed', id)).approval).toMatchObject({
    actor: 'ada@example.com',
    second: { actor: 'bob@example.com', reason: 'they have moved out' },
  });
});

test('adopt is verified by its merge, although the worker restarts while it plans the fix', async () => {
  const gate = await startGate();
  const repository = await local('adopted', { 'gate.tf': gate.hcl, 'lab.tf': data('lab', 1) });
  repository.commit({ 'lab.tf': null });
  const id = await detect('adopted');
  gate.held = true;
  await approve(bob, { path: 'adopt' });
  await Promise.all([bothSee('preparing'), gate.reached()]);
  const stopped = stack.stopWorker();
  gate.open();
  await stopped;
  await stack.start();
  await merge('adopted', id, repository);
  await bothEndAs('verified', 'adopted', id);
  gate.close();
});

test.each([
  ['update-code', (name, id, repository) => merge(name, id, repository)],
  [
    'revert-live',
    async (_name, _id, repository) => {
      await bothSee('awaiting-revert');
      await repository.apply();
      await send(bob, 'verify');
    },
  ],
])('%s is verified after a file is deleted by hand', async (path, carryOut) => {
  const repository = await local(path, { 'main.tf': localProvider() + file(stack, path) });
  rmSync(join(stack.folder, `${path}.txt`));
  const id = await detect(path);
  await approve(ada, { path, caller: 'the clean-up job' });
  await carryOut(path, id, repository);
  await bothEndAs('verified', path, id);
});

test('noise ends as accepted, since its plan never exits 0', async () => {
  const repository = await local('noisy', { 'main.tf': data('clock', 'timestamp()') });
  const id = await detect('noisy');
  await approve(ada, { path: 'noise' });
  await merge('noisy', id, repository);
  await bothSee('resolved');
  await bob.goto(`${url}/environments/noisy`);
  await fillIn(bob, 'accept', { reason: 'it always differs' });
  await send(bob, 'accept');
  await untilPhase(ada, 'accepted');
});

test('a rule that is added by hand is verified through import, and the next is accepted as managed elsewhere', async () => {
  const pipeline = { env: stack.cloud.variables('pipeline') };
  const repository = await applied('rules', { 'main.tf': awsProvider + s3Backend('rules') + GROUP }, {}, pipeline);
  const group = new SecurityGroup(stack.cloud, 'db');
  await group.open(22, 'oncall');
  const id = await detect('rules');
  await approve(ada, { path: 'import' });
  await merge('rules', id, repository);
  await applyAndVerify('rules', id, repository, pipeline);

  await group.open(3389, 'oncall');
  const next = await detect('rules');
  await approve(bob, { path: 'managed-elsewhere' });
  await bothEndAs('accepted', 'rules', next);
});

test('an override is verified once the real fix is merged', async () => {
  await bicep.government.pipeline({ logRetentionDays: 730 });
  const id = await detect('government');
  await approve(ada, { path: 'override' });
  await bothSee('overridden');
  await stack.untilStatus('government', ({ lastCheck, checking }) => lastCheck.overridden && !checking);
  bicep.repository.commit(bicep.edit('infra/government.parameters.json', '365', '730'));
  await send(bob, 'verify');
  await bothEndAs('verified', 'government', id);
});
