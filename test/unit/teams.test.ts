import { jest } from '@jest/globals';
import { TEAMS_SIGNATURE, TeamsWorkflow } from '../../sandbox/hooks/teams.js';
import { MINUTE, SECOND } from '../../src/domain/time.js';
import { openNotifiers } from '../../src/modules/notifiers/index.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, postOffice, running } from '../support/notifying.js';
import { reconcile, seen } from '../support/reconcile.js';

const { folder } = scratchFolder();
const config = configWith({ notify: { teams: true, groupFor: '0' } }, 'prod', {
  console: { url: 'https://d.example' },
});
let teams: TeamsWorkflow, now: number;
beforeEach(async () => {
  teams = await TeamsWorkflow.start();
  now = Date.parse(at(10));
  jest.spyOn(Date, 'now').mockImplementation(() => now);
});
afterEach(() => {
  jest.restoreAllMocks();
  teams.stop();
});

async function cardFor(cases) {
  await postOffice(folder, config, teams.env).tell(reconcile(cases).state);
  expect([teams.failedRuns, teams.cards.length]).toEqual([[], 1]);
  return teams.cards[0];
}

test("a card links to each case, and a person's text is neither a link, a mention nor a function", async () => {
  const title = '[pay](https://evil.example) **now** <at>General</at> {{DATE(2030-01-01T00:00:00Z)}}\n# \u202e';
  const card = await cardFor([seen({ title })]);
  const written = JSON.stringify(card);
  expect(written.match(/(?<="url":")[^"]+/g)).toEqual([
    'https://d.example/environments/prod/cases/c1',
    'https://d.example/environments/prod',
  ]);
  expect(written).not.toMatch(/<\/?at>|\{\{|\u202e/);
  const [run] = card.body[1]['items'][0].inlines;
  expect([run.type, run.text.replaceAll('\u200b', '')]).toEqual([
    'TextRun',
    'New drift, case c1: [pay](https://evil.example) **now** <at>General</at> {{DATE(2030-01-01T00:00:00Z)}}␊# <U+202E>',
  ]);
});

test.each(['a', '語', '"', '😀'])(
  '200 long cases of %s fit in a card, which says how many were cut',
  async (letter) => {
    const long = letter.repeat(2000);
    const facts = { title: long, callers: [long], risks: [{ kind: 'exposure', reason: long }] };
    const card = await cardFor(Array.from({ length: 200 }, (_, index) => seen({ ...facts, id: `c${index}` })));
    const shown = card.body.filter(({ type }) => type === 'Container').length;
    expect(shown).toBeGreaterThan(1);
    expect(JSON.stringify(card.body.at(-1))).toContain(`and ${200 - shown} more events, cut to fit`);
  },
);

test('the 26th card in five minutes waits, since the workflow would take it and drop it', async () => {
  const office = postOffice(folder, config, teams.env);
  const run = reconcile();
  for (let count = 0; count < 26; count++) {
    await office.save(run.state);
    run.send('assign', { case: 'c1', owner: `o${count}`, actor: 'lee' });
  }
  const wait = await office.drain('teams');
  expect([teams.cards.length, wait > 5 * MINUTE]).toEqual([25, true]);
  now += wait;
  expect([await office.drain('teams'), teams.cards.length, teams.failedRuns]).toEqual([null, 26, []]);
});

test.each([
  [{ isOn: false }, (url) => url, 'answered 400 at the URL in TEAMS_WEBHOOK_URL. Check that the workflow is turned on'],
  [{}, (url) => url.split('&')[0], 'answered 401 at the URL in TEAMS_WEBHOOK_URL. Let "Anyone"'],
  [{}, (url) => url.replace('0f1e', 'gone'), 'answered 404 at the URL in TEAMS_WEBHOOK_URL. Make a new workflow'],
  [{ outage: [200] }, (url) => url, 'Teams answered 200'],
  [{ outage: [429, 'Throttled', { 'retry-after': '5' }] }, (url) => url, 'over its rate limit'],
])('a workflow with %j is tried again, and its URL is not shown', async (change, edit, problem) => {
  Object.assign(teams, change);
  const office = postOffice(folder, config, { TEAMS_WEBHOOK_URL: edit(teams.env.TEAMS_WEBHOOK_URL) });
  await office.save(reconcile().state);
  expect(await office.drain('teams')).toBe(5 * SECOND);
  const record = await office.store.outbox.record('prod', 'teams');
  expect(record.failure.problem).toContain(problem);
  expect(JSON.stringify([record, office.logged])).not.toContain(TEAMS_SIGNATURE);
});

test('an examination runs no workflow, and names a retired connector without calling it', async () => {
  const examine = async (env, signal) =>
    (await openNotifiers(config.environments.get('prod'), env)).get('teams').examine([], signal);
  expect((await examine(teams.env, running())).found).toContain('answers');
  expect([teams.cards, teams.failedRuns]).toEqual([[], []]);
  // With this signal, no request could leave.
  const connector = { TEAMS_WEBHOOK_URL: 'https://acme.webhook.office.com/webhookb2/x' };
  await expect(examine(connector, AbortSignal.abort())).rejects.toThrow('Office 365 connector, and those are retired');
});
