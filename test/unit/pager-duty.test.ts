import { jest } from '@jest/globals';
import { PagerDutyEvents, ROUTING_KEYS } from '../../sandbox/hooks/pager-duty.js';
import { DAY, MINUTE, SECOND } from '../../src/domain/time.js';
import { openNotifiers } from '../../src/modules/notifiers/index.js';
import { examineRoutes } from '../../src/services/notify/routing.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, OPEN_PORT, postOffice, running, STRANGER } from '../support/notifying.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const { folder } = scratchFolder();
const ENV = { PAGERDUTY_ROUTING_KEY: `${ROUTING_KEYS.usual}\n`, OTHER: ROUTING_KEYS.other };
let pager: PagerDutyEvents, now: number;
beforeEach(async () => {
  pager = await PagerDutyEvents.start();
  now = Date.parse(at(10));
  jest.spyOn(Date, 'now').mockImplementation(() => now);
});
afterEach(() => {
  jest.restoreAllMocks();
  pager.stop();
});

const paging = (settings = {}) => ({ pagerDuty: { eventsUrl: pager.eventsUrl, ...settings } });
const configOf = (notify, name = 'prod') => configWith({ notify }, name, { console: { url: 'https://d.example' } });
const officeOf = (notify = paging(), env = ENV) => postOffice(folder, configOf(notify), env);
const risky = (id = 'c1', risks = [OPEN_PORT]) => seen({ id, risks });
const alerts = () => pager.alerts.map(({ payload, isOpen }) => `${payload.severity} ${isOpen ? 'open' : 'resolved'}`);

async function paged(office = officeOf()) {
  const run = reconcile([risky()]);
  await office.tell(run.state);
  expect(alerts()).toEqual(['critical open']);
  return { office, run };
}

test('only a high risk pages by default, even beside a digest', async () => {
  const run = reconcile([seen(), risky('c2', [STRANGER])]);
  expect(await officeOf({ ...paging(), digest: true }).save({ ...run.state })).toEqual([]);
  await officeOf({ ...paging(), minRisk: 'medium' }).tell(run.state);
  expect(alerts()).toEqual(['warning open']);
});

test('an incident links to its case, outlasts an approval and a failed check, and resolves with the fix', async () => {
  const { office, run } = await paged();
  run.approve();
  run.fail();
  expect(await office.save(run.state)).toEqual([]);
  run.plan(gone('converged', false, { risks: [OPEN_PORT] }));
  await office.tell(run.state);
  expect(pager.alerts).toMatchObject([
    {
      isOpen: false,
      triggers: 1,
      payload: { summary: 'prod: port 22 is open to the internet' },
      links: [{ href: 'https://d.example/environments/prod/cases/c1' }],
    },
  ]);
  expect(await office.drain('pagerDuty')).toBeNull();
});

test.each([
  ['converged', 'resolved'],
  ['unseen', 'open'],
])('with no approval, a finding that is %s leaves its incident %s', async (fate, expected) => {
  const { office, run } = await paged();
  run.plan(gone(fate, false, { risks: [OPEN_PORT] }));
  await office.tell(run.state);
  expect(alerts()).toEqual([`critical ${expected}`]);
});

test('a burst of long cases is one incident until its last case goes, and a later case pages again', async () => {
  const office = officeOf();
  const risks = [{ kind: 'exposure', reason: `a${'😀'.repeat(9000)}` }];
  const burst = Array.from({ length: 50 }, (_, index) => risky(`b${index}`, risks));
  const run = reconcile(burst.slice(0, 30));
  await office.tell(run.state);
  const after = async (minutes, ...cases) => {
    now += minutes * MINUTE;
    run.plan(...cases);
    await office.tell(run.state);
    return alerts();
  };
  expect(await after(2, ...burst)).toEqual(['critical open']);
  expect(pager.alerts[0].payload).toMatchObject({
    summary: expect.stringMatching(/\(and 29 more cases\)$/),
    custom_details: { omitted: 10 },
  });
  expect(await after(10, burst[49], risky())).toEqual(['critical open', 'critical open']);
  expect(await after(0, risky())).toEqual(['critical resolved', 'critical open']);
});

test('a risk that grows pages again, one that shrinks does not, and one that ends resolves', async () => {
  const office = officeOf({ ...paging(), minRisk: 'medium' });
  const run = reconcile([]);
  const after = async (risks) => (run.plan(risky('c1', risks)), await office.tell(run.state), alerts());
  expect(await after([])).toEqual([]);
  expect(await after([STRANGER])).toEqual(['warning open']);
  expect(await after([OPEN_PORT])).toEqual(['warning resolved', 'critical open']);
  expect(await after([STRANGER])).toEqual(['warning resolved', 'critical open']);
  expect(await after([])).toEqual(['warning resolved', 'critical resolved']);
});

test("a reassignment moves the incident to the new owner's service, or else the environment owner's", async () => {
  const routes = { team: { owners: 'team', ...paging() }, net: { owners: 'net', ...paging({ keyEnv: 'OTHER' }) } };
  const { office, run } = await paged(officeOf({ routes }));
  const after = async (owner) => {
    run.send('assign', { case: 'c1', owner, actor: 'lee' });
    await office.tell(run.state);
    return pager.open.map(({ routing_key: key }) => key);
  };
  expect(await after('net')).toEqual([ROUTING_KEYS.other]);
  expect(await after('newcomer')).toEqual([ROUTING_KEYS.usual]);
});

test('an incident whose answer was lost is opened once, and resolved even if its case goes first', async () => {
  const office = officeOf();
  const run = reconcile([risky()]);
  pager.outage = 'lost';
  await office.tell(run.state);
  await office.drain('pagerDuty');
  expect(pager.alerts).toMatchObject([{ isOpen: true, triggers: 2 }]);
  pager.outage = undefined;
  run.plan(gone('converged'));
  await office.tell(run.state);
  expect(alerts()).toEqual(['critical resolved']);
});

test.each([
  ['is renamed', () => ({ routes: { oncall: paging() } }), ['critical resolved', 'critical open']],
  ['gets another key', () => paging({ keyEnv: 'OTHER' }), ['critical resolved', 'critical open']],
  ['is removed', () => ({}), ['critical resolved']],
])('a channel that %s leaves no incident behind', async (_, notify, expected) => {
  const { office, run } = await paged();
  expect(await office.drain('pagerDuty')).toBe(5 * MINUTE);
  office.config = configOf(notify());
  now += 10 * MINUTE;
  await office.tell(run.state);
  await office.drain('pagerDuty');
  expect(alerts()).toEqual(expected);
});

test('the incident of an environment that has left the configuration lasts as long as its case', async () => {
  const { office, run } = await paged();
  office.config = configOf({}, 'other');
  now += DAY;
  expect([await office.drain('pagerDuty', 'prod'), alerts()]).toEqual([5 * MINUTE, ['critical open']]);
  run.plan(gone('converged'));
  await office.save(run.state);
  expect([await office.drain('pagerDuty', 'prod'), alerts()]).toEqual([null, ['critical resolved']]);
});

test.each([
  [{}, ['error open'], ['error resolved']],
  [{ failedChecks: false }, [], []],
])('with %j, checks that keep failing give %j', async (settings, failing, recovered) => {
  const office = officeOf(paging(settings));
  const run = reconcile([]);
  const after = async (step) => (step(), await office.tell(run.state), alerts());
  expect([await after(run.fail), await after(run.fail), await after(run.plan)]).toEqual([[], failing, recovered]);
});

test.each([
  [[429], ENV, 'over its rate limit'],
  [[503], ENV, 'PagerDuty answered 503.'],
  [undefined, { PAGERDUTY_ROUTING_KEY: ROUTING_KEYS.usual.replace('usual', 'wrong') }, 'answered 400. Check the key'],
  [undefined, { PAGERDUTY_ROUTING_KEY: 'routing0key0never' }, 'does not hold 32 letters and digits'],
  [undefined, {}, 'PAGERDUTY_ROUTING_KEY is not set'],
])('an outage of %j with %j is tried again, and no key is shown or stored', async (outage, env, problem) => {
  pager.outage = outage as never;
  const office = officeOf(paging(), env as never);
  await office.save(reconcile([risky()]).state);
  expect(await office.drain('pagerDuty')).toBe(5 * SECOND);
  const record = await office.store.outbox.record('prod', 'pagerDuty');
  expect(record.failure.problem).toContain(problem);
  expect(JSON.stringify([record, office.logged])).not.toContain('routing0key');
});

test('doctor pages nobody, and says what a pager alone leaves untold', async () => {
  const config = configOf(paging());
  const environment = config.environments.get('prod');
  const notifiers = await openNotifiers(environment, ENV);
  expect((await notifiers.get('pagerDuty').examine([], running())).found).toContain('holds a key');
  expect([pager.alerts, examineRoutes(config, environment, notifiers)]).toEqual([
    [],
    [expect.stringContaining('their cases of medium risk'), expect.stringContaining('a check that fails once')],
  ]);
});
