import { spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { parse, stringify } from 'yaml';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { findPromtool, NO_PROMTOOL } from '../../sandbox/promtool.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { BLANK_RECORD, withFailure } from '../../src/domain/notify/channel.js';
import { DAY, HOUR, instant } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { launchBrowser, openPage } from '../support/browser.js';
import { driftwarden } from '../support/cli.js';
import { Visitor } from '../support/http.js';
import { edited, findingOf } from '../support/plans.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const ACCOUNTS = { ada: { groups: ['sre'] }, sam: { groups: ['sre', 'security'] } };
const SECRET = { viewers: [], approvers: 'security' };
const METRICS_TOKEN = 'a-token-for-the-scraper-of-this-test';

const ago = (span) => instant(Date.now() - span);
const resized = findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size: 'large' } }));
const A_WEEK_AHEAD = ago(-7 * DAY);

const clean = (span) => (checks) => checks.check(ago(span));
const drifted = (span) => (checks) => checks.check(ago(span), [resized]);
const failed = (checks) => checks.check(ago(HOUR), [], { error: { kind: 'plan', message: 'No such variable.' } });
const send = (name, fields) => (checks) => {
  const [{ id, digest } = {}] = checks.state.cases;
  const target = { pause: {}, assign: { case: id }, approve: { case: id, digest } }[name];
  expect(checks.send(name, { actor: 'lee', ...target, ...fields }, ago(HOUR))).toMatchObject({ accepted: true });
};
const pause = send('pause', { until: A_WEEK_AHEAD, reason: 'change freeze' });

/** Checks that are recorded and not planned. No test changes how any of these stands. */
const RECORDED = {
  quiet: [clean(HOUR)],
  behind: [clean(400 * DAY)],
  fresh: [],
  frozen: [clean(HOUR), pause],
  'frozen-open': [drifted(HOUR), pause],
  handed: [drifted(2 * DAY), drifted(HOUR), send('assign', { owner: 'db' })],
  broken: [failed],
  muted: [clean(HOUR)],
  mended: [drifted(2 * HOUR), send('approve', { path: 'revert-live', caller: 'kim', reason: 'r' }), clean(0)],
  treasury: [clean(HOUR)],
};
const caseOf = {};
let browser, oidc, url, page;

/** `shop` and `payments` plan one root for real, and only `shop` has drifted. Ada may not see `payments` or `treasury`. */
async function sharedRoot() {
  const root = (size) => `${localBackend(stack, 'shop')}variable "name" {}\n${data('app', `"${size}"`)}`;
  const files = { 'a.tfvars': 'name = "a"\n', 'b.tfvars': 'name = "b"\n' };
  const repository = stack.repository('infra', { 'main.tf': root('small'), ...files });
  const apply = () => repository.apply({ flags: ['-var-file=a.tfvars'] });
  const backendConfig = { path: join(stack.folder, 'other.tfstate') };
  await apply();
  copyFileSync(join(stack.folder, 'shop.tfstate'), backendConfig.path);
  repository.commit({ 'main.tf': root('large') });
  await apply();
  repository.commit({ 'main.tf': root('small') });
  stack.environment('shop', { repo: './infra', varFiles: ['a.tfvars'] });
  stack.environment('payments', { repo: './infra', varFiles: ['b.tfvars'], backendConfig, access: SECRET });
}

const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  stack.config.console = { url, oidc: oidc.settings, access: { approvers: 'sre' }, metricsTokenEnv: 'METRICS_TOKEN' };
  await sharedRoot();
  const settings = {
    behind: { schedule: '@every 52w' },
    quiet: { owner: 'db' },
    // Nothing is ever sent for it, since no workflow of its runs.
    muted: { github: { repository: 'acme/infra', apiUrl: url }, notify: { issue: true } },
    treasury: { access: SECRET, taskQueue: 'treasury-workers' },
  };
  for (const name of Object.keys(RECORDED)) stack.environment(name, settings[name]);
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  const store = openStore(config);
  for (const [name, events] of Object.entries(RECORDED)) {
    const checks = new RecordedChecks(store, config.environments.get(name));
    for (const event of events) await event(checks);
    await checks.save();
    const [driftCase] = [...checks.state.cases, ...(checks.state.lastReconcile?.cases ?? [])];
    caseOf[name] = `${url}/environments/${name}/cases/${driftCase?.id}`;
  }
  await store.outbox.saveRecord('muted', 'issue', withFailure(BLANK_RECORD, 'it answers 502', ago(0)));
  Object.assign(stack.workerEnv, oidc.env, { METRICS_TOKEN });
  [browser] = await Promise.all([launchBrowser(), stack.start('up', '--port', new URL(url).port)]);

  const ada = new Visitor(url);
  await ada.signIn('ada');
  page = await openPage(browser);
  await page.context().addCookies([...ada.cookies].map(([name, value]) => ({ name, value, url })));
  await until('the schedules', async () => (await ada.json('/api/environments')).counts.clean === 2);
});
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const withToken = async (user) => new Visitor(url, { authorization: `Bearer ${await oidc.tokenOf(user)}` });
const scrape = async () => (await new Visitor(url).get('/metrics', { authorization: `Bearer ${METRICS_TOKEN}` })).text;
const isRecorded = (name) => name in RECORDED && name !== 'treasury';

async function cli(user, ...words) {
  const token = await oidc.tokenOf(user);
  const env = { PATH: process.env.PATH, HOME: stack.folder, DRIFTWARDEN_SERVER: url, DRIFTWARDEN_TOKEN: token };
  return driftwarden(words, { cwd: stack.folder, env });
}

test('status --stuck lists what the console does not call clean or in progress', async () => {
  const standings = (all) =>
    all.filter(({ environment }) => isRecorded(environment)).map((row) => `${row.environment} ${row.standing}`);
  const stuck = [
    ...['handed', 'broken', 'frozen-open', 'muted'].map((name) => `${name} needs-person`),
    ...['behind', 'fresh', 'frozen'].map((name) => `${name} unwatched`),
  ];
  const { environments } = await (await withToken('ada')).json('/api/environments');
  expect(standings(environments.items)).toEqual([...stuck, 'mended clean', 'quiet clean']);
  expect(standings((await stack.json('status', '--stuck')).environments)).toEqual(stuck);
  expect((await stack.run('status', 'behind', '--stuck')).stdout).toMatch(/^behind +clean +late.*A check was due/s);
});

describe('the pages', () => {
  const listed = () => page.locator('table.fleet .main-link').allTextContents();
  const tiles = async () => (await page.locator('.tile strong').allTextContents()).map(Number);

  test('show a pause beside an open case', async () => {
    await page.goto(url);
    const row = page.locator('tr[data-key="frozen-open"]');
    expect(await row.locator('.badge').allTextContents()).toEqual(['Needs approval', 'Paused']);
    expect(await row.innerText()).toContain('change freeze');
  });

  test('have tiles that follow the owner', async () => {
    await page.goto(url);
    await page.locator('select[name=owner]').selectOption('db');
    await until('the filter', async () => (await listed()).length === 2);
    expect([await listed(), await tiles()]).toEqual([
      ['handed', 'quiet'],
      [1, 0, 0, 1],
    ]);
  });

  test.each(['behind', 'frozen-open', 'muted'])("find %s by its row's badges", async (name) => {
    await page.goto(url);
    const words = await page.locator(`tr[data-key="${name}"] .badge`).allTextContents();
    await page.getByRole('searchbox').fill(words.join(' '));
    await until('the search', async () => (await listed()).length === 1);
    expect(await listed()).toEqual([name]);
  });

  test('keep a pause of a week when its reason is changed', async () => {
    await page.goto(`${url}/environments/frozen`);
    await page.locator('summary', { hasText: 'Change the pause' }).click();
    const form = page.locator('form[name^=change-pause]');
    expect(await form.locator('[name=reason]').inputValue()).toBe('change freeze');
    await form.locator('[name=reason]').fill('change freeze, for the audit');
    await form.getByRole('button').click();
    await until('the new reason', async () => (await stack.status('frozen')).paused.reason.endsWith('audit'));
    expect((await stack.status('frozen')).paused.until).toBe(A_WEEK_AHEAD);
  });

  test('claim no change for assigning a case to its owner', async () => {
    await page.goto(caseOf.handed);
    const form = page.locator('form[name=assign]');
    await page.locator('details', { has: form }).locator('summary').click();
    await form.locator('[name=owner]').fill('db');
    await form.getByRole('button').click();
    await page.getByText('already the owner').waitFor();
    expect(await page.getByText('new owner.').count()).toBe(0);
    const { stdout } = await stack.run('assign', 'handed', caseOf.handed.split('/').at(-1), 'db');
    expect(stdout).toMatch(/^db already owns this case/);
  });

  test('title a finished case in the past tense, there and in the history', async () => {
    const title = 'aws_instance.app (size): had been changed outside the code';
    await page.goto(caseOf.mended);
    expect(await page.locator('h1').innerText()).toBe(title);
    await page.goto(`${url}/history`);
    expect(await page.getByRole('link', { name: title }).count()).toBe(1);
  });
});

test('the audit trail has the sender of a refused request', async () => {
  const ada = await withToken('ada');
  expect(await ada.post('/api/environments/frozen-open/accept', { reason: 'r' })).toMatchObject({ status: 409 });
  const { name, signedIn } = await ada.json('/api/me');
  const refusal = async () =>
    (await ada.json('/api/audit.json?environment=frozen-open')).entries.find(({ type }) => type === 'refused');
  await until('the journal', refusal);
  expect(await refusal()).toMatchObject({ actor: name, assurance: 'token', subject: signedIn.subject });
});

test('nothing names a hidden environment, from the draft to the plan of a fix for all', async () => {
  const [ada, sam] = await Promise.all([withToken('ada'), withToken('sam')]);
  const [{ id, digest }] = (await stack.check('shop')).status.cases;
  const path = `/environments/shop/cases/${id}`;
  const naming = async (visitor) => {
    const routes = ['environments', 'environments/shop', 'inbox?open=true', 'history', 'checks', 'audit.csv', 'me'];
    const commands = ['fleet', 'configured', 'status', 'case', 'approved'].map(
      (name) => `cli/${name}?environment=shop&case=${id}`,
    );
    const all = ['/', '/inbox?open=true', '/history', '/environments/shop', path, `/api${path}`, '/metrics'];
    const found = [];
    for (const address of [...all, ...[...routes, ...commands].map((route) => `/api/${route}`)]) {
      const { status, text } = await visitor.get(address);
      expect([address, status]).toEqual([address, 200]);
      if (/payments|treasury/.test(text)) found.push(address);
    }
    return found;
  };

  await until('the draft', async () => (await sam.json(`/api${path}`)).draft?.sharing);
  expect(await naming(sam)).toEqual(expect.arrayContaining([path, `/api${path}`, '/api/inbox?open=true', '/metrics']));
  expect(await naming(ada)).toEqual([]);
  await page.goto(url + path);
  expect(await page.locator('label:has([name="update-code:forAll"])').textContent()).toContain('a hidden environment');

  const approval = { path: 'update-code', digest, reason: 'r', caller: 'kim', forAll: true };
  expect(await ada.post(`/api${path}/approve`, approval)).toMatchObject({ accepted: true });
  const shown = await cli('ada', 'show', 'shop', id, '--wait', '--json');
  expect(shown.json().fix.elsewhere).toMatchObject([{ result: 'accepted', findings: [] }]);
  expect((await sam.json(`/api${path}`)).fix.elsewhere).toMatchObject([{ environment: 'payments', findingCount: 1 }]);
  expect(await naming(ada)).toEqual([]);

  const evidence = (visitor, file) => visitor.json(`/api/cli/evidence?environment=shop&path=fixes/${id}${file}`);
  const attempt = `/${(await evidence(ada, '')).names.at(-1)}`;
  const stored = async (visitor) =>
    (await evidence(visitor, attempt)).names.join() +
    Buffer.from((await evidence(visitor, `${attempt}/fix.json`)).base64, 'base64').toString();
  expect(await stored(sam)).toMatch(/impact-payments.*"payments"/s);
  expect(await stored(ada)).not.toContain('payments');
});

describe("Prometheus's promtool", () => {
  const RULES = /```yaml\n(.*?)```/s.exec(readFileSync(packageFile('docs/how-to/monitor.md'), 'utf8'))[1];
  const OWNER = 'platform-team';

  function promtool(words, input = '') {
    const program = findPromtool();
    if (!program) throw new Error(NO_PROMTOOL);
    writeFileSync(join(stack.folder, 'rules.yml'), RULES);
    const { status, stdout, stderr, error } = spawnSync(program, words, { cwd: stack.folder, input });
    return { status, printed: error?.message ?? `${stdout}${stderr}` };
  }

  /**
   * The console's real answer is every scrape for three hours. `rewrite` gives a series other values. `firing` has, for
   * each time, the alerts that fire then, and every other alert has to be quiet.
   */
  async function expectAlerts(firing, rewrite = (_, value) => `${value}+0x180`) {
    const series = [...(await scrape()).matchAll(/^(driftwarden_\S+) (\S+)$/gm)]
      .filter(([, name]) => isRecorded(/environment="(.*?)"/.exec(name)?.[1] ?? 'quiet'))
      .map(([, name, value]) => ({ series: name, values: rewrite(name, value) }));
    const alerts = parse(RULES).groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
    const expected = Object.entries(firing).flatMap(([time, own]) =>
      alerts.map((alertname) => ({ eval_time: time, alertname, exp_alerts: own[alertname] ?? [] })),
    );
    const tests = [{ interval: '1m', input_series: series, alert_rule_test: expected }];
    writeFileSync(join(stack.folder, 'alerts.yml'), stringify({ rule_files: ['rules.yml'], tests }));
    expect(promtool(['test', 'rules', 'alerts.yml'])).toEqual({
      status: 0,
      printed: expect.stringContaining('SUCCESS'),
    });
  }

  test('takes the example rules', () => {
    const { status, printed } = promtool(['check', 'rules', 'rules.yml']);
    expect([status, printed]).toEqual([0, expect.stringContaining('SUCCESS: 6 rules found')]);
  });

  test('finds no fault with the metrics', async () => {
    const metrics = await scrape();
    expect(metrics).toContain('driftwarden_worker_up{task_queue="treasury-workers"}');
    expect(promtool(['check', 'metrics'], metrics)).toEqual({ status: 0, printed: '' });
  });

  test('fires each alert for its environments once its time has passed, and for no other', async () => {
    const about = (names, labels = {}) =>
      names.map((environment) => ({ exp_labels: { environment, owner: OWNER, ...labels } }));
    const overdue = {
      exp_labels: { environment: 'handed', owner: 'db' },
      exp_annotations: { summary: 'db has 1 overdue cases in handed' },
    };
    const atOnce = { DriftNoGoodCheck: about(['behind']), DriftCaseOverdue: [overdue] };
    const soon = { ...atOnce, DriftNotWatched: about(['behind', 'fresh']) };
    const later = { ...soon, DriftNoticesFailing: about(['muted']) };
    const last = { ...later, DriftUnknown: about(['broken', 'fresh'], { verdict: 'unknown' }) };
    await expectAlerts({ '14m': atOnce, '16m': soon, '29m': soon, '31m': later, '119m': later, '121m': last });
  });

  test.each([
    ['Temporal is down', '1+0x9 0+0x20'],
    ['the console cannot be scraped', '1+0x9 stale'],
  ])('says that driftwarden is down five minutes after %s', async (_, values) => {
    const firing = { '14m': {}, '16m': { DriftwardenDown: [{ exp_labels: {} }] } };
    await expectAlerts(firing, (name) => (name === 'driftwarden_temporal_up' ? values : '_'));
  });
});
