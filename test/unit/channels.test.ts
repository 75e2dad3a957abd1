import { readFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { HookServer, URL_SECRET } from '../../sandbox/hooks/server.js';
import { DAY, MINUTE, SECOND } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { openNotifiers } from '../../src/modules/notifiers/index.js';
import { signedHeaders, signingKeys } from '../../src/modules/notifiers/webhook/notifier.js';
import { Lanes } from '../../src/services/notify/deliver.js';
import { execute, scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, postOffice, running } from '../support/notifying.js';
import { reconcile } from '../support/reconcile.js';

const { folder, write } = scratchFolder();
const config = configWith({ notify: { slack: true, webhook: true } });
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

async function queued(env = {}) {
  const office = postOffice(folder, config, { ...hooks.env, ...env });
  const run = reconcile();
  expect(await office.save({ ...run.state })).toEqual(['slack', 'webhook']);
  return { office, run, record: (channel) => office.store.outbox.record('prod', channel) };
}

test('a checkpoint that is saved twice is told once', async () => {
  const { office, run } = await queued();
  await office.drain('slack');
  await office.tell(run.state);
  expect([hooks.received.slack.length, hooks.received.webhook.length]).toEqual([1, 1]);
  expect(await office.save(run.state)).toEqual([]);
});

test('a channel that is down is tried less and less often, logged once, and given up after a week', async () => {
  const { office, record } = await queued();
  hooks.outage.slack = [500, ''];
  const waits = [];
  for (let count = 0; count < 9; count++) waits.push((await office.drain('slack')) / SECOND);
  expect(waits).toEqual([5, 10, 20, 40, 80, 160, 320, 600, 600]);
  expect(office.logged).toHaveLength(1);
  now += 7 * DAY;
  expect(await office.drain('slack')).toBeNull();
  expect(await record('slack')).toMatchObject({ givenUp: { count: 1 }, failure: { since: at(10) } });
});

test('Retry-After is kept to, even when more news comes', async () => {
  const { office, record } = await queued();
  hooks.outage.slack = [429, '', { 'retry-after': '120' }];
  expect(await office.drain('slack')).toBe(2 * MINUTE);
  delete hooks.outage.slack;
  now += MINUTE;
  expect([await office.drain('slack'), hooks.requests.length]).toEqual([MINUTE, 1]);
  now += MINUTE;
  expect([await office.drain('slack'), hooks.received.slack.length]).toEqual([null, 1]);
  expect(await record('slack')).toMatchObject({ failure: null, heldUntil: null });
});

test('the notices of a channel that has left the configuration are dropped', async () => {
  const { office } = await queued();
  office.config = configWith({ notify: { slack: false, webhook: true } });
  expect(await office.drain('slack')).toBe(MINUTE);
  now += 10 * MINUTE;
  expect(await office.drain('slack')).toBeNull();
  expect([hooks.requests, await office.store.outbox.pending('prod')]).toMatchObject([[], [{ channel: 'webhook' }]]);
});

test.each([
  ['slack', [410, 'channel_is_archived'], {}, 'answered 410 channel_is_archived at the URL in SLACK_WEBHOOK_URL. Make'],
  ['slack', [404, `Cannot POST /${URL_SECRET}`], {}, 'Slack answered 404 at'],
  ['slack', [200, '<html>'], {}, 'Slack answered 200 at'],
  ['slack', 'drop', {}, 'SLACK_WEBHOOK_URL could not be reached (UND_ERR_SOCKET)'],
  ['slack', undefined, { SLACK_WEBHOOK_URL: ' ' }, 'SLACK_WEBHOOK_URL is not set'],
  ['slack', undefined, { SLACK_WEBHOOK_URL: `hooks/${URL_SECRET}` }, 'does not hold an http or https URL'],
  ['slack', undefined, { SLACK_WEBHOOK_URL: `http://a:${URL_SECRET}@127.0.0.1/` }, 'must not hold a user'],
  ['webhook', [302, '', { location: '/' }], {}, 'answered 302. Redirects are not followed'],
  ['webhook', undefined, { DRIFTWARDEN_WEBHOOK_SECRET: URL_SECRET }, 'must hold whsec_ and 24 or more bytes'],
  ['webhook', undefined, { DRIFTWARDEN_WEBHOOK_SECRET: 'whsec_c2hvcnQ=' }, 'must hold whsec_ and 24 or more bytes'],
])('%s with %j and %j says why, with no secret', async (channel, outage, env, problem) => {
  hooks.outage[channel] = outage;
  const { office, record } = await queued(env);
  expect(await office.drain(channel)).toBe(5 * SECOND);
  expect((await record(channel)).failure.problem).toContain(problem);
  expect(JSON.stringify([await record(channel), office.logged])).not.toContain(URL_SECRET);
});

test("a signature is that of the Standard Webhooks libraries' own test", () => {
  const keys = signingKeys('S', { S: 'whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\r\n' });
  const headers = signedHeaders(keys, 'msg_p5jXN8AQM9LWM0D4loKWxJek', 1614265330, '{"test": 2432232314}');
  expect(headers['webhook-signature']).toBe('v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=');
});

test("the manual's verifier takes a delivery under either of two secrets, and no other", async () => {
  jest.restoreAllMocks();
  const secrets = ['old', 'new', 'bad'].map((word) => `whsec_${Buffer.from(word.repeat(10)).toString('base64')}`);
  const { office } = await queued({ DRIFTWARDEN_WEBHOOK_SECRET: secrets.slice(0, 2).join(' ') });
  await office.drain('webhook');
  const [{ headers, body, json }] = hooks.received.webhook;
  expect(json).toMatchObject({
    type: 'driftwarden.notice',
    data: {
      id: headers['webhook-id'],
      environment: 'prod',
      alert: true,
      events: [{ type: 'drift', case: { id: 'c1' } }],
    },
  });
  const [, verifier] = /```js\n(.*?)```/s.exec(readFileSync(packageFile('docs/reference/notifications.md'), 'utf8'));
  const calls = JSON.stringify([
    ...secrets.map((secret) => [secret, headers, body]),
    [secrets[0], headers, `${body} `],
  ]);
  const script = write(
    'verify.mjs',
    `${verifier}\nconsole.log(JSON.stringify(${calls}.map((call) => isGenuine(...call))));`,
  );
  expect((await execute(process.execPath, [script])).json()).toEqual([true, true, false, false]);
});

test('an examination tells a live hook from a dead one, and delivers nothing', async () => {
  const examine = async (channel, env = {}) =>
    (await openNotifiers(config.environments.get('prod'), { ...hooks.env, ...env }))
      .get(channel)
      .examine([], running());
  for (const channel of ['slack', 'webhook'])
    expect((await examine(channel)).warnings).toEqual([expect.stringContaining('in clear')]);
  expect(hooks.requests.at(-1)).toBe('HEAD /');
  await expect(examine('slack', { SLACK_WEBHOOK_URL: `${hooks.env.SLACK_WEBHOOK_URL}x` })).rejects.toThrow(
    '404 no_service',
  );
  expect(hooks.received).toEqual({ slack: [], webhook: [] });
});

test('a destination takes one post at a time, holds up no other, and turns a crowd away', async () => {
  const lanes = new Lanes();
  const started = [];
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const posts = Array.from({ length: 11 }, (_, index) => lanes.run('a', 0, () => (started.push(index), held)));
  await lanes.run('b', 0, () => Promise.resolve());
  expect([started, lanes.isFull('a'), lanes.isFull('b')]).toEqual([[0], true, false]);
  posts.push(...Array.from({ length: 29 }, (_, index) => lanes.run(String(index), 0, () => held)));
  expect(lanes.isFull('b')).toBe(true);
  release();
  await Promise.all(posts);
  expect([started.length, lanes.isFull('a')]).toEqual([11, false]);
});
