import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { BlobClient } from '@azure/storage-blob';
import { jest } from '@jest/globals';
import { AzureCloud } from '../../sandbox/azure/cloud.js';
import { SUBSCRIPTION } from '../../sandbox/azure/identities.js';
import { blobNameOf } from '../../sandbox/azure/log-export.js';
import { rowsOf } from '../../sandbox/azure/log-rows.js';
import { startAzurite } from '../../sandbox/azurite.js';
import { createMachine } from '../../sandbox/machine.js';
import { stopEverything } from '../../sandbox/processes.js';
import { loadConfig } from '../../src/config/load.js';
import { openBlobs } from '../../src/config/store.js';
import { attribute } from '../../src/domain/attribution/attribute.js';
import { HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { StoredLogIndex } from '../../src/infra/store/log-index.js';
import { azureCloud } from '../../src/modules/clouds/azure/cloud.js';
import { loadClouds } from '../../src/modules/clouds/index.js';
import { appendToLog, createContainer, linesOf, trustCertificate } from '../support/azure-blobs.js';
import { driftwarden } from '../support/cli.js';
import { contextOf } from '../support/events.js';
import { edited, findingOf } from '../support/plans.js';
import { useStack } from '../support/stack.js';

const DELAY = 20 * MINUTE;
const OTHER_SUBSCRIPTION = 'abcdef00-1111-2222-3333-444444444444';
const BIG = 'Standard_D8s_v5';
const SMALL = 'Standard_B2s';

const { folder } = createMachine();
const now = Date.now();
const ago = (minutes) => now - minutes * MINUTE;
/** The start of an hour that is between 2 and 3 hours ago. */
const hour = Math.floor(now / HOUR) * HOUR - 2 * HOUR;
let azure, account, downloads;

beforeAll(async () => {
  azure = await AzureCloud.start(folder);
  azure.log.delay = 0;
  account = await startAzurite(folder, azure.certificateFile);
  trustCertificate(azure.certificateFile);
  downloads = jest.spyOn(BlobClient.prototype, 'download');
});
beforeEach(() => {
  azure.log.denied = false;
});
afterAll(async () => {
  await azure.stop();
  await stopEverything();
  rmSync(folder, { recursive: true });
});

/** A container, a resource group and an index that no other test uses. */
async function setUp() {
  const name = randomUUID();
  const url = `${account}/${name}`;
  const container = await createContainer(url);
  const index = new StoredLogIndex(openBlobs(join(folder, name)));
  const cloud = azureCloud(azure.variables('planner'), undefined, { url, delay: DELAY, index });
  const machine = (machineName, subscription = SUBSCRIPTION) =>
    `/subscriptions/${subscription}/resourceGroups/rg-${name}/providers/Microsoft.Compute/virtualMachines/${machineName}`;

  const append = (arrivedAt, text, subscription = SUBSCRIPTION) =>
    appendToLog(container, arrivedAt, text, subscription);

  /** Exports a row every four minutes of the last five hours, as a busy subscription has at least. */
  async function keepExporting({
    skip = (() => false) as (at) => boolean,
    category = (() => 'Administrative') as (at) => string,
    subscription = SUBSCRIPTION,
  } = {}) {
    const times = Array.from({ length: 76 }, (_, step) => ago(300 - 4 * step)).filter((at) => !skip(at));
    const byHour = new Map();
    for (const at of times) {
      const rows = rowsOf(
        { identity: 'cleanup', method: 'POST', path: `${machine('busy', subscription)}/listKeys`, at },
        '',
      );
      const lines = linesOf(rows.map((row) => ({ ...row, category: category(at) })));
      const start = Math.floor(at / HOUR) * HOUR;
      byHour.set(start, `${byHour.get(start) ?? ''}${lines}`);
    }
    await Promise.all([...byHour].map(([start, text]) => append(start, text, subscription)));
  }

  async function whoResized(id, seenAt = ago(55)) {
    const finding = findingOf(
      edited('azurerm_linux_virtual_machine.a', { state: { id, size: SMALL }, live: { id, size: BIG } }),
    );
    const window = { from: instant(ago(240)), to: instant(seenAt) };
    const reading = await cloud.log.read([finding], { from: window.from, to: instant(Date.now()), seenBy: window.to });
    return attribute(finding, { ...contextOf([]), reading }, window);
  }

  const poll = (from) => cloud.feeds.read(`azure.${SUBSCRIPTION}`, { from: instant(from), to: instant(Date.now()) });
  return { cloud, container, machine, append, keepExporting, whoResized, poll };
}

/** The Start, Accept and Success rows of a resize, which the API then has too. */
function resize(identity, path, vmSize, at, status = 200) {
  const body = { location: 'westeurope', properties: { hardwareProfile: { vmSize } } };
  const write = { identity, path, body, at, status };
  return path.includes(SUBSCRIPTION) ? azure.log.record(write) : rowsOf(write, '');
}

const namedOnly = (name) => ({ status: 'named', callers: [{ name, confidence: 'high' }] });

test('it names callers from the blobs alone, with rows that are split over hours, repeated and of other subscriptions', async () => {
  const { machine, append, keepExporting, whoResized } = await setUp();
  await Promise.all([keepExporting(), keepExporting({ subscription: OTHER_SUBSCRIPTION })]);
  const [start, accept, success] = resize('oncall', machine('app'), BIG, hour - MINUTE);
  await append(hour - MINUTE, `\uFEFF${linesOf([start]).replace('\n', '\r\n')}\n`);
  await append(hour, linesOf([accept, start, { ...success, eventTimestamp: instant(hour + 9 * MINUTE) }]));
  await append(hour + HOUR, linesOf([start, accept]));
  // A failed write, a write that only sends the size again, and the same machine's name elsewhere.
  await append(hour, linesOf(resize('colleague', machine('app'), SMALL, hour + 20 * MINUTE, 409)));
  await append(hour, linesOf(resize('colleague', machine('app'), BIG, hour + 30 * MINUTE)));
  const elsewhere = machine('app', OTHER_SUBSCRIPTION);
  await append(hour, linesOf(resize('backup', elsewhere, BIG, hour + MINUTE)), OTHER_SUBSCRIPTION);

  const requests = azure.log.requests;
  const found = await whoResized(machine('app'));
  expect(found).toMatchObject(namedOnly('oncall@example.com'));
  expect(found.callers[0]).toMatchObject({
    event: 'Microsoft.Compute/virtualMachines/write',
    via: 'console',
    evidence: { resourceId: machine('app'), clientIpAddress: '127.0.0.1' },
  });
  expect(await whoResized(elsewhere)).toMatchObject(namedOnly('id-backup'));
  expect(await whoResized(machine('untouched'))).toMatchObject({ status: 'not-found', callers: [] });
  expect(azure.log.requests).toBe(requests);
});

test('it reads only the bytes that were appended, and waits for the end of a line', async () => {
  const { container, machine, append, keepExporting, whoResized } = await setUp();
  await keepExporting();
  await append(hour, linesOf(resize('oncall', machine('app'), BIG, hour + MINUTE)));
  expect(await whoResized(machine('app'))).toMatchObject(namedOnly('oncall@example.com'));
  downloads.mockClear();
  await whoResized(machine('app'));
  expect(downloads).not.toHaveBeenCalled();

  // These arrive late, in the blob of an hour that is long over.
  const late = linesOf([
    ...resize('cleanup', machine('app'), SMALL, hour + 2 * MINUTE),
    ...resize('colleague', machine('app'), BIG, hour + 3 * MINUTE),
  ]).trimEnd();
  const { contentLength } = await container.getBlobClient(blobNameOf(SUBSCRIPTION, hour)).getProperties();
  await append(hour, late.slice(0, -40));
  expect(await whoResized(machine('app'))).toMatchObject({ status: 'not-found', callers: [] });
  await append(hour, late.slice(-40));
  expect(await whoResized(machine('app'))).toMatchObject(namedOnly('colleague@example.com'));
  const lastLine = late.lastIndexOf('\n') + 1;
  expect(downloads.mock.calls.map(([offset, count]) => [offset - contentLength, count])).toEqual([
    [0, late.length - 40],
    [lastLine, late.length - lastLine],
  ]);
});

const isInOutage = (at) => at > hour + 10 * MINUTE && at < hour + 40 * MINUTE;
const settingChange = (at) =>
  rowsOf(
    {
      identity: 'governor',
      path: `/subscriptions/${SUBSCRIPTION}/providers/Microsoft.Insights/diagnosticSettings/all`,
      at,
    },
    '',
  );

test.each([
  ['the export was off for half an hour', { skip: isInOutage }, '', 'do not show that the export was running'],
  ['the export had not begun', { skip: (at) => at < hour + 40 * MINUTE }, '', 'has no file from before|do not show'],
  ['the export has stopped', { skip: (at) => at > hour + 10 * MINUTE }, '', 'has no file for some time|do not show'],
  [
    'the setting left out the Administrative category',
    { category: (at) => (isInOutage(at) ? 'Policy' : 'Administrative') },
    '',
    'do not show that the export was running',
  ],
  ['the setting was made again', {}, linesOf(settingChange(hour + 27 * MINUTE)), 'a diagnostic setting was changed'],
  ['a line is damaged', {}, '{"time": "20\n', 'is damaged: a line is not JSON'],
])('where %s, the API is asked, and without it nobody is named', async (_, exporting, extra, reason) => {
  const { machine, append, keepExporting, whoResized } = await setUp();
  await keepExporting(exporting);
  await append(hour, `${linesOf(resize('oncall', machine('app'), BIG, hour + MINUTE))}${extra}`);
  // Only the API has these.
  resize('cleanup', machine('app'), SMALL, hour + 24 * MINUTE);
  resize('colleague', machine('app'), BIG, hour + 25 * MINUTE);
  expect(await whoResized(machine('app'))).toMatchObject(namedOnly('colleague@example.com'));

  azure.log.denied = true;
  const found = await whoResized(machine('app'));
  expect(found).toMatchObject({ status: 'not-checked', callers: [], note: expect.stringMatching(reason) });
  expect(found.note).toContain('access to the Activity Log was denied');
});

test('the last minutes, which the blobs may lack, come from the API', async () => {
  const { machine, append, keepExporting, whoResized } = await setUp();
  await keepExporting();
  await append(hour, linesOf(resize('oncall', machine('app'), BIG, hour + MINUTE)));
  resize('cleanup', machine('app'), SMALL, ago(3));
  const [start] = resize('colleague', machine('app'), BIG, ago(2));
  await append(now, linesOf([start]));
  expect(await whoResized(machine('app'), ago(1))).toMatchObject(namedOnly('colleague@example.com'));

  azure.log.denied = true;
  expect(await whoResized(machine('app'), ago(1))).toMatchObject({ status: 'not-checked', callers: [] });
  expect(await whoResized(machine('app'), ago(25))).toMatchObject(namedOnly('oncall@example.com'));
});

test('the watch gets each write once, late ones too, and under the same id when it has to ask the API', async () => {
  const { machine, append, keepExporting, poll } = await setUp();
  const own = ({ writes }) => writes.filter(({ targets }) => targets[0].startsWith(machine('').toLowerCase()));
  const rows = resize('oncall', machine('New'), BIG, ago(5), 201);
  await append(now, linesOf([...rows, ...rows]));
  // The blobs do not show yet that the export is running.
  const [asked, ...repeats] = own(await poll(ago(22)));
  expect(repeats).toEqual([]);
  expect(asked.evidence.method).toBe('PUT');

  await keepExporting();
  await append(now, linesOf(resize('colleague', machine('late'), BIG, ago(100))));
  azure.log.denied = true;
  const polled = await poll(ago(22));
  expect(polled.complete).toBe(true);
  expect(own(polled)).toMatchObject([
    {
      event: { id: asked.event.id, actor: { name: 'oncall@example.com' } },
      creates: [{ id: machine('New'), name: 'New' }],
    },
    { event: { actor: { name: 'colleague@example.com' } } },
  ]);
});

test('the watch fails, and says why, if neither the blobs nor the API can be read', async () => {
  const { container, poll } = await setUp();
  await container.delete();
  azure.log.denied = true;
  await expect(poll(ago(22))).rejects.toThrow(
    /has no container insights-activity-logs.*, and access to the Activity Log was denied/,
  );
});

test('doctor reads the newest blobs, and says what is missing', async () => {
  const { cloud, container, keepExporting, append, machine } = await setUp();
  expect(cloud.logApi).toBeUndefined();
  await expect(cloud.describeLogAccess()).rejects.toThrow(`has no blob of today or yesterday for ${SUBSCRIPTION}`);
  await keepExporting({ category: () => 'Policy' });
  await expect(cloud.describeLogAccess()).rejects.toThrow('no Administrative row');
  await append(now, linesOf(resize('oncall', machine('app'), BIG, now)));
  expect(await cloud.describeLogAccess()).toMatch(/answers, and its newest blob in https:.* was written \w+ ago$/);
  await container.delete();
  await expect(cloud.describeLogAccess()).rejects.toThrow('no diagnostic setting writes to it');
});

const stack = useStack(async () => {
  await stack.withAzure();
  stack.azure.log.delay = 0;
  stack.repository('prod', { 'main.bicep': '' });
  const settings = { engine: 'bicep', template: 'main.bicep', resourceGroup: 'app', repo: './prod' };
  const subscription = { subscriptionId: SUBSCRIPTION };
  stack.environment('daily', { ...settings, azure: subscription, schedule: '@daily' });
  stack.environment('exported', {
    ...settings,
    resourceGroup: 'other',
    azure: { ...subscription, activityLog: { url: `${account}/` } },
  });
  const path = `/subscriptions/${SUBSCRIPTION}/resourceGroups/app/providers/Microsoft.Web/sites/app`;
  for (let step = 0; step < 600; step++)
    stack.azure.log.record({ identity: 'cleanup', path, at: Date.now() + HOUR - step * 12_000 });
});

test('doctor says when a subscription without blobs has outgrown the API', async () => {
  const env = { ...stack.machine.env, ...stack.workerEnv };
  const { checks } = (await driftwarden(['doctor', 'daily', '--json'], { cwd: stack.folder, env })).json();
  const outgrown =
    /has outgrown the Activity Log API: it logs about (?:59|60|61)0 rows an hour.*Set azure\.activityLog/;
  expect(checks.filter(({ check }) => check === 'audit log')).toMatchObject([
    { result: 'ok' },
    { result: 'warning', message: expect.stringMatching(outgrown) },
  ]);
});

test('doctor points to the setting of blobs that cannot be read', async () => {
  const settings = stack.config.environments.exported as never as { azure: object };
  stack.environment('misnamed', {
    ...settings,
    resourceGroup: 'third',
    azure: { ...settings.azure, activityLog: { url: `${new URL(account).origin}/misnamed/insights-activity-logs` } },
  });
  const env = { ...stack.machine.env, ...stack.workerEnv };
  const { checks } = (await driftwarden(['doctor', 'misnamed', '--json'], { cwd: stack.folder, env })).json();
  expect(checks.filter(({ check }) => check === 'audit log')).toMatchObject([
    { result: 'failed', keys: ['identity.azure', 'azure.activityLog'] },
  ]);
});

test("a worker reads the container of the account in an environment's settings", async () => {
  const container = await createContainer(`${account}/insights-activity-logs`);
  const path = `/subscriptions/${SUBSCRIPTION}/resourceGroups/only-exported`;
  const lines = linesOf(rowsOf({ identity: 'oncall', method: 'DELETE', path, at: Date.now() }, ''));
  await appendToLog(container, Date.now(), lines);

  trustCertificate(stack.azure.certificateFile);
  const { environments } = await loadConfig(join(stack.folder, 'driftwarden.yaml'));
  const cloudsOf = await loadClouds(undefined, new StoredLogIndex(openBlobs(join(folder, 'of-worker'))));
  const { feeds } = cloudsOf(environments.get('exported'), stack.workerEnv).find(({ name }) => name === 'azure');
  const { writes } = await feeds.read(`azure.${SUBSCRIPTION}`, { from: instant(ago(1)), to: instant(Date.now()) });
  expect(writes.flatMap(({ deletes }) => deletes)).toEqual([path.toLowerCase()]);
});
