import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { REMEDIES } from '../../src/domain/findings/remedies.js';
import { instant } from '../../src/domain/time.js';
import { inspect } from '../../src/operator/inspect.js';
import { accessProblems, launchBrowser, openPage } from '../support/browser.js';
import { fixture } from '../support/cli.js';
import { Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const { findings } = await inspect({
  file: fixture('aws-mixed/plan.json'),
  auditLogs: [fixture('aws-mixed/cloudtrail.json')],
  known: { pipeline: ['ci-apply'], service: [], person: [] },
});
const [port, instance] = ['aws_security_group', 'aws_instance'].map((wanted) =>
  findings.find(({ type }) => type === wanted),
);
const minutesAgo = (minutes) => instant(Date.now() - minutes * 60_000);

/** The checks of these are recorded, so no engine runs for them. */
const RECORDED = {
  idle: (checks) => checks.check(minutesAgo(9)),
  'inbox-a': (checks) => checks.check(minutesAgo(9), [instance, port]),
  'inbox-b': (checks) => checks.check(minutesAgo(9), [instance]),
  async locked(checks) {
    const error = { kind: 'lock', message: 'The state lock has been held by ci for 3h.' };
    for (const minutes of [9, 6]) await checks.check(minutesAgo(minutes), [], { error });
  },
  async exposed(checks) {
    await checks.check(minutesAgo(9), [port]);
    const [{ id, digest }] = checks.state.cases;
    const approval = { case: id, digest, path: 'revert-live', actor: 'ada', reason: 'close it' };
    expect(checks.send('approve', approval, minutesAgo(7)).accepted).toBe(true);
    await checks.check(minutesAgo(6), [port]);
  },
};

let api, browser, oidc, page, repository, site, url;
const startConsole = async (env = {}) => (site = await stack.startConsole(env, '--port', new URL(url).port));

const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  api = new Visitor(url);
  repository = stack.repository('prod', {
    'main.tf': localBackend(stack, 'prod') + localProvider() + file(stack, 'motd'),
  });
  for (const name of ['prod', ...Object.keys(RECORDED)])
    stack.environment(name, { failureLimit: name === 'prod' ? '1' : '2' });
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  for (const [name, record] of Object.entries(RECORDED)) {
    const checks = new RecordedChecks(openStore(config), config.environments.get(name));
    await record(checks);
    await checks.save();
  }
  [browser] = await Promise.all([launchBrowser(), repository.apply(), stack.startTemporal()]);
  await startConsole();
  page = await openPage(browser);
});
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const press = (name, on = page) => on.getByRole('button', { name, exact: true }).click();
const giveName = (on = page) => on.getByRole('textbox', { name: 'Your name' }).last().fill('ada');
const untilSaid = (text, on = page) => on.locator('main').filter({ hasText: text }).waitFor();
const textOf = async (path) => {
  await page.goto(url + path);
  return page.locator('main').innerText();
};
const casesOf = async (name) => (await api.json(`/api/environments/${name}`)).cases;
const casePath = async (name) => `/environments/${name}/cases/${(await casesOf(name))[0].id}`;

async function opened(path) {
  const other = await openPage(browser);
  await other.goto(url + path);
  return other;
}

async function pause(name) {
  const other = await opened(`/environments/${name}`);
  await other.getByText('Pause checks').click();
  await giveName(other);
  await press('Pause', other);
  await untilSaid('Waiting for a worker.', other);
  return other;
}

async function decideInInbox(name, choose) {
  const other = await opened(`/inbox?environment=${name}`);
  for (const box of await other.locator('input[name=case]').all()) await box.check();
  await other
    .getByRole('button', { name: /ticked/ })
    .first()
    .click();
  await choose(other);
  await other.getByRole('textbox', { name: 'Reason', exact: true }).fill('agreed');
  await giveName(other);
  await press('Decide on the ticked cases', other);
  await untilSaid('Waiting for a worker.', other);
  return other;
}

const step = journey();

step('with no worker, each decision waits, and its page then says what happened', async () => {
  const [paused, approved, assigned] = await Promise.all([
    pause('idle'),
    decideInInbox('inbox-b', (other) => other.getByLabel('Approve revert-live').check()),
    decideInInbox('inbox-a', async (other) => {
      await other.locator('[name=path][value=assign]').check();
      await other.getByLabel('New owner').fill('app-team');
    }),
  ]);
  // The pause is ahead of it, and the workflow refuses a check of a paused environment.
  const refused = await opened('/environments/idle');
  await press('Check now', refused);
  await untilSaid('Waiting for a worker.', refused);
  expect(await paused.locator('main').innerText()).not.toContain('did not go through');
  expect([...(await accessProblems(paused)), ...(await accessProblems(assigned))]).toEqual([]);
  // A program cannot come back for an answer unasked, so nothing of its is left waiting.
  expect(await api.post('/api/environments/locked/resume')).toMatchObject({
    status: 503,
    error: { message: expect.stringContaining('Nothing was recorded') },
  });

  // Temporal holds them, so they outlast the console.
  await site.stop();
  await Promise.all([startConsole(), stack.start()]);
  await untilSaid('Checks are paused.', paused);
  await untilSaid(/A worker refused your request: .* paused idle/, refused);
  await untilSaid('1 recorded', approved);
  await untilSaid('2 recorded', assigned);
  await until('the owners', async () => (await casesOf('inbox-a')).every(({ owner }) => owner === 'app-team'));
  await until('the approval', async () => (await casesOf('inbox-b'))[0].path === 'revert-live');

  const id = new URL(paused.url()).searchParams.get('waiting');
  expect(await api.json(`/api/environments/idle/decisions/${id}`)).toMatchObject({
    status: 'answered',
    accepted: true,
  });
  expect(await api.json(`/api/environments/locked/decisions/${id}`)).toEqual({ status: 'lost' });
  for (const other of [paused, refused, approved, assigned]) {
    expect(other.faults).toEqual([]);
    await other.close();
  }
});

step('a held lock has its own next step, on each page and in each command', async () => {
  const { lastCheck, cases } = await api.json('/api/environments/locked');
  const paths = ['', `/cases/${cases[0].id}`, `/checks/${lastCheck.id}`];
  const texts = [];
  for (const path of paths) texts.push(await textOf(`/environments/locked${path}`));
  texts.push((await stack.run('status', 'locked')).stdout, (await stack.run('show', 'locked', cases[0].id)).stdout);
  for (const text of texts) {
    expect(text).toContain(REMEDIES.lock.text);
    expect(text).not.toContain('doctor');
  }
});

step('a check that does not verify says why, and verifying again stores nothing more', async () => {
  expect(await textOf(await casePath('exposed'))).toMatch(/Checked at .*: .* is still open to the internet: port 22/);

  rmSync(join(stack.folder, 'motd.txt'));
  const [{ id }] = (await stack.check('prod')).status.cases;
  await stack.approve('prod', id, 'revert-live', '--caller', 'lee');
  expect(await textOf(`/environments/prod/cases/${id}`)).not.toContain('Checked at');
  await press('Verify now');
  await untilSaid(/Checked at .* UTC: local_file.motd is still missing/);
  const sizeOfState = async () =>
    JSON.stringify({ ...(await stack.client().workflow.getHandle('drift/prod').query<object>('state')), revision: 0 })
      .length;
  const before = await sizeOfState();
  await stack.json('verify', 'prod', '--wait');
  expect(await sizeOfState()).toBeLessThanOrEqual(before);
  expect((await stack.run('show', 'prod', id)).stdout).toMatch(/Checked at .* UTC: local_file.motd is still missing/);

  repository.commit({ 'broken.tf': 'output "broken" {\n  value = local.missing\n}\n' });
  expect((await stack.run('check', 'prod', '--wait')).stdout).toContain(REMEDIES.plan.text);
  await untilSaid(/Checked at .* UTC: the check failed/);
  await untilSaid(REMEDIES.plan.text);
});

step('a decision waits too when the worker has only just died', async () => {
  await page.goto(url + (await casePath('inbox-a')));
  await stack.stopWorker('SIGKILL');
  await page.getByText('Add a note').click();
  await page.getByRole('textbox', { name: 'Note', exact: true }).fill('said during the outage');
  await giveName();
  await press('Add the note');
  await untilSaid('Waiting for a worker.');
  await stack.start();
  await untilSaid('Your note is recorded.');
  await page.locator('.timeline').filter({ hasText: 'said during the outage' }).waitFor();
  await stack.stopWorker();
});

step('without the store no download begins, and History says so until it is back', async () => {
  const store = join(stack.folder, '.driftwarden/store');
  const whole = (await api.get('/api/audit.csv')).text;
  expect(whole).toContain('said during the outage');
  const statuses = () =>
    Promise.all(['csv', 'json'].map(async (format) => (await api.get(`/api/audit.${format}`)).status));

  // The last environment's journal fails, after the others have been read.
  const reconciles = join(store, 'environments/prod/reconciles');
  const inTheWay = join(reconciles, readdirSync(reconciles)[0], 'journal/9999999999.json');
  mkdirSync(inTheWay);
  expect(await statuses()).toEqual([503, 503]);
  rmdirSync(inTheWay);

  renameSync(store, `${store}-away`);
  expect(await statuses()).toEqual([503, 503]);
  await until('the banner', async () => /This is incomplete.*is missing/.test(await textOf('/history')));
  const download = await opened('/history');
  await download.getByRole('link', { name: 'Audit CSV' }).click();
  await untilSaid(/Not available just now.*is missing/s, download);
  const inbox = await opened('/inbox');
  await untilSaid('This page keeps trying', inbox);
  for (const path of ['/api/checks', '/api/inbox', '/api/cli/fleet']) expect((await api.get(path)).status).toBe(503);

  renameSync(`${store}-away`, store);
  await page.getByText('This is incomplete').first().waitFor({ state: 'detached' });
  await inbox.getByRole('heading', { name: 'Inbox', level: 1 }).waitFor();
  expect((await api.get('/api/audit.csv')).text).toBe(whole);
  await Promise.all([download.close(), inbox.close()]);
});

step('without Temporal the console starts, History works, and each route answers in plain words', async () => {
  const path = await casePath('exposed');
  const waiting = await pause('locked');
  await stack.killTemporal();
  await untilSaid('It is not known yet whether your request was recorded', waiting);

  await page.goto(`${url}/history`);
  await site.stop();
  await page.getByLabel('Period').selectOption('7');
  await untilSaid('this page keeps trying');
  await startConsole();
  await page.getByText('this page keeps trying').waitFor({ state: 'detached' });
  expect(await textOf('/history')).toMatch(/Open now\s+[1-9]/i);

  const fleet = await textOf('/');
  expect(fleet).toContain('schedule not known');
  expect(fleet).not.toContain('none scheduled');
  await page.goto(`${url}/environments/exposed`);
  await press('Check now');
  await untilSaid(/That did not go through. Temporal does not answer.\s+Nothing was recorded/);

  const answers = [
    ...(await Promise.all(
      ['/', '/inbox', '/history', '/metrics', path, `/api${path}`, '/api/audit.csv'].map((own) => api.get(own)),
    )),
    ...(await Promise.all(
      ['fleet', 'status?environment=idle', 'approved?environment=idle'].map((own) => api.get(`/api/cli/${own}`)),
    )),
    await api.submit(path, { decision: 'reject', reason: 'no', actor: 'ada' }),
    await api.get('/api/environments/idle/resume', { 'content-type': 'application/json' }, 'POST', '{}'),
  ];
  expect(answers.map(({ status }) => status)).toEqual([...Array(7).fill(200), ...Array(5).fill(503)]);
  for (const { text } of answers) expect(text).not.toMatch(/UNAVAILABLE|ECONNREFUSED|gRPC|Failed to/);
  for (const { text } of answers.slice(7)) expect(text).toContain('Temporal does not answer.');
  const { cases } = await api.json('/api/inbox?environment=inbox-a');
  expect((await api.post('/api/inbox/reject', { cases: cases.slice(0, 1), reason: 'no' })).results).toMatchObject([
    { outcome: 'not-sent', reason: 'Temporal does not answer.' },
  ]);

  await stack.startTemporal();
  await untilSaid('Temporal no longer has your request', waiting);
  await waiting.close();
});

step("a sign-in provider's outage is not the fault of whoever calls", async () => {
  oidc = await OidcServer.start({ ada: { groups: ['sre'] } }, url);
  stack.config.console = { url, oidc: oidc.settings, access: { approvers: 'sre' } };
  stack.saveConfig();
  await site.stop();
  await startConsole(oidc.env);
  const program = new Visitor(url, { authorization: `Bearer ${await oidc.tokenOf('ada')}` });
  // The console finds the provider while that works, and has not read its keys yet.
  const { location } = (await api.get('/auth/sign-in')).headers;
  oidc.stop();

  const { status, json } = await program.get('/api/me');
  expect([status, json().error.message]).toEqual([503, expect.stringContaining('sign-in provider is not available')]);
  const back = new URLSearchParams({
    code: 'any',
    state: new URL(location).searchParams.get('state'),
    iss: oidc.settings.issuer,
  });
  expect((await api.get(`/auth/callback?${back}`)).status).toBe(503);
  expect((await api.get('/api/me', { authorization: 'Bearer not.a.token' })).status).toBe(401);
});
