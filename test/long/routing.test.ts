import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { PagerDutyEvents, ROUTING_KEYS } from '../../sandbox/hooks/pager-duty.js';
import { HookServer, URL_SECRET } from '../../sandbox/hooks/server.js';
import { TEAMS_SIGNATURE, TeamsWorkflow } from '../../sandbox/hooks/teams.js';
import { until } from '../../sandbox/processes.js';
import { DAY, HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { journey } from '../support/journey.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const CONSOLE = 'https://drift.example.com';
const NAMES = ['prod', 'dev'];
let hooks: HookServer, teams: TeamsWorkflow, pager: PagerDutyEvents, prod, orphan, digestAt: number;

function configure(digestTime: number) {
  const pagerDuty = { eventsUrl: pager.eventsUrl };
  const routes = {
    platform: { owners: 'platform-team', slack: true, digest: { at: instant(digestTime).slice(11, 16) } },
    oncall: { owners: 'platform-team', minRisk: 'medium', pagerDuty: { ...pagerDuty, keyEnv: 'OTHER_KEY' } },
    data: { owners: 'data-team', minRisk: 'medium', teams: true, pagerDuty },
  };
  const ownerRules = [
    { address: 'terraform_data.*', owner: 'data-team' },
    { address: 'aws_route.*', owner: 'network-team' },
  ];
  for (const name of NAMES) stack.environment(name, { ownerRules, notify: { routes, groupFor: '1s' } });
}

const stack = useStack(async () => {
  hooks = await HookServer.start();
  teams = await TeamsWorkflow.start();
  pager = await PagerDutyEvents.start();
  const keys = { PAGERDUTY_ROUTING_KEY: ROUTING_KEYS.usual, OTHER_KEY: ROUTING_KEYS.other };
  Object.assign(stack.workerEnv, hooks.env, teams.env, keys);
  for (const name of NAMES) {
    const main = localBackend(stack, name) + localProvider() + file(stack, name);
    const repository = stack.repository(name, { 'main.tf': main, 'app.tf': data('app', 1) });
    await repository.apply();
    if (name === 'prod') prod = repository;
  }
  stack.config.console = { url: CONSOLE };
  // With hours, a case has an hour or more, so none falls due during the test.
  stack.config.owners = Object.fromEntries(
    ['platform-team', 'data-team'].map((name) => [name, { hours: '09:00-17:00' }]),
  );
  configure(Date.now() + 12 * HOUR);
  await stack.startTemporal();
  await stack.start();
});
afterAll(() => {
  for (const server of [hooks, teams, pager]) server.stop();
});

const slack = () => hooks.received.slack.map(({ json }) => json['text']);
const waiting = async (name) =>
  (await stack.status(name)).notifications.filter(({ pending }) => pending).map(({ channel }) => channel);

const step = journey();

step(
  'a case with a risk reaches only its owner at once, and is due before those that wait for the digest',
  async () => {
    for (const name of NAMES) rmSync(join(stack.folder, `${name}.txt`));
    prod.commit({ 'app.tf': '' });
    await stack.check('dev');
    const { cases } = (await stack.check('prod')).status;
    digestAt = (Math.floor(Date.now() / MINUTE) + 1) * MINUTE;
    orphan = cases.find(({ owner }) => owner === 'data-team');
    const harmless = cases.find(({ owner }) => owner === 'platform-team');
    expect(Date.parse(harmless.waiting.due) - Date.parse(orphan.waiting.due)).toBe(7 * DAY);

    await until('the card and the incident', () => teams.cards.length && pager.open.length);
    const link = `${CONSOLE}/environments/prod/cases/${orphan.id}`;
    expect(pager.alerts).toMatchObject([{ routing_key: ROUTING_KEYS.usual, links: [{ href: link }] }]);
    expect(JSON.stringify(teams.cards)).toContain(link);
    expect(JSON.stringify(teams.cards)).not.toContain(harmless.id);
    expect([slack(), await waiting('dev')]).toEqual([[], ['routes.platform.slack.digest']]);
  },
);

step('a reassignment tells the new owner and moves the incident, although the worker is killed meanwhile', async () => {
  pager.outage = 'lost';
  await stack.json('assign', 'prod', orphan.id, 'platform-team', '--as', 'lee');
  await until("the new owner's incident", () => pager.alerts.length === 2);
  await stack.untilStatus('prod', ({ notifications }) =>
    notifications.some(({ channel, sentAt }) => channel === 'routes.platform.slack' && sentAt),
  );
  await stack.stopWorker('SIGKILL');
  pager.outage = undefined;
  await stack.start();
  await until('the first incident to be resolved', () => pager.open.length === 1);
  expect(pager.alerts).toMatchObject([{ isOpen: false }, { isOpen: true, routing_key: ROUTING_KEYS.other }]);
  expect([slack(), teams.cards.length]).toEqual([['prod: 1 case reassigned'], 1]);
});

step('the incident resolves itself when the code has the resource again', async () => {
  prod.commit({ 'app.tf': data('app', 1) });
  await stack.check('prod');
  await until('the incident to be resolved', () => pager.open.length === 0);
  expect(pager.alerts).toHaveLength(2);
});

step('doctor names the owner whom no channel reaches', async () => {
  Object.assign(stack.machine.env, stack.workerEnv);
  const { stdout } = await stack.run('doctor', 'dev');
  expect(stdout.match(/No channel reaches \S+/g)).toEqual(['No channel reaches network-team']);
  expect(stdout).toMatch(/ok +dev notify\.routes\.data\.teams.*ok +dev notify\.routes\.data\.pagerDuty/s);
});

step('the digest has outlived the worker, and is one message for both environments', async () => {
  configure(digestAt);
  await stack.stopWorker();
  await stack.start();
  for (const name of NAMES) await stack.check(name);
  await until('the digest', () => slack().length > 1, 2 * MINUTE);
  for (const name of NAMES) await until('an empty outbox', async () => (await waiting(name)).length === 0);
  expect(slack().slice(1)).toEqual([expect.stringMatching(/^Daily summary of \w+, \w+: new drift in 2 cases/)]);
  expect(Date.now()).toBeGreaterThanOrEqual(digestAt);
});

step('no URL or key reaches a log, the store or a history', async () => {
  const everything = [stack.printed, stack.storedText(), await stack.historyText()].join();
  const secrets = [URL_SECRET, TEAMS_SIGNATURE, ...Object.values(ROUTING_KEYS)];
  expect([secrets.filter((secret) => everything.includes(secret)), teams.failedRuns]).toEqual([[], []]);
});
