import { attribute } from '../../src/domain/attribution/attribute.js';
import { keysKnownTo, untrackedIn } from '../../src/domain/estate/contents.js';
import { DAY, HOUR, instant } from '../../src/domain/time.js';
import { AzureFeeds } from '../../src/modules/clouds/azure/audit/feeds.js';
import { AzureInventory } from '../../src/modules/clouds/azure/inventory/inventory.js';
import { nameAzureResources } from '../../src/modules/clouds/azure/inventory/names.js';
import { connect } from '../support/azure-clients.js';
import { groupOf, inGroupOf, nsgOf } from '../support/azure-root.js';
import { contextOf } from '../support/events.js';
import { entry, findingOf } from '../support/plans.js';

async function lookUp(log, ids, age = HOUR) {
  const findings = ids.map((id) =>
    findingOf({
      resource_changes: [entry('azurerm_thing.a', ['create'], null, {})],
      resource_drift: [entry('azurerm_thing.a', ['delete'], { id }, null)],
    }),
  );
  const window = { from: instant(Date.now() - age), to: instant(Date.now() + 5000) };
  const context = { ...contextOf([]), reading: await log.read(findings, window) };
  return findings.map((finding) => attribute(finding, context, window));
}

const deleted = (cloud, path) =>
  cloud.log.record({ identity: 'oncall', method: 'DELETE', path, status: 200, at: Date.now() - 5000 });

test.each([
  ['public', 'login.microsoftonline.com', 'management.azure.com'],
  ['usgovernment', 'login.microsoftonline.us', 'management.usgovcloudapi.net'],
  ['china', 'login.chinacloudapi.cn', 'management.chinacloudapi.cn'],
])('the %s cloud is read with its own authority, endpoint and token scope', async (name, authority, endpoint) => {
  const { cloud, hosts, log, clients } = await connect(name as never);
  await cloud.put('pipeline', groupOf('a'), { location: 'here' });
  deleted(cloud, nsgOf('a'));
  expect(await lookUp(log, [nsgOf('a')])).toMatchObject([
    { note: 'named by the audit log', callers: [{ name: 'oncall@example.com' }] },
  ]);
  expect(await new AzureInventory(clients).inGroup(groupOf('a'))).toEqual([]);
  expect([...hosts]).toEqual([authority, endpoint]);
  expect(cloud.signIns).toEqual([
    { identity: 'planner', scope: expect.stringContaining(`https://${endpoint}/.default`) },
  ]);
});

test('it pages through one sweep for many groups, and waits out a throttle', async () => {
  const { cloud, log } = await connect();
  const ids = Array.from({ length: 20 }, (_, index) => nsgOf(`g${index}`));
  for (const id of ids) deleted(cloud, id);
  for (let index = 0; index < 250; index++)
    cloud.log.record({ identity: 'cleanup', path: inGroupOf('other', `Web/sites/s${index}`) });
  cloud.log.throttleNext = 1;
  expect((await lookUp(log, ids)).map(({ status }) => status)).toEqual(Array(20).fill('named'));
  expect(cloud.log.requests).toBe(4);
});

test.each([
  ['was denied', { denied: true }, HOUR],
  ['kept throttling', { throttleNext: Infinity }, HOUR],
  ['is empty', { delay: Infinity }, HOUR],
  ['is too old', {}, 91 * DAY],
])('a log that %s gives no name, and says so', async (which, fault, age) => {
  const { cloud, log } = await connect();
  deleted(cloud, nsgOf('a'));
  Object.assign(cloud.log, fault);
  expect(await lookUp(log, [nsgOf('a')], age)).toMatchObject([{ callers: [], note: expect.stringContaining(which) }]);
});

test("a destroy's children, role assignments and locks are listed, less those that the state has", async () => {
  const { cloud, clients } = await connect();
  const network = inGroupOf('a', 'Network/virtualNetworks/main');
  const untracked = [
    `${network}/subnets/by-hand`,
    `${network}/providers/Microsoft.Authorization/roleAssignments/r`,
    inGroupOf('a', 'Authorization/locks/keep'),
  ];
  for (const id of [groupOf('a'), network, `${network}/subnets/app`, `${network}2`, ...untracked])
    await cloud.put('oncall', id, { location: 'here', properties: {} });
  const tracked = (type, values) => ({
    address: type,
    type,
    values,
    stored: values,
    arguments: undefined,
    importing: false,
  });
  // The state's copy of the network lists every subnet, whoever made it.
  const state = nameAzureResources([
    tracked('azurerm_virtual_network', { id: network, subnet: [{ name: 'app' }, { name: 'by-hand' }] }),
    tracked('azurerm_subnet', { id: `${network}/subnets/app` }),
  ]);
  const listing = await new AzureInventory(clients).list(state[0], state);
  expect(untrackedIn(listing, keysKnownTo(state)).map(({ id, effect }) => [id, effect])).toEqual([
    [untracked[0], 'destroyed'],
    [untracked[1], 'destroyed'],
    [untracked[2], 'blocks'],
  ]);
});

test('a write to something that is older than the write is no create', async () => {
  const { cloud, clients, log } = await connect();
  for (const id of [groupOf('a'), nsgOf('a')]) await cloud.put('oncall', id, { location: 'here' });
  const probe = (id, time) =>
    new AzureFeeds(clients, log).probe({ id, key: id.toLowerCase(), creator: { time: instant(time) } } as never);
  expect([
    await probe(nsgOf('a'), Date.now()),
    await probe(nsgOf('a'), Date.now() + DAY),
    await probe(nsgOf('b'), Date.now()),
  ]).toEqual(['exists', 'not-new', 'gone']);
});
