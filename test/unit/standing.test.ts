import { join } from 'node:path';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { buildMetrics } from '../../src/console/metrics.js';
import { findRows } from '../../src/console/pages/fleet.js';
import { shownText, html } from '../../src/console/parts/html.js';
import { phaseLabel, standingBadges } from '../../src/console/parts/status.js';
import { BLANK_RECORD, withFailure } from '../../src/domain/notify/channel.js';
import { DAY, HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { Records } from '../../src/operator/fleet/records.js';
import { buildRow } from '../../src/operator/fleet/row.js';
import { FleetIndex } from '../../src/operator/fleet/search.js';
import { isStuck, sortByUrgency } from '../../src/operator/standing.js';
import { environmentStatus, fleetStatus } from '../../src/operator/status.js';
import { phaseLine } from '../../src/report/status.js';
import { scratchFolder } from '../support/cli.js';
import { edited, findingOf } from '../support/plans.js';

const scratch = scratchFolder();
const ago = (span) => instant(Date.now() - span);
const resized = findingOf(edited('aws_instance.app', { state: { size: 'small' }, live: { size: 'large' } }));

const clean = (span) => (checks) => checks.check(ago(span));
const drifted = (span) => (checks) => checks.check(ago(span), [resized]);
const failed = (checks) => checks.check(ago(HOUR), [], { error: { kind: 'plan', message: 'No such variable.' } });
const pause = (checks) => checks.send('pause', { actor: 'lee', until: ago(-DAY), reason: 'change freeze' }, ago(0));
const decide = (name, fields) => (checks) => {
  const [{ id, digest }] = checks.state.cases;
  const payload = { case: id, actor: 'lee', reason: 'r', ...fields, ...(name === 'approve' && { digest }) };
  expect(checks.send(name, payload, ago(MINUTE))).toMatchObject({ accepted: true });
};
const approve = decide('approve', { path: 'update-code', caller: 'kim' });

/** What happened in each environment, and then its standing, whether it is watched, and its badges. All are daily. */
const FLEET = {
  quiet: [[clean(HOUR)], 'clean', true, 'Clean'],
  behind: [[clean(3 * DAY)], 'unwatched', false, 'Late'],
  fresh: [[], 'unwatched', false, 'Never checked'],
  frozen: [[clean(HOUR), pause], 'unwatched', false, 'Paused'],
  'frozen-long': [[clean(3 * DAY), pause], 'unwatched', false, 'Paused'],
  'frozen-open': [[drifted(HOUR), pause], 'needs-person', false, 'Needs approval Paused'],
  open: [[drifted(HOUR)], 'needs-person', true, 'Needs approval'],
  handed: [
    [drifted(2 * DAY), drifted(HOUR), decide('assign', { owner: 'db' })],
    'needs-person',
    true,
    'Needs approval',
  ],
  fixing: [[drifted(HOUR), approve], 'in-progress', true, 'Preparing the fix'],
  broken: [[failed], 'needs-person', true, expect.not.stringMatching(/Clean/)],
  muted: [[clean(HOUR)], 'needs-person', true, 'Notifications failing'],
  unserved: [[clean(HOUR)], 'unwatched', false, expect.not.stringMatching(/Clean/)],
};
const SETTINGS = { unserved: { taskQueue: 'private' }, muted: { notify: { slack: 'true' } } };
const NO_WORKER = 'No worker polls its task queue.';

let config, operator, temporal, rows, statuses, metrics;

/** The store is real. Temporal is idle: each Schedule runs, no workflow does, and one task queue has no worker. */
beforeAll(async () => {
  const names = Object.keys(FLEET);
  const usual = { engine: 'terraform', repo: './infra', schedule: '@every 24h', owner: 'team' };
  const environments = Object.fromEntries(
    names.map((name) => [name, { ...usual, directory: name, ...SETTINGS[name] }]),
  );
  config = parseConfig(JSON.stringify({ environments }), join(scratch.folder, 'driftwarden.yaml'));
  const store = openStore(config);
  for (const [name, [events]] of Object.entries(FLEET)) {
    const checks = new RecordedChecks(store, config.environments.get(name));
    for (const event of events) await event(checks);
    await checks.save();
  }
  await store.outbox.saveRecord('muted', 'slack', withFailure(BLANK_RECORD, 'it answers 502', ago(0)));

  const schedule = { state: { paused: false }, info: { nextActionTimes: [], runningActions: [] } };
  operator = {
    config,
    store,
    client: { schedule: { getHandle: () => ({ describe: async () => schedule }) } },
    environmentNames: async () => names,
    runningWorkflow: async () => undefined,
    savedState: (name) => store.checkpoints.read(name),
    obstacle: async (name) => (name === 'unserved' ? NO_WORKER : undefined),
    noWorker: () => NO_WORKER,
  };
  temporal = {
    workers: new Map(Object.entries({ driftwarden: true, private: false })),
    checking: new Map(),
    schedules: new Map(names.map((name) => [name, schedule])),
  };
  const records = new Records(store);
  await records.refresh(names);
  const conditions = { operator, temporal, problems: [], failingChannels: await store.outbox.failingChannels() };
  rows = sortByUrgency(names.map((name) => buildRow(records.get(name), conditions, Date.now())));
  statuses = (await fleetStatus(operator, () => true)).environments;
  metrics = await buildMetrics(rows, { temporal, config }).metrics();
});

const named = (all, name) => all.find(({ environment }) => environment === name);
const series = (metric, name) =>
  metrics.split('\n').filter((line) => line.startsWith(`driftwarden_${metric}{environment="${name}"`));
const withTones = (tones, text) => `<${[tones].flat().join(' ')}>${text}`;

test.each(Object.entries(FLEET))('every reader agrees on %s', async (name, [, standing, watched, badges]) => {
  const row = named(rows, name);
  const status = named(statuses, name);
  const lateSince = name === 'behind' ? row.lateSince : null;
  for (const reading of [row, status, await environmentStatus(operator, name, () => true)])
    expect(reading).toMatchObject({ standing, watched, lateSince });

  expect(
    shownText(html`${standingBadges(row)}`)
      .trim()
      .replace(/\s+/g, ' '),
  ).toEqual(badges);
  expect(phaseLabel(row)[1] === 'good').toBe(standing === 'clean');

  const line = phaseLine(status, withTones);
  expect(line.includes('<green')).toBe(standing === 'clean');
  expect(line.includes('>paused')).toBe(name.startsWith('frozen'));
  expect(line.includes('>late')).toBe(name === 'behind');

  expect(isStuck(status)).toBe(!['quiet', 'fixing'].includes(name));

  const labels = `{environment="${name}",owner="team"`;
  expect(series('standing', name).filter((line) => line.endsWith(' 1'))).toEqual([
    `driftwarden_standing${labels},standing="${standing}"} 1`,
  ]);
  expect(series('watched', name)).toEqual([`driftwarden_watched${labels}} ${Number(watched)}`]);
  expect(series('check_late', name)).toEqual([`driftwarden_check_late${labels}} ${Number(name === 'behind')}`]);
});

test('the console and status list the fleet in one order', () => {
  const order = statuses.map(({ environment }) => environment);
  expect(rows.map(({ environment }) => environment)).toEqual(order);
  expect([order[0], order.at(-1)]).toEqual(['handed', 'quiet']);
});

test.each(['open_cases', 'overdue_cases'])("%s counts a case under the case's owner", (metric) => {
  expect(series(metric, 'handed')).toEqual([
    `driftwarden_${metric}{environment="handed",owner="team"} 0`,
    `driftwarden_${metric}{environment="handed",owner="db"} 1`,
  ]);
});

test('a task queue is in the metrics only of somebody who may see one of its environments', async () => {
  expect(metrics).toContain('driftwarden_worker_up{task_queue="private"} 0');
  const theirs = await buildMetrics([named(rows, 'quiet')], { temporal, config }).metrics();
  expect(theirs).toContain('driftwarden_worker_up{task_queue="driftwarden"} 1');
  expect(theirs).not.toContain('private');
});

test.each([
  ['Needs approval', ['handed', 'frozen-open', 'open']],
  ['never checked', ['fresh']],
  ['a check was due', ['behind']],
  ['paused freeze', ['frozen-open', 'frozen', 'frozen-long']],
  ['no such variable', ['broken']],
  ['notifications failing', ['muted']],
  ['in progress', ['fixing']],
  ['badge', []],
])('a search for "%s" goes by the words on the screen', (q, wanted) => {
  const found = findRows({ index: new FleetIndex(rows), snapshot: { problems: [] } }, { q });
  expect(found.map(({ environment }) => environment)).toEqual(wanted);
});
