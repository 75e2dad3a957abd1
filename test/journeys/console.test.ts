import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { accessProblems, launchBrowser, openPage } from '../support/browser.js';
import { consoleOf, Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider, secretVariable, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const PHONE = { width: 360, height: 740 };

let browser, gate, oidc, repository;
const stack = useStack(async () => {
  gate = await startGate();
  const marked = `resource "local_file" "motd" {\n  for_each = toset(["${MARKUP}"])\n  filename = "${stack.folder}/motd.txt"\n  content  = "hello"\n}\n`;
  repository = stack.repository('prod', {
    'base.tf': localBackend(stack, 'prod') + localProvider() + gate.hcl + secretVariable,
    'main.tf': marked + file(stack, 'key', 'var.password'),
  });
  stack.environment('prod', { branchPoll: '1s' });
  [browser] = await Promise.all([launchBrowser(), repository.apply(), stack.start()]);
});
afterEach(() => gate.open());
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const untilPhase = (page, phase) => page.locator('.heading .badge', { hasText: phase }).waitFor();
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

/** In light on a desktop, and in dark on a phone. */
async function expectAccessible(page) {
  const desktop = page.viewportSize();
  const problems = await accessProblems(page);
  await page.setViewportSize(PHONE);
  await page.emulateMedia({ colorScheme: 'dark' });
  problems.push(...(await accessProblems(page)));
  await page.setViewportSize(desktop);
  await page.emulateMedia({ colorScheme: 'light' });
  expect(problems).toEqual([]);
}

const step = journey();

describe('on loopback', () => {
  let page, url;
  step.setUp(async () => {
    url = consoleOf(stack.printed);
    page = await openPage(browser, { reducedMotion: 'reduce' });
  });

  step('a page follows a running plan with no reload, and keeps what is being typed', async () => {
    rmSync(join(stack.folder, 'motd.txt'));
    await page.goto(url);
    await page.keyboard.press('j');
    await page.keyboard.press('Enter');
    await untilPhase(page, 'Never checked');
    gate.held = true;
    await press(page, 'Check now');
    await page.getByText('A check is requested').waitFor();
    await page.getByText('Pause checks').click();
    await page.getByRole('textbox', { name: 'Reason', exact: true }).fill('half a thought');

    await page.getByText(/A plan is running.*Terraform plan/s).waitFor();
    gate.open();
    await untilPhase(page, 'Needs approval');
    expect(await page.evaluate('document.activeElement.value')).toBe('half a thought');
    await expectAccessible(page);
  });

  step('from the fleet page, through an approval and its patch, to verified', async () => {
    await page.goto(url);
    await expectAccessible(page);
    await page.getByLabel('Search').fill('nowhere');
    await page.getByText('No environment matches').waitFor();
    await page.getByLabel('Search').fill('motd');
    await page.getByRole('link', { name: /local_file\.motd/ }).click();
    await untilPhase(page, 'Needs approval');
    expect(await page.locator('.finding h3').innerText()).toBe(`local_file.motd["${MARKUP}"]`);

    await page.getByLabel('update-code').check();
    await expectAccessible(page);
    await page.getByLabel('Who made the change').fill(`<b>the clean-up job</b>`);
    await page.getByRole('textbox', { name: 'Reason', exact: true }).fill('nobody reads it');
    await page.getByLabel('Your name').first().fill('lee');
    await press(page, 'Approve');
    await untilPhase(page, 'Needs a merge');
    expect(await page.locator('.diff del').first().innerText()).toContain('-');
    expect(await page.locator('.summary').innerText()).toContain('<b>the clean-up job</b>, as lee says');
    expect(await page.locator('main img, main b:text("clean-up")').count()).toBe(0);
    await expectAccessible(page);

    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('link', { name: 'Download' }).click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toContain('diff --git');
    repository.git('apply', '--index', await download.path());
    repository.commit({});
    await untilPhase(page, 'Verified');
    expect((await stack.status('prod')).lastReconcile.outcome).toBe('verified');

    await page.getByRole('link', { name: 'History' }).click();
    await page.getByRole('row', { name: /local_file\.motd.*Verified.*update-code.*by lee/s }).waitFor();
    await expectAccessible(page);
  });

  step('findings that change do not slide in under the form, and an approval of the old ones is refused', async () => {
    repository.commit({ 'more.tf': data('more', `{ size = "small", copy = "is ${CANARY}" }`) });
    const [{ id }] = (await stack.check('prod')).status.cases;
    await page.goto(`${url}/environments/prod/cases/${id}`);
    await page.getByLabel('apply-code').check();
    await page.getByRole('textbox', { name: 'Reason', exact: true }).fill('small is fine');

    repository.commit({ 'more.tf': data('more', `{ size = "huge", copy = "is ${CANARY}" }`) });
    await stack.check('prod');
    await page.getByRole('link', { name: 'See what changed' }).waitFor();
    expect(await page.content()).not.toContain('huge');
    await press(page, 'Approve');
    await page
      .getByRole('alert')
      .filter({ hasText: /Refused.*changed after you looked/s })
      .waitFor();
    expect(await page.locator('.changes').innerText()).toMatch(/What you saw.*small.*What it is now.*huge/s);
    expect(await page.getByRole('textbox', { name: 'Reason', exact: true }).inputValue()).toBe('small is fine');
    expect((await stack.status('prod')).cases[0].path).toBeNull();
  });

  step('nothing came from another host, and the secret is on no page', async () => {
    expect([page.faults, [...page.hosts]]).toEqual([[], [new URL(url).host]]);
    await page.close();
    const { id } = (await stack.status('prod')).lastCheck;
    expect(
      readFileSync(join(stack.folder, `.driftwarden/store/environments/prod/checks/${id}/plan.json`), 'utf8'),
    ).toContain(CANARY);
    const found = await new Visitor(url).crawl('/api/environments', '/api/history', '/api/checks', '/metrics');
    expect([...found.keys()]).toEqual(
      expect.arrayContaining([`/api/environments/prod/checks/${id}`, '/api/audit.csv']),
    );
    expect(
      [...found].filter(([, { status, text }]) => status !== 200 || text.includes(CANARY)).map(([path]) => path),
    ).toEqual([]);
    for (const path of [`checks/${id}/plan.json`, `checks/${id}%2Fplan.json`, `cases/..%2Fchecks%2F${id}%2Fplan`])
      expect((await fetch(`${url}/api/environments/prod/${path}`)).status).toBe(404);
  });
});

describe('with sign-in', () => {
  let url, address;
  step.setUp(async () => {
    url = `http://127.0.0.1:${await getPort()}`;
    oidc = await OidcServer.start({ vera: { groups: ['staff'] }, ada: { groups: ['staff', 'sre'] } }, url);
    stack.config.console = { url, oidc: oidc.settings, access: { viewers: 'staff' } };
    stack.environment('prod', { access: { approvers: 'sre' } });
    await stack.startConsole(oidc.env, '--port', new URL(url).port);
    address = `${url}/environments/prod/cases/${(await stack.status('prod')).cases[0].id}`;
  });

  async function signedIn(user) {
    const page = await openPage(browser);
    await page.goto(address);
    await page.getByLabel('User').fill(user);
    await press(page, 'Continue');
    await untilPhase(page, 'Needs approval');
    return page;
  }

  step('a viewer reads the case and cannot approve it', async () => {
    const page = await signedIn('vera');
    await page.getByText('Only its approvers can make decisions').waitFor();
    expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);
    const approval = { path: 'apply-code', digest: (await stack.status('prod')).cases[0].digest, reason: 'r' };
    const status = await page.evaluate(async (fields) => {
      const csrf = document.querySelector('[name=csrf]').value;
      return (await fetch('', { method: 'POST', body: new URLSearchParams({ ...fields, csrf, decision: 'approve' }) }))
        .status;
    }, approval);
    expect([status, (await stack.status('prod')).cases[0].path]).toEqual([403, null]);

    await press(page, 'Sign out');
    await page.getByText('You have signed out').waitFor();
    expect(await page.evaluate(async () => (await fetch('/api/me')).status)).toBe(401);
    await page.close();
  });

  step('an approver is recorded under the name that they signed in with, and verifies from the page', async () => {
    const page = await signedIn('ada');
    await page.getByLabel('apply-code').check();
    await page.getByRole('textbox', { name: 'Reason', exact: true }).fill('huge is fine');
    await press(page, 'Approve');
    await untilPhase(page, 'Needs an apply');
    await repository.apply();
    await press(page, 'Verify now');
    await untilPhase(page, 'Verified');
    expect(await page.locator('.timeline').innerText()).toContain('Approved by ada@example.com');
    expect(page.faults).toEqual([]);
  });
});
