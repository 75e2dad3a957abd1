// What becomes of a form when its case changes, its session ends or its answer is lost. Checks are recorded.
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { loadConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { DAY, instant } from '../../src/domain/time.js';
import { inspect } from '../../src/operator/inspect.js';
import { accessProblems, launchBrowser } from '../support/browser.js';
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
import { fixture } from '../support/cli.js';
import { edited, findingOf } from '../support/plans.js';
import { useStack } from '../support/stack.js';

const MODES = [
  ['with a script', 'live'],
  ['without a script', 'plain'],
];
const WORDS = 'half a <b>thought</b>';

const resized = (size) => findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size } }));
const { findings } = await inspect({
  file: fixture('azure-orphans/plan.json'),
  inventory: fixture('azure-orphans/inventory.json'),
  auditLogs: [],
  known: { pipeline: [], service: [], person: [] },
});
const container = findings.find(({ cause, untracked }) => cause === 'orphaned' && untracked?.length);

function holding(count) {
  const items = Array.from({ length: count }, (_, at) => ({ ...container.contents.items[0], id: `inside-${at}` }));
  return { ...container, untracked: items.map(({ id }) => id), contents: { ...container.contents, items } };
}

/** Each test has an environment of its own in each mode. */
const FIRST_FINDINGS = {
  changed: resized('large'),
  gone: resized('large'),
  swapped: holding(3),
  grown: holding(3),
  back: resized('large'),
  ended: resized('large'),
  tabs: resized('large'),
  lost: resized('large'),
  paused: resized('large'),
  inbox: resized('large'),
};

const recorded = new Map();
const pages = {};
let browser, oidc, url;

/** Only for an environment whose workflow has not started, and so will load this checkpoint. */
async function record(name, found) {
  await recorded.get(name).check(instant(Date.now()), found);
  await recorded.get(name).save();
}

async function approveAsLee(name, path) {
  const checks = recorded.get(name);
  const [{ id, digest }] = checks.state.cases;
  const approval = { case: id, digest, path, actor: 'lee', reason: 'the lab is over' };
  expect(checks.send('approve', approval, instant(Date.now()))).toMatchObject({ accepted: true });
  await checks.save();
}

const stack = useStack(async () => {
  url = `http://127.0.0.1:${await getPort()}`;
  oidc = await OidcServer.start({ ada: { groups: ['sre'] } }, url);
  stack.config.console = { url, oidc: oidc.settings, access: { approvers: 'sre' } };
  const fleet = Object.entries(FIRST_FINDINGS).flatMap(([name, finding]) =>
    MODES.map(([, mode]) => [`${name}-${mode}`, finding]),
  );
  for (const [name] of fleet) stack.environment(name);
  const config = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  for (const [name, finding] of fleet) {
    recorded.set(name, new RecordedChecks(openStore(config), config.environments.get(name)));
    await record(name, [finding]);
  }
  Object.assign(stack.workerEnv, oidc.env);
  [browser] = await Promise.all([launchBrowser(), stack.start('up', '--port', new URL(url).port)]);
  pages.live = await signedIn(browser, url, 'ada');
  pages.plain = await signedIn(browser, url, 'ada', { javaScriptEnabled: false });
});
afterEach(() => expect(pages.live.faults).toEqual([]));
afterAll(() => browser?.close());
afterAll(() => oidc?.stop());

const idOf = (name) => recorded.get(name).state.cases[0].id;
const addressOf = (name) => `${url}/environments/${name}/cases/${idOf(name)}`;
const show = (name) => stack.json('show', name, idOf(name));
const notesOn = async (name) =>
  (await show(name)).timeline.filter(({ type }) => type === 'note').map(({ text }) => text);
const textsOn = async (page) =>
  (await Promise.all((await page.locator('textarea').all()).map((field) => field.inputValue()))).filter(Boolean);

const APPROVAL = { path: 'revert-live', caller: 'pat', reason: WORDS };

describe.each(MODES)('%s', (_, mode) => {
  const isLive = mode === 'live';

  async function open(kind) {
    const name = `${kind}-${mode}`;
    await pages[mode].goto(addressOf(name));
    return { name, page: pages[mode] };
  }

  test('"See what changed" and a refusal keep the whole form', async () => {
    const { name, page } = await open('changed');
    await fillIn(page, 'approve', APPROVAL);
    await record(name, [resized('huge')]);
    if (isLive) await clickThrough(page, page.getByRole('link', { name: 'See what changed' }));
    else await send(page, 'approve');
    expect(await page.locator('.changes').innerText()).toMatch(/large.*huge/s);
    expect(await fieldOf(page, 'approve', 'caller').inputValue()).toBe('pat');
    const [sent] = await Promise.all([
      page.waitForRequest((request) => request.method() === 'POST'),
      send(page, 'approve'),
    ]);
    const copy = await page.request.post(sent.url(), { data: sent.postData(), maxRedirects: 0 });
    expect(copy.headers().location).toMatch(/done=again$/);
    expect((await show(name)).approval).toMatchObject(APPROVAL);
    expect([await textsOn(page), await typedCard(page).count()]).toEqual([[], 0]);
  });

  test('a plain note does not become the note that closes the case', async () => {
    const { name, page } = await open('gone');
    await fillIn(page, 'note', { text: WORDS });
    await record(name, []);
    if (!isLive) await send(page, 'note');
    await untilPhase(page, 'awaiting-note');
    expect(await typedCard(page).innerText()).toContain(WORDS);
    expect([await textsOn(page), await page.locator('.changes').count()]).toEqual([[], 1]);
    expect([(await show(name)).phase, await notesOn(name)]).toEqual(['awaiting-note', []]);
    if (isLive) expect(await accessProblems(page)).toEqual([]);

    await fillIn(page, 'answer', { text: 'pat put it back' });
    await send(page, 'answer');
    expect(await show(name)).toMatchObject({ open: false });
  });

  test('the reason for a disown does not become the reason for a destroy', async () => {
    const { name, page } = await open('swapped');
    await fillIn(page, 'approve', { path: 'disown', reason: WORDS });
    await approveAsLee(name, 'apply-code');
    if (!isLive) await send(page, 'approve');
    await formFor(page, 'second').waitFor();
    expect(await page.locator('.changes').innerText()).toMatch(/lee.*the lab is over/s);
    expect(await typedCard(page).innerText()).toContain(WORDS);
    expect(await textsOn(page)).toEqual([]);
    expect((await show(name)).approval).toMatchObject({ path: 'apply-code', actor: 'lee' });
  });

  test('a destroy that has grown says so, keeps its reason and asks for each tick again', async () => {
    await approveAsLee(`grown-${mode}`, 'apply-code');
    const { name, page } = await open('grown');
    await fillIn(page, 'second', { reason: WORDS });
    for (const box of await formFor(page, 'second').getByRole('checkbox').all()) await box.check();
    await record(name, [holding(5)]);
    if (!isLive) await send(page, 'second');
    expect(await page.locator('.changes').innerText()).toMatch(/Untracked.*\b3\b.*\b5\b/);
    expect(await fieldOf(page, 'second', 'acceptUntracked').getAttribute('value')).toBe('5');
    expect(await formFor(page, 'second').locator(':checked').count()).toBe(0);
    expect(await fieldOf(page, 'second', 'reason').inputValue()).toBe(WORDS);
    expect((await show(name)).approval.second).toBeUndefined();
  });

  test('a note that is sent again after going Back is recorded once, and no other form gets its text', async () => {
    const { name, page } = await open('back');
    for (let round = 0; round < 2; round++) {
      await fillIn(page, 'note', { text: WORDS });
      await send(page, 'note');
      expect(await page.getByRole('status').innerText()).toMatch(round ? /already/ : /is recorded/);
      await page.goBack();
    }
    expect(await notesOn(name)).toEqual([WORDS]);

    await fillIn(page, 'note', { text: '' });
    await fillIn(page, 'approve', APPROVAL);
    await send(page, 'approve');
    await page.goBack();
    await untilPhase(page, 'awaiting-revert');
    expect(await textsOn(page)).toEqual([]);
  });

  /** From the page that says that the session has ended. */
  async function signInAndSendAgain(page) {
    expect(await typedCard(page).innerText()).toContain(WORDS);
    const [tab] = await Promise.all([
      page.context().waitForEvent('page'),
      page.getByRole('link', { name: /Sign in/ }).click(),
    ]);
    await tab.locator('.heading').waitFor();
    await tab.close();
    await clickThrough(page, page.getByRole('button', { name: 'Send it again' }));
  }

  test('an approval that is sent after the session has ended is kept through the sign-in', async () => {
    const { name, page } = await open('ended');
    await fillIn(page, 'approve', APPROVAL);
    await expireSession(page);
    await send(page, 'approve');
    expect((await show(name)).approval).toBeNull();
    await signInAndSendAgain(page);
    expect((await show(name)).approval).toMatchObject({ ...APPROVAL, actor: 'ada@example.com' });
    expect(await typedCard(page).count()).toBe(0);
  });

  test("so is the inbox's decision", async () => {
    const name = `inbox-${mode}`;
    const page = pages[mode];
    await page.goto(`${url}/inbox?environment=${name}`);
    await clickThrough(page, page.locator('button[name=group]'));
    await page.locator('[name=path][value=reject]').check();
    await page.locator('[name=reason]').fill(WORDS);
    await expireSession(page);
    await clickThrough(page, page.locator('form.decision').getByRole('button'));
    await signInAndSendAgain(page);
    expect((await show(name)).rejection).toMatchObject({ reason: WORDS });
    expect(await typedCard(page).count()).toBe(0);
  });

  test("a form with another browser's token comes back filled in, and can then be sent", async () => {
    const { name, page } = await open('tabs');
    await fillIn(page, 'approve', APPROVAL);
    const other = await signedIn(browser, url, 'ada');
    const token = await fieldOf(page, 'approve', 'csrf').inputValue();
    await page.context().addCookies(await other.context().cookies());
    await other.close();
    if (!isLive) await send(page, 'approve');
    await page.locator(`[name=csrf][value="${token}"]`).first().waitFor({ state: 'detached' });
    expect([await textsOn(page), (await show(name)).approval]).toEqual([[WORDS], null]);
    await send(page, 'approve');
    expect((await show(name)).approval).toMatchObject(APPROVAL);
  });

  test("a pause does not become a change of somebody else's", async () => {
    const name = `paused-${mode}`;
    const page = pages[mode];
    await page.goto(`${url}/environments/${name}`);
    await fillIn(page, 'pause', { reason: WORDS });
    const freeze = { actor: 'lee', reason: 'the freeze', until: instant(Date.now() + DAY) };
    recorded.get(name).send('pause', freeze, instant(Date.now()));
    await recorded.get(name).save();
    if (!isLive) await send(page, 'pause');
    expect(await typedCard(page).innerText()).toContain(WORDS);
    expect(await fieldOf(page, 'change-pause', 'reason').inputValue()).toBe('the freeze');
    expect((await stack.status(name)).paused).toMatchObject(freeze);
  });

  test('a pause outlasts a link and a lost connection, and is recorded once', async () => {
    const name = `lost-${mode}`;
    const page = pages[mode];
    const address = `${url}/environments/${name}`;
    await page.goto(address);
    await fillIn(page, 'pause', { reason: WORDS });
    await clickThrough(page, page.getByRole('link', { name: 'History' }));
    await page.goBack();
    expect(await fieldOf(page, 'pause', 'reason').inputValue()).toBe(WORDS);

    await fillIn(page, 'pause', {});
    let sent;
    await page.route(`**/${name}`, (route) => {
      if (route.request().method() !== 'POST') return route.continue();
      sent = route.request().postData();
      return route.abort();
    });
    await send(page, 'pause');
    await page.unrouteAll();
    await page.goto(address);
    expect(await fieldOf(page, 'pause', 'reason').inputValue()).toBe(isLive ? WORDS : '');

    // The browser's error page offers to send the form again.
    const post = () => page.request.post(address, { data: sent, maxRedirects: 0 });
    const answers = await Promise.all([post(), post()]);
    expect(answers.map((answer) => answer.headers().location.split('done=')[1]).sort()).toEqual(['again', 'pause']);
  });
});
