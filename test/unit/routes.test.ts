import { jest } from '@jest/globals';
import { HookServer } from '../../sandbox/hooks/server.js';
import { buildNotice } from '../../src/domain/notify/notice.js';
import { nextDigestAt } from '../../src/domain/notify/routes.js';
import { DAY, HOUR, instant, MINUTE, SECOND } from '../../src/domain/time.js';
import { dueTime } from '../../src/domain/triage/due-time.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import { openNotifiers } from '../../src/modules/notifiers/index.js';
import { issueNotifier } from '../../src/modules/notifiers/issue/notifier.js';
import { withLinks } from '../../src/services/notify/page.js';
import { examineRoutes } from '../../src/services/notify/routing.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, fleetWith, OPEN_PORT, postOffice, running, STRANGER } from '../support/notifying.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const { folder } = scratchFolder();
const CONSOLE = { console: { url: 'https://drift.example.com' } };
let hooks: HookServer, now: number;
beforeEach(async () => {
  hooks = await HookServer.start();
  now = Date.parse(at(10));
  jest.spyOn(Date, 'now').mockImplementation(() => now);
});
afterEach(() => {
  jest.restoreAllMocks();
  hooks.stop();
});

const headlines = () => hooks.received.slack.map(({ json }) => json['text']);
const caseOf = (owner, risks = [], id = 'c1') => seen({ id, risks }, { owner });
const slackAt = (urlEnv) => ({ slack: { urlEnv } });

function opened(environment, ...cases) {
  const run = reconcile(cases);
  run.state.environment = environment;
  return run;
}

describe('routes', () => {
  const network = { owners: 'Network', ...slackAt('NETWORK') };
  const team = { owners: 'team', ...slackAt('TEAM') };
  const told = (notify, run) => postOffice(folder, configWith({ notify }), {}).save(run.state);

  test.each([
    [{ slack: true, routes: { network } }, 'network', [], ['routes.network.slack']],
    [{ slack: true, routes: { network } }, 'team', [], ['slack']],
    [{ webhook: true, routes: { network } }, 'network', [], ['routes.network.slack', 'webhook']],
    [{ slack: true, routes: { network: false } }, 'network', [], ['slack']],
    [{ slack: true, routes: { network: { ...network, minRisk: 'high' } } }, 'network', [STRANGER], ['slack']],
    [{ slack: true, digest: true }, 'team', [], ['slack.digest']],
    [{ slack: true, digest: true }, 'team', [STRANGER], ['slack']],
    [{ slack: true, digest: true, minRisk: 'high' }, 'team', [STRANGER], ['slack.digest']],
    [{ slack: true, digest: true, minRisk: 'high' }, 'team', [STRANGER, OPEN_PORT], ['slack']],
    [{ slack: true, minRisk: 'medium' }, 'team', [], []],
    [{ routes: { network, team } }, 'newcomer', [], ['routes.team.slack']],
    [{ routes: { network: { ...network, minRisk: 'high' }, team } }, 'network', [STRANGER], ['routes.team.slack']],
    [{ routes: { network: { ...network, minRisk: 'high' }, team } }, 'network', [], []],
    [{ routes: { network, all: slackAt('NETWORK') } }, 'network', [], ['routes.network.slack']],
  ])('%j sends a case of %s with %j to %j', async (notify, owner, risks, expected) => {
    expect(await told(notify, reconcile([caseOf(owner, risks)]))).toEqual(expected);
  });

  test.each([
    [{ slack: true, digest: true, minRisk: 'high' }, 'slack'],
    [{ routes: { network: { ...network, digest: true } } }, 'routes.network.slack'],
  ])('with %j, a failed check and an apply that nobody approved are sent at once', async (notify, channel) => {
    const failed = reconcile([]);
    failed.fail();
    expect(await told(notify, failed)).toEqual([channel]);
    const overtaken = reconcile();
    overtaken.state.unsavedJournal = [];
    overtaken.plan(gone('converged', true));
    expect(await told(notify, overtaken)).toEqual([channel]);
  });

  test('each owner gets only their own cases, a reassignment tells the new owner, and so does the ending', async () => {
    const env = { NETWORK: hooks.env.SLACK_WEBHOOK_URL, TEAM: hooks.env.SLACK_WEBHOOK_URL };
    const office = postOffice(folder, configWith({ notify: { groupFor: '0', routes: { network, team } } }), env);
    const run = reconcile([caseOf('team'), caseOf('network', [], 'c2')]);
    await office.tell(run.state);
    expect(hooks.received.slack.map(({ body }) => body.match(/case c\d/g))).toEqual([['case c2'], ['case c1']]);
    run.send('assign', { case: 'c1', owner: 'network', actor: 'lee' });
    expect(await office.save(run.state)).toEqual(['routes.network.slack']);
    await office.drain('routes.network.slack');
    expect(hooks.received.slack[2].body).toContain(
      'Reassigned, case c1: assigned by lee (stated): from team to network',
    );
    for (const id of ['c1', 'c2']) run.approve({ case: id });
    run.plan(gone('converged'), gone('converged', false, { id: 'c2' }));
    expect(await office.save(run.state)).toEqual(['routes.network.slack']);
  });

  test('a risk that no channel takes is logged, and doctor names its owner', async () => {
    const ownerRules = [{ address: 'aws_db_*', owner: 'data' }];
    const config = configWith({ ownerRules, notify: { routes: { network } } });
    const office = postOffice(folder, config, {});
    expect(await office.save(reconcile([caseOf('data', [OPEN_PORT])]).state)).toEqual([]);
    expect(office.logged).toEqual([
      expect.stringContaining('no channel takes the "drift" of case c1, which data owns'),
    ]);

    const warnings = async (own) => {
      const environment = own.environments.get('prod');
      return examineRoutes(own, environment, await openNotifiers(environment, {}));
    };
    expect(await warnings(config)).toEqual([
      expect.stringContaining('No channel reaches team with their cases, so nobody is told'),
      expect.stringContaining('No channel reaches data with'),
      expect.stringContaining('A route names Network, who owns nothing'),
      expect.stringContaining('Set console.url'),
    ]);
    expect(await warnings(configWith({ ownerRules, notify: { routes: { team } } }, 'prod', CONSOLE))).toEqual([
      expect.stringContaining('reaches data with their cases, so the channels of team get them instead'),
    ]);
    expect(await warnings(configWith({ notify: { slack: true, minRisk: 'high' } }, 'prod', CONSOLE))).toEqual([
      expect.stringContaining('their cases of medium risk'),
    ]);
    expect(await warnings(configWith({ ownerRules, notify: { slack: true } }, 'prod', CONSOLE))).toEqual([]);
    expect(await warnings(configWith({}))).toEqual([]);
  });

  test("a route's secrets reach no plan", () => {
    const environment = configWith({ passEnv: 'NET*', notify: { routes: { network } } }).environments.get('prod');
    const passed = Object.keys(planVariables(environment, { NETWORK: 'secret', NETMASK: 'plain' }));
    expect(passed.filter((name) => name.startsWith('NET'))).toEqual(['NETMASK']);
  });

  test.each([
    [{ notify: { routes: { a: { owners: 'x' } } } }, 'notify.routes.a must name a channel'],
    [{ notify: { routes: { 'a.b': { slack: true } } } }, 'must be up to 40 small letters'],
    [{ notify: { routes: { a: { issue: true } } } }, 'notify.routes.a.issue is for the whole environment'],
    [{ notify: { minRisk: 'low' } }, 'must be one of none, medium, high'],
    [{ notify: { digest: { at: '24:00' } } }, 'notify.digest.at must be a time of day'],
    [{ notify: { digest: { timeZone: 'Mars' } } }, 'must be a time zone'],
    [{ due: { none: '5' } }, 'due.none must be today, a number of working days'],
  ])('%j is refused', (settings, message) => {
    expect(() => configWith(settings)).toThrow(message);
  });
});

describe('bursts', () => {
  test('the same drift in 30 environments is two messages, and each event links to its case', async () => {
    // To a clock that is ahead of the disk's, every lock of the store looks abandoned.
    now = Date.parse('2020-01-01');
    const office = postOffice(folder, fleetWith(30, { notify: { slack: true } }, CONSOLE), hooks.env);
    const names = [...office.config.environments.keys()];
    for (const name of names) await office.tell(opened(name, caseOf('team')).state);
    expect([headlines(), await office.drain('slack', 'e2')]).toEqual([
      ['e1: new drift in 1 case (1 finding)'],
      5 * MINUTE,
    ]);
    now += 5 * MINUTE;
    // They wake together, and those that lose the turn come back.
    await Promise.all(names.slice(0, 4).map((name) => office.drain('slack', name)));
    for (const name of names) expect(await office.drain('slack', name)).toBeNull();
    expect(headlines().slice(1)).toEqual([
      expect.stringMatching(/ and 26 more: new drift in 29 cases \(29 findings\)$/),
    ]);
    const { body } = hooks.received.slack[1];
    expect(body.match(/<https:..drift.example.com.environments.e\d+.cases.c1\|Open case c1>/g)).toHaveLength(10);
    expect(body).toContain('and 19 more events, cut to fit');
    expect((await Promise.all(names.map((name) => office.store.outbox.pending(name)))).flat()).toEqual([]);
  });

  test('a new high risk waits a minute at most, and comes first', async () => {
    const office = postOffice(folder, fleetWith(3, { notify: { slack: true } }), hooks.env);
    for (const name of ['e1', 'e2']) await office.tell(opened(name, caseOf('team')).state);
    await office.save(opened('e3', caseOf('team', [OPEN_PORT])).state);
    expect(await office.drain('slack', 'e3')).toBe(MINUTE);
    now += MINUTE;
    await office.drain('slack', 'e3');
    expect(hooks.received.slack[1].body).toMatch(/New drift in e3.*New drift in e2/);
  });

  test("another environment's post ends a failure, and one's rate limit holds back the others", async () => {
    const office = postOffice(folder, fleetWith(2, { notify: { slack: true } }), hooks.env);
    hooks.outage.slack = [429, '', { 'retry-after': '30' }];
    for (const name of ['e1', 'e2']) await office.tell(opened(name, caseOf('team')).state);
    expect(hooks.requests).toHaveLength(1);
    delete hooks.outage.slack;
    now += 30 * SECOND;
    expect([await office.drain('slack', 'e2'), await office.drain('slack', 'e1')]).toEqual([null, null]);
    expect(headlines()).toEqual(['e2, e1: new drift in 2 cases (2 findings)']);
    expect(await office.store.outbox.failingChannels()).toEqual(new Set());
  });

  test('30 decisions are two comments, while the text of the issue keeps up', async () => {
    const posts = [];
    const send = (post) => Promise.resolve((posts.push(post), {}));
    const config = configWith({ github: { repository: 'a/b' }, notify: { issue: true } }, 'prod', CONSOLE);
    const office = postOffice(folder, config, {}, { issue: { send } });
    const ids = Array.from({ length: 30 }, (_, index) => `c${index}`);
    const run = reconcile(ids.map((id) => caseOf('team', [], id)));
    for (const driftCase of run.state.cases) driftCase.ledger = null;
    await office.tell(run.state);
    for (const id of ids) {
      run.send('reject', { case: id, actor: 'lee', reason: `no to ${id}` });
      await office.tell(run.state);
    }
    const comments = () => posts.flatMap(({ notice }) => notice?.counts ?? []);
    expect(comments()).toEqual([{ drift: 30 }, { progress: 1 }]);
    expect(posts.at(-1).page.body).toContain('no to c29');
    expect(posts.at(-1).page.body).toContain('(https://drift.example.com/environments/prod/cases/c0)');
    now += await office.drain('issue');
    expect([await office.drain('issue'), comments()[2], comments().length]).toEqual([null, { progress: 29 }, 3]);
  });
});

test("an issue's comment links to its case", async () => {
  const config = configWith({}, 'prod', CONSOLE);
  const issues = () => ({ keepIssue: ({ comment }) => Promise.resolve(comment.body) });
  const context = { environment: config.environments.get('prod'), gitHost: { issues, textLimit: {} } };
  const post = { notice: withLinks(config, buildNotice(reconcile().state, 'everything')), page: {}, last: {} };
  expect(await issueNotifier({ label: 'drift' } as never, context as never).send(post as never, running())).toContain(
    '[Open case c1](https://drift.example.com/environments/prod/cases/c1)',
  );
});

describe('the digest', () => {
  const notify = { slack: true, webhook: true, digest: { at: '09:00', timeZone: 'Asia/Tokyo' } };

  test.each([
    ['2030-03-30T07:59:59Z', '09:00', '2030-03-30T08:00:00Z'],
    ['2030-03-30T08:00:00Z', '09:00', '2030-03-31T07:00:00Z'],
    // 02:30 does not exist on the first of these days, and comes twice on the second.
    ['2030-03-30T12:00:00Z', '02:30', '2030-03-31T01:30:00Z'],
    ['2030-10-27T00:30:00Z', '02:30', '2030-10-28T01:30:00Z'],
  ])('after %s, %s in Berlin is next at %s', (after, time, expected) => {
    const { digest } = configWith({ notify: { digest: { at: time } } }).environments.get('prod').notify;
    expect(nextDigestAt(instant(after), digest, 'Europe/Berlin')).toBe(instant(expected));
  });

  test('is one message for all environments, at its time, once, even after an outage', async () => {
    const office = postOffice(folder, fleetWith(3, { notify }, CONSOLE), hooks.env);
    const many = Array.from({ length: 120 }, (_, index) => caseOf('team', [], `c${index}`));
    await office.tell(opened('e1', ...many).state);
    await office.tell(opened('e2', caseOf('team'), caseOf('team', [OPEN_PORT], 'c2')).state);
    expect(headlines()).toEqual(['e2: new drift in 1 case (1 finding)']);
    now += await office.drain('slack.digest', 'e1');
    expect(instant(now)).toMatch(/T00:00:00/);

    hooks.outage.slack = [503, ''];
    expect(await office.drain('slack.digest', 'e1')).toBe(5 * SECOND);
    delete hooks.outage.slack;
    now += HOUR;
    for (const name of ['e1', 'e2', 'e3']) expect(await office.drain('slack.digest', name)).toBeNull();
    expect(headlines().slice(1)).toEqual(['Daily summary of e1, e2: new drift in 121 cases (121 findings)']);
    expect(hooks.received.slack[1].body).toContain('and 111 more events, cut to fit');

    // This notice is older than the digest that it missed.
    await office.save(opened('e3', caseOf('team')).state);
    expect(await office.drain('slack.digest', 'e3')).toBe(23 * HOUR);
    now += 2 * DAY;
    for (const name of ['e1', 'e2', 'e3']) await office.drain('slack.digest', name);
    now += DAY;
    for (const name of ['e1', 'e2', 'e3']) await office.drain('slack.digest', name);
    expect(headlines().slice(2)).toEqual(['Daily summary of e3: new drift in 1 case (1 finding)']);
  });

  test('is repeated to a webhook under the same id with the same events, and the rest follows', async () => {
    const office = postOffice(folder, configWith({ notify }, 'prod', CONSOLE), hooks.env);
    const run = reconcile();
    const cases = [seen()];
    const openAnother = (id) => (cases.push(seen({ id })), run.plan(...cases), office.save(run.state));
    await office.save(run.state);
    await openAnother('c2');
    now += DAY;
    hooks.outage.webhook = 'drop';
    await office.drain('webhook.digest');
    await openAnother('c3');
    delete hooks.outage.webhook;
    now += await office.drain('webhook.digest');
    await office.drain('webhook.digest');
    const url = (id) => ({ url: `https://drift.example.com/environments/prod/cases/${id}` });
    expect(hooks.received.webhook.map(({ json }) => json['data'])).toMatchObject([
      { daily: true, events: [url('c1'), url('c2')] },
      { daily: true, events: [url('c3')] },
    ]);
  });

  test('is sent at once if it is turned off while something waits', async () => {
    const office = postOffice(folder, configWith({ notify }), hooks.env);
    await office.tell(reconcile().state);
    office.config = configWith({ notify: { slack: true } });
    expect([await office.drain('slack.digest'), headlines().length]).toEqual([null, 1]);
  });
});

describe('due times', () => {
  const week = { timeZone: 'UTC', days: [1, 2, 3, 4, 5], closesAt: { hour: 17, minute: 0 } };
  const friday = '2030-01-04T10:00:00.000Z';

  test.each([
    [{}, 'high', '2030-01-04T17:00'],
    [{}, 'medium', '2030-01-04T17:00'],
    [{}, 'none', '2030-01-11T17:00'],
    [{ none: 'Today' }, 'none', '2030-01-04T17:00'],
    [{ medium: '1 working day' }, 'medium', '2030-01-07T17:00'],
    [{ high: '20h' }, 'high', '2030-01-05T06:00'],
  ])('with %j, a risk of %s that opens on a Friday is due at %s', (due, level, expected) => {
    expect(dueTime(friday, week, configWith({ due }).environments.get('prod').due[level])).toContain(expected);
  });

  test('a case whose risk grows is due sooner and is told again, even if it was held, and never later', () => {
    const run = reconcile();
    run.note({ holdUntil: at(9000) });
    const after = (risks, level, dueAt) => {
      run.state.unsavedJournal = [];
      run.plan(seen({ risks }, { level, dueAt: at(dueAt) }));
      return [run.state.cases[0].dueAt, run.state.unsavedJournal.map(({ text }) => text)];
    };
    expect(after([], 'none', 600)).toEqual([at(9000), []]);
    expect(after([STRANGER], 'medium', 300)).toEqual([at(300), ['its risk grew']]);
    expect(after([OPEN_PORT], 'high', 400)).toEqual([at(300), ['its risk grew']]);
    expect(after([OPEN_PORT], 'high', 100)).toEqual([at(300), []]);
    expect(after([], 'none', 5000)).toEqual([at(300), []]);
    // A history of an earlier release replays with the timers that it had.
    expect(after([OPEN_PORT], undefined, 100)).toEqual([at(300), []]);
  });
});
