import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { costWithoutFigures } from '../../src/domain/price/cost.js';
import { shellCommand } from '../../src/domain/text.js';
import { instant } from '../../src/domain/time.js';
import { inspect } from '../../src/operator/inspect.js';
import { accessProblems, launchBrowser, openPage } from '../support/browser.js';
import { CLI, driftwarden, fixture } from '../support/cli.js';
import { Visitor } from '../support/http.js';
import { useStack } from '../support/stack.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const PHONE = { width: 360, height: 740 };
const ACCOUNTS = { ada: { groups: ['sre'] }, vera: { groups: ['staff'] } };

const { findings } = await inspect({
  file: fixture('aws-mixed/plan.json'),
  auditLogs: [fixture('aws-mixed/cloudtrail.json')],
  known: { pipeline: ['ci-apply'], service: [], person: [] },
});
const [port, unnamed, instance] = ['aws_security_group', 'aws_sqs_queue', 'aws_instance'].map((wanted) =>
  findings.find(({ type }) => type === wanted),
);
const resizedTo = (size) => JSON.parse(JSON.stringify(instance).replaceAll('m5.4xlarge', size));
const priced = { ...instance, cost: { ...costWithoutFigures('unchanged', ''), status: 'priced', applyCode: 12 } };

/** Each test has environments of its own. Their checks are recorded, so no engine runs. */
const FLEET = {
  'script-a': [instance, port],
  'script-b': [instance],
  'terminal-a': [instance],
  'terminal-b': [instance],
  'api-own': [instance],
  'api-watched': [instance],
  'api-hidden': [instance],
  'page-a': [instance, port],
  'page-b': [resizedTo(MARKUP)],
  'page-c': [priced],
  'look-a': [unnamed, port, priced],
};
const ACCESS = {
  'api-watched': { viewers: 'sre', approvers: 'security' },
  'api-hidden': { viewers: [], approvers: 'security' },
};

const recorded = new Map();
let browser, oidc, url;

/** Only for an environment whose workflow has not started, and so will load this checkpoint. */
async function recordCheck(name, found) {
  await recorded.get(name).check(instant(Date.now()), found);
  await recorded.get(name).save();
}

const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  stack.config.console = { url, oidc: oidc.settings, access: { viewers: 'staff', approvers: 'sre' } };
  for (const name of Object.keys(FLEET)) stack.environment(name, { access: ACCESS[name] });
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  for (const [name, found] of Object.entries(FLEET)) {
    recorded.set(name, new RecordedChecks(openStore(config), config.environments.get(name)));
    await recordCheck(name, found);
  }
  Object.assign(stack.workerEnv, oidc.env);
  [browser] = await Promise.all([launchBrowser(), stack.start('up', '--port', new URL(url).port)]);
});
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const laptop = async () => ({
  cwd: stack.folder,
  env: {
    PATH: process.env.PATH,
    HOME: stack.folder,
    DRIFTWARDEN_SERVER: url,
    DRIFTWARDEN_TOKEN: await oidc.tokenOf('ada'),
  },
});
const pathsIn = async (name) => (await stack.status(name)).cases.map(({ path }) => path).sort();
const summary = (results) => results.map(({ environment, outcome }) => `${environment} ${outcome}`);

test('a script decides on what the inbox printed, and on nothing that came later', async () => {
  const filter = ['--env', 'script-*', '--by', 'capacity@example.com', '--attribute', 'instance_type'];
  const direct = await stack.run('inbox', ...filter, '--json');
  expect((await driftwarden(['inbox', ...filter, '--json'], await laptop())).json()).toEqual(direct.json());
  // As PowerShell saves a command's output.
  writeFileSync(join(stack.folder, 'seen.json'), `\uFEFF${direct.stdout.replaceAll('\n', '\r\n')}`, 'utf16le');
  await recordCheck('script-b', [resizedTo('p5.48xlarge')]);

  const approval = ['approve', '--path', 'revert-live', '--reason', 'the load test is over'];
  const blind = await driftwarden([...approval, ...filter], await laptop());
  expect([blind.code, blind.stderr]).toEqual([1, expect.stringContaining('no terminal')]);
  const unsigned = await stack.json(...approval, '--selection', 'seen.json');
  expect([unsigned.exit, unsigned.results[0].reason]).toEqual([2, expect.stringContaining('who have signed in')]);

  const send = async () => driftwarden([...approval, '--selection', 'seen.json', '--json'], await laptop());
  const first = await send();
  expect([first.code, summary(first.json().results)]).toEqual([2, ['script-a recorded', 'script-b refused']]);
  expect(summary((await send()).json().results)).toEqual(['script-a unchanged', 'script-b refused']);
  expect([await pathsIn('script-a'), await pathsIn('script-b')]).toEqual([[null, 'revert-live'], [null]]);

  const assigned = await stack.json('assign', '--selection', 'seen.json', '--to', 'capacity');
  expect(summary(assigned.results)).toEqual(['script-a recorded', 'script-b refused']);
});

test('a terminal shows the list, and the answer is for that list', async () => {
  async function answer(text, meanwhile = undefined) {
    const words = ['approve', '--env', 'terminal-*', '--path', 'revert-live', '--reason', 'over'];
    // `script` gives the command a terminal.
    const child = spawn('script', ['-qec', shellCommand(process.execPath, CLI, ...words), '/dev/null'], await laptop());
    const closed = once(child, 'close');
    let output = '';
    child.stdout.on('data', (data) => (output += data));
    await until('the question', () => output.includes('[y/N]'));
    await meanwhile?.();
    child.stdin.write(text);
    return { code: (await closed)[0], output };
  }
  const declined = await answer('\n');
  expect(declined.output).toMatch(
    /instance_type.*m5\.4xlarge.*t3\.micro.*for 2 cases in 2 environments.*Nothing was decided/s,
  );
  expect([declined.code, (await answer('\x04')).code, await pathsIn('terminal-a')]).toEqual([1, 1, [null]]);

  expect((await answer('y\n', () => recordCheck('terminal-b', [instance, port]))).code).toBe(0);
  expect([await pathsIn('terminal-a'), await pathsIn('terminal-b')]).toEqual([['revert-live'], [null, 'revert-live']]);
});

test('the API takes each case by the role in its environment, and shows no hidden one', async () => {
  const ada = new Visitor(url, { authorization: `Bearer ${await oidc.tokenOf('ada')}` });
  const listed = await ada.get('/api/inbox?environment=api-*');
  expect(listed.json().cases.map(({ environment }) => environment)).toEqual(['api-own', 'api-watched']);
  expect(listed.text).not.toContain('api-hidden');
  expect((await ada.get('/api/inbox?caller=pat')).status).toBe(400);

  const { cases } = await stack.json('inbox', '--env', 'api-*');
  const answer = await ada.post('/api/inbox/reject', { cases, reason: 'not yet', actor: 'somebody else' });
  expect(answer).toMatchObject({
    status: 409,
    results: [
      { outcome: 'refused', reason: 'There is no environment "api-hidden" that you may see.', phase: null },
      { outcome: 'recorded' },
      { outcome: 'refused', reason: expect.stringContaining('is not one of its approvers') },
    ],
  });
  const rejections = await until('the audit trail', async () => {
    const rows = (await ada.json('/api/audit.json?environment=api-own')).entries.filter(
      ({ type }) => type === 'rejected',
    );
    return rows.length > 0 && rows;
  });
  expect(rejections).toMatchObject([{ case: cases[1].id, actor: expect.stringMatching(/^ada/), subject: 'ada' }]);
  expect((await ada.post('/api/inbox/reject', { cases: Array(201).fill(cases[1]), reason: 'r' })).status).toBe(400);
});

async function signedIn(user, path, options) {
  const page = await openPage(browser, options);
  await page.goto(url + path);
  await page.getByLabel('User').fill(user);
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByRole('heading', { level: 1, name: /Inbox|Fleet/ }).waitFor();
  return page;
}

const decideOnTicked = (page) => page.getByRole('button', { name: 'Decide on the ticked cases' }).click();
const reasonOn = (page) => page.getByRole('textbox', { name: 'Reason', exact: true });

test("without JavaScript, the page takes one caller's edits through refusals to approval", async () => {
  const page = await signedIn('ada', '/', { javaScriptEnabled: false });
  await page.getByRole('link', { name: 'Inbox' }).click();
  await page.locator('summary').click();
  await page.getByRole('textbox', { name: 'Environment' }).fill('page-*');
  await page.getByLabel('Changed since').fill('last week');
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.getByRole('alert').filter({ hasText: 'how long ago' }).waitFor();
  await page.getByLabel('Changed since').fill('');
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.getByText('4 cases in 3 environments match').waitFor();
  expect(await page.locator('main').innerText()).toContain(MARKUP);

  await page.getByRole('button', { name: /Decide on these 3.*capacity@example\.com/ }).click();
  await page.getByLabel('Approve revert-live').check();
  await reasonOn(page).fill('<why>');
  await decideOnTicked(page);
  await page.getByRole('alert').filter({ hasText: 'placeholder' }).waitFor();
  expect([await reasonOn(page).inputValue(), await page.locator('[name=case]:checked').count()]).toEqual(['<why>', 3]);

  await recordCheck('page-b', [resizedTo('p5.48xlarge')]);
  await reasonOn(page).fill('the load test is over');
  await decideOnTicked(page);
  await page.getByRole('alert').filter({ hasText: '1 recorded, 2 refused' }).waitFor();
  expect(await page.locator('table').innerText()).toMatch(/page-b.*changed after you looked.*page-c.*adds \$12\.00/s);
  const changed = page.getByRole('listitem').filter({ hasText: 'Changed since you chose it' });
  expect(await changed.innerText()).toContain('p5.48xlarge');
  expect(await changed.getByRole('checkbox').isChecked()).toBe(false);
  expect(await reasonOn(page).inputValue()).toBe('the load test is over');

  await changed.getByRole('checkbox').check();
  await page.getByRole('checkbox', { name: /I accept that it adds/ }).check();
  await decideOnTicked(page);
  await page.getByRole('status').filter({ hasText: '2 recorded' }).waitFor();
  await page.getByRole('link', { name: 'Back to the inbox' }).click();
  await page.getByText('1 case in 1 environment matches').waitFor();
  expect(await Promise.all(['page-a', 'page-b', 'page-c'].map(pathsIn))).toEqual([
    [null, 'revert-live'],
    ['revert-live'],
    ['revert-live'],
  ]);
  await page.close();
});

test('each page is accessible on a desktop and on a phone, and a viewer can tick nothing', async () => {
  const page = await signedIn(
    'ada',
    '/inbox?environment=look-*&attribute=ingress&attribute=delay_seconds&attribute=instance_type',
  );
  const desktop = page.viewportSize();
  const problems = [];
  async function examine() {
    problems.push(...(await accessProblems(page)));
    await page.setViewportSize(PHONE);
    await page.emulateMedia({ colorScheme: 'dark' });
    problems.push(...(await accessProblems(page)));
    await page.setViewportSize(desktop);
    await page.emulateMedia({ colorScheme: 'light' });
  }
  await page.getByText('1 case matches only in part').waitFor();
  for (const box of await page.locator('[name=case]').all()) await box.check();
  await examine();
  await decideOnTicked(page);
  await page.getByLabel('Approve revert-live').check();
  await reasonOn(page).fill('over');
  await decideOnTicked(page);
  await page.getByRole('alert').filter({ hasText: '1 recorded, 2 refused' }).waitFor();
  await examine();
  expect([problems, page.faults]).toEqual([[], []]);
  await page.close();

  const viewer = await signedIn('vera', '/inbox?environment=look-*');
  expect([
    await viewer.getByText('view only').count(),
    await viewer.locator('[name=case], [name=group]:is(button)').count(),
  ]).toEqual([2, 0]);
  await viewer.close();
});
