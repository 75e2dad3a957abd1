// Who a browser's user is: behind a real nginx with TLS, and on loopback. Checks are recorded.
import { readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { startTlsProxy } from '../../sandbox/tls-proxy.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { instant } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { inspect } from '../../src/operator/inspect.js';
import { accessProblems, launchBrowser, openPage } from '../support/browser.js';
import { clickThrough, fieldOf, fillIn, formFor, send, signedIn, untilPhase } from '../support/case-page.js';
import { driftwarden, fixture } from '../support/cli.js';
import { consoleOf, Visitor } from '../support/http.js';
import { edited, findingOf } from '../support/plans.js';
import { useStack } from '../support/stack.js';

/** As many as Entra ID puts in a token, and as it writes them. */
const GROUP_IDS = Array.from({ length: 200 }, (_, at) => `${String(at).padStart(8, '0')}-1111-2222-3333-444444444444`);
const ACCOUNTS = {
  ada: { groups: ['sre'] },
  bob: { groups: ['sre'] },
  max: { groups: GROUP_IDS },
  eve: { groups: ['sre'], email_verified: false },
};
/** The provider is at 127.0.0.1, which is another site than localhost. Nothing trusts the proxy's certificate. */
const OVER_TLS = { ignoreHTTPSErrors: true };

const resized = findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size: 'large' } }));
const { findings } = await inspect({
  file: fixture('azure-orphans/plan.json'),
  inventory: fixture('azure-orphans/inventory.json'),
  auditLogs: [],
  known: { pipeline: [], service: [], person: [] },
});
const orphan = findings.find(({ cause }) => cause === 'orphaned');
const FLEET = { first: resized, second: resized, noted: resized, named: resized, listed: resized, lab: orphan };

const cases = {};
let browser, oidc, url, port, localUrl;

const stack = useStack(async () => {
  port = await getPort();
  url = `https://localhost:${await getPort()}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  for (const name of Object.keys(FLEET)) stack.environment(name);
  writeFileSync(join(stack.folder, 'local.yaml'), JSON.stringify(stack.config));
  const access = { viewers: GROUP_IDS, approvers: 'sre', requireSignIn: false };
  stack.config.console = { url, oidc: oidc.settings, access };
  stack.saveConfig();
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  for (const [name, finding] of Object.entries(FLEET)) {
    const checks = new RecordedChecks(openStore(config), config.environments.get(name));
    await checks.check(instant(Date.now()), [finding]);
    await checks.save();
    cases[name] = checks.state.cases[0];
  }
  Object.assign(stack.workerEnv, oidc.env);
  const [, documented] = /```nginx(.*?)```/s.exec(readFileSync(packageFile('docs/how-to/set-up-sign-in.md'), 'utf8'));
  const forwarding = 'proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Proto https;';
  const directives = documented.replace(':7470;', `:${port}; ${forwarding}`);
  [browser] = await Promise.all([
    launchBrowser(),
    stack.start('up', '--port', String(port)),
    startTlsProxy(stack.folder, Number(new URL(url).port), directives),
  ]);
  localUrl = consoleOf((await stack.startConsole({}, '--config', 'local.yaml', '--port', '0')).output);
});
afterEach(() => Promise.all(browser.contexts().map((context) => context.close())));
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const pathOf = (name) => `/environments/${name}/cases/${cases[name].id}`;
const show = (name) => stack.json('show', name, cases[name].id);
const follow = (page, name) => page.getByRole('link', { name, exact: true }).click();

async function logIn(page, user) {
  await page.getByLabel('User').fill(user);
  await page.getByRole('button', { name: 'Continue' }).click();
}

async function expectAt(page, path, user) {
  await page.locator('.account', { hasText: `${user}@example.com` }).waitFor();
  expect(page.url()).toBe(url + path);
}

async function opened(path, beside = undefined) {
  const page = beside ? await beside.context().newPage() : await openPage(browser, OVER_TLS);
  await page.goto(url + path);
  return page;
}

describe('behind a TLS proxy', () => {
  test('links that are opened while signed out each sign in, and land on their own page', async () => {
    const first = await opened(pathOf('first'));
    const [second, third] = await Promise.all([opened(pathOf('second'), first), opened('/inbox?group=owner', first)]);
    for (const [page, path] of [
      [first, pathOf('first')],
      [third, '/inbox?group=owner'],
      [second, pathOf('second')],
    ]) {
      await logIn(page, 'ada');
      await expectAt(page, path, 'ada');
    }
    const cookies = await first.context().cookies(url);
    const guarded = { secure: true, httpOnly: true, sameSite: 'Lax' };
    expect(cookies.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      { name: '__Host-driftwarden-browser', ...guarded },
      { name: '__Host-driftwarden-session', ...guarded },
    ]);
    expect((await first.reload()).headers()['strict-transport-security']).toContain('max-age');
  });

  test('a sign-in that is cancelled, runs out or is refused still leads to its link', async () => {
    const page = await opened(pathOf('first'));
    await follow(page, 'Cancel');
    await page.getByText('access_denied').waitFor();
    expect(await accessProblems(page)).toEqual([]);
    await follow(page, 'Try again');

    await page.getByLabel('User').waitFor();
    await page.context().clearCookies({ name: /attempt/ });
    await logIn(page, 'eve');
    await page.getByText('took too long').waitFor();
    await follow(page, 'Try again');

    await page.getByText('has not verified eve@example.com').waitFor();
    await follow(page, 'Sign in as somebody else');
    await logIn(page, 'ada');
    await expectAt(page, pathOf('first'), 'ada');
  });

  test('a person switches user on the same page, and a form of the earlier user is not recorded', async () => {
    const stale = await signedIn(browser, url + pathOf('noted'), 'ada', OVER_TLS);
    // Otherwise this tab would catch up with the new user by itself.
    await stale.route('**/cases/*', (route) =>
      route.request().isNavigationRequest() ? route.continue() : route.abort(),
    );
    const page = await opened(pathOf('noted'), stale);
    await follow(page, 'Switch user');
    await follow(page, 'Cancel');
    await follow(page, 'Back to the page');
    await expectAt(page, pathOf('noted'), 'ada');

    await follow(page, 'Switch user');
    await logIn(page, 'bob');
    await expectAt(page, pathOf('noted'), 'bob');
    for (const [tab, text] of [
      [stale, "ada's words"],
      [page, "bob's words"],
    ]) {
      await fillIn(tab, 'note', { text });
      await send(tab, 'note');
    }
    expect((await show('noted')).timeline.filter(({ type }) => type === 'note')).toMatchObject([
      { actor: 'bob@example.com', text: "bob's words" },
    ]);
  });

  test('on a phone, signing out leads to somebody else, and back to the page', async () => {
    const phone = { ...OVER_TLS, viewport: { width: 360, height: 740 } };
    const page = await signedIn(browser, url + pathOf('first'), 'ada', phone);
    expect(await accessProblems(page)).toEqual([]);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await follow(page, 'Sign in as somebody else');
    await logIn(page, 'bob');
    await expectAt(page, pathOf('first'), 'bob');
  });

  test('a filter that is sent after the session has ended signs in, and is applied', async () => {
    const page = await signedIn(browser, `${url}/inbox?environment=first`, 'ada', {
      ...OVER_TLS,
      javaScriptEnabled: false,
    });
    await page.context().clearCookies({ name: /driftwarden-session/ });
    await page.getByRole('button', { name: 'Filter' }).click();
    await page.waitForURL(/\/inbox\?group=.*environment=first/);
    await page.locator('.account').waitFor();
    expect(page.faults).toEqual([]);
  });

  test("somebody in 200 of the configured groups fits through the proxy's buffers, and so does their token", async () => {
    const page = await signedIn(browser, url + pathOf('first'), 'max', OVER_TLS);
    const token = await oidc.tokenWith({ sub: 'max', groups: GROUP_IDS });
    for (const headers of [{}, { authorization: `Bearer ${token}` }]) {
      const me = await page.evaluate(async (headers) => (await fetch('/api/me', { headers })).json(), headers);
      expect(me).toMatchObject({ groups: GROUP_IDS, roles: { first: 'viewer' } });
    }
  });

  test('sign-ins that are left unfinished do not pile up', async () => {
    const page = await openPage(browser, OVER_TLS);
    for (let count = 0; count < 25; count++) await page.request.get(`${url}/auth/sign-in`, { maxRedirects: 0 });
    expect((await page.context().cookies(url)).filter(({ name }) => name.includes('attempt'))).toHaveLength(20);
  });

  test("another site's form cannot sign anybody out", async () => {
    const page = await signedIn(browser, url, 'ada', OVER_TLS);
    await page.goto(`${oidc.settings.issuer}/interaction/none`);
    await page.setContent(`<form method="post" action="${url}/auth/sign-out"><button>Go</button></form>`);
    await page.getByRole('button').click();
    await page.getByText('came from another site').waitFor();
    await page.goto(url);
    await expectAt(page, '/', 'ada');
  });

  test('the address comes from the configuration, whatever is forwarded', async () => {
    const { host } = new URL(url);
    const direct = new Visitor(`http://127.0.0.1:${port}`);
    const forwarded = { 'x-forwarded-host': 'other.example.com', 'x-forwarded-proto': 'http' };
    const { headers } = await direct.get('/auth/sign-in', { host, ...forwarded });
    expect(new URL(headers.location).searchParams.get('redirect_uri')).toBe(`${url}/auth/callback`);
    expect((await direct.get('/', { 'x-forwarded-host': host })).status).toBe(421);
  });
});

describe('on loopback', () => {
  const NAME = 'Zoë <b>; Lee';
  const namesOn = async (page) => [
    ...new Set(await page.locator('[name=actor]').evaluateAll((fields) => fields.map(({ value }) => value))),
  ];

  test.each([true, false])('a typed name stays on every form (with a script: %s)', async (javaScriptEnabled) => {
    const page = await openPage(browser, { javaScriptEnabled, reducedMotion: 'reduce' });
    await page.goto(localUrl + pathOf('named'));
    expect(await namesOn(page)).toEqual(['']);
    await fillIn(page, 'note', { text: `looking, ${javaScriptEnabled}`, actor: NAME });
    await send(page, 'note');
    expect(await namesOn(page)).toEqual([NAME]);

    await page.goto(`${localUrl}/inbox?environment=listed`);
    await clickThrough(page, page.locator('button[name=group]').first());
    expect(await namesOn(page)).toEqual([NAME]);

    await stack.json('pause', 'named', '--for', '1h', '--as', 'kim');
    await page.goto(`${localUrl}/environments/named`);
    await formFor(page, 'resume').waitFor();
    expect(await namesOn(page)).toEqual([NAME]);
    await fieldOf(page, 'resume', 'actor').fill('Lee');
    await send(page, 'resume');
    expect(await namesOn(page)).toEqual(['Lee']);
    const { entries } = await new Visitor(localUrl).json('/api/audit.json?environment=named');
    expect(entries.findLast(({ type }) => type === 'note').actor).toBe(NAME);
    expect(entries.findLast(({ type }) => type === 'resumed').actor).toBe('Lee');
  });

  test("the machine's user is never recorded in place of a name", async () => {
    const local = new Visitor(localUrl);
    const blank = await local.submit(pathOf('second'), { decision: 'note', text: 'from a form', actor: ' ' });
    expect(blank).toMatchObject({ status: 400, text: expect.stringContaining('Your name') });
    await local.post(`/api${pathOf('second')}/note`, { text: 'from a script' });
    expect((await show('second')).timeline.filter(({ type }) => type === 'note')).toMatchObject([{ actor: 'unnamed' }]);
    expect((await local.json('/api/me')).name).not.toBe(userInfo().username);
  });

  test('no default passes as the second approver of a destroy', async () => {
    const page = await openPage(browser, { reducedMotion: 'reduce' });
    await page.goto(localUrl + pathOf('lab'));
    await fillIn(page, 'approve', { path: 'apply-code', reason: 'the lab is over', actor: 'lee' });
    await send(page, 'approve');
    await untilPhase(page, 'awaiting-second-approval');

    const confirm = async (fields) => {
      await fillIn(page, 'second', { reason: 'agreed', ...fields });
      for (const box of await formFor(page, 'second').getByRole('checkbox').all()) await box.check();
      await send(page, 'second');
    };
    await confirm({});
    await page.getByText('Refused: lee gave the first approval').waitFor();
    const second = { path: 'apply-code', digest: cases.lab.digest, reason: 'r', allowDestroy: [orphan.address] };
    expect(await new Visitor(localUrl).post(`/api${pathOf('lab')}/approve`, second)).toMatchObject({
      status: 400,
      error: { message: expect.stringContaining('their own name') },
    });
    // Whoever runs the tests, the command runs as `ubuntu`.
    const preload = join(stack.folder, 'ubuntu.cjs');
    writeFileSync(
      preload,
      "require('os').userInfo = () => ({ username: 'ubuntu' }); require('module').syncBuiltinESMExports();",
    );
    const flags = ['--path', 'apply-code', '--reason', 'r', '--allow-destroy', orphan.address];
    const env = { ...stack.machine.env, NODE_OPTIONS: `--require ${preload}` };
    expect(await driftwarden(['approve', 'lab', cases.lab.id, ...flags], { cwd: stack.folder, env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`"ubuntu" is this machine's account`),
    });
    await confirm({ actor: 'kim' });
    expect((await show('lab')).approval).toMatchObject({ actor: 'lee', second: { actor: 'kim' } });
  });
});
