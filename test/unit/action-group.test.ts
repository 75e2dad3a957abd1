import { readFileSync } from 'node:fs';
import { createDefaultHttpClient } from '@azure/core-rest-pipeline';
import { jest } from '@jest/globals';
import { AzureCloud, SUBSCRIPTION } from '../../sandbox/azure/cloud.js';
import { openStore } from '../../src/config/store.js';
import { instant, later, MINUTE, SECOND } from '../../src/domain/time.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import { actionGroupNotifier, nextAllowed } from '../../src/modules/notifiers/action-group/notifier.js';
import { RateLimited } from '../../src/ports/notifier.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, postOffice, running } from '../support/notifying.js';
import { reconcile } from '../support/reconcile.js';

const { folder } = scratchFolder();
const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/ops`;
const idOf = (name) => `${GROUP}/providers/Microsoft.Insights/actionGroups/${name}`;
const email = (name, status = 'Enabled') => ({ name, emailAddress: `${name}@example.com`, status });

let cloud: AzureCloud;
const hosts = new Set();
/** Whatever host the SDK asks for, the request goes to the sandbox. */
const httpClient = {
  sendRequest(request) {
    const url = new URL(request.url);
    hosts.add(url.host);
    request.headers.set('x-forwarded-host', url.host);
    url.host = cloud.host;
    const tlsSettings = { ca: readFileSync(cloud.certificateFile) };
    return createDefaultHttpClient().sendRequest(
      Object.assign(request, { url: url.href, agent: undefined, tlsSettings }),
    );
  },
};

beforeAll(async () => {
  cloud = await AzureCloud.start(folder, { cloud: 'usgovernment' });
  await cloud.put('pipeline', GROUP, { location: 'usgovvirginia' });
  const groups = {
    oncall: { enabled: true, emailReceivers: [email('lee'), email('left', 'Disabled')], smsReceivers: [] },
    broken: { enabled: true, emailReceivers: [email('unreachable')] },
    off: { enabled: false, emailReceivers: [email('lee')] },
    empty: { enabled: true, emailReceivers: [] },
  };
  for (const [name, properties] of Object.entries(groups))
    await cloud.put('pipeline', idOf(name), { location: 'global', properties });
});
afterAll(() => cloud.stop());

function configOf(name, identity = 'contributor' as never) {
  const settings = { azure: { cloud: 'usgovernment' }, identity: { azure: cloud.federation(identity) } };
  return configWith({ ...settings, notify: { actionGroup: { id: idOf(name) } } });
}

function notifierOf(name, identity?) {
  const environment = configOf(name, identity).environments.get('prod');
  const context = { planVariables: planVariables(environment, {}) } as never;
  return actionGroupNotifier(environment.notify.actionGroup, context, httpClient);
}

const { outbox } = openStore({ store: folder });
const ring = (notifier, since = instant(Date.now() + MINUTE), memo = notifier.destination) =>
  notifier.send({ notice: { at: since }, last: {}, shared: outbox.sharedBy(memo) }, running());

test("it rings the enabled receivers in the environment's cloud, once for all that came before, within the limit", async () => {
  const notifier = notifierOf('oncall');
  const since = instant(Date.now());
  expect((await notifier.examine([], running())).found).toContain('oncall has 1 receiver;');
  expect(cloud.testNotifications).toEqual([]);
  await ring(notifier, since);
  await ring(notifierOf('ONCALL'), since);
  expect(cloud.testNotifications.map(({ body }) => body)).toEqual([
    { alertType: 'activitylog', emailReceivers: [email('lee')] },
  ]);
  expect([...hosts].sort()).toEqual(['login.microsoftonline.us', 'management.usgovcloudapi.net']);

  await ring(notifier);
  expect(await ring(notifier)).toEqual({ heldUntil: expect.any(String) });
  expect(cloud.writesBy('contributor')).toHaveLength(2);
  // As when somebody else has used the allowance.
  const refusal = await ring(notifier, undefined, 'another store').catch((error) => error);
  expect([refusal instanceof RateLimited, refusal.retryAfter]).toEqual([true, 300 * SECOND]);
  expect(cloud.writesBy('contributor')).toHaveLength(3);
});

test('a receiver that Azure did not reach is a warning', async () => {
  const office = postOffice(folder, configOf('broken'), {}, { actionGroup: notifierOf('broken') });
  let now = Date.now();
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => now);
  await office.save(reconcile().state);
  for (let poll = 0; poll < 2; poll++, now += MINUTE) expect(await office.drain('actionGroup')).toBe(MINUTE);
  cloud.testNotifications.at(-1).isFinished = true;
  expect(await office.drain('actionGroup')).toBeNull();
  clock.mockRestore();
  const { receipt } = await office.store.outbox.record('prod', 'actionGroup');
  expect(receipt).toEqual({ warning: 'Azure did not reach unreachable.' });
  expect(cloud.testNotifications.filter(({ group }) => group.endsWith('broken'))).toHaveLength(1);
});

test.each([
  ['off', 'contributor', 'The action group off is disabled'],
  ['empty', 'contributor', 'has no receiver'],
  ['missing', 'contributor', 'Azure answered 404'],
  ['broken', 'planner', 'Allow Microsoft.Insights/createNotifications/*'],
])('%s, as %s, is a failure that says why', async (name, identity, message) => {
  await expect(ring(notifierOf(name, identity as never), undefined, name)).rejects.toThrow(message);
});

test.each([
  ['b', 4, undefined],
  ['aa', 4, 0],
  ['baca', 4, 1],
  ['bcdef', 4, 0],
  ['bcdef', 6, undefined],
])('after calls to %s a minute apart, at minute %i, group a waits for that of minute %s', (groups, minute, oldest) => {
  const calls = Array.from(groups, (group, index) => ({ group, at: at(index) }));
  expect(nextAllowed(calls, 'a', at(minute))).toBe(
    oldest === undefined ? undefined : later(at(oldest + 5), 5 * SECOND),
  );
});
