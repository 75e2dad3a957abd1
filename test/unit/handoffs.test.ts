import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import getPort from 'get-port';
import { HookServer } from '../../sandbox/hooks/server.js';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, postOffice } from '../support/notifying.js';
import { edited, findingOf } from '../support/plans.js';

const { folder } = scratchFolder();
const BOTH = { webhook: { events: ['approved', 'ready-to-apply'] } };
let hooks: HookServer;
beforeEach(async () => {
  hooks = await HookServer.start();
});
afterEach(() => hooks.stop());

const live = (name, size = 'large') => findingOf(edited(`x.${name}`, { state: { size: 'small' }, live: { size } }));
const merged = (name) => ({ ...live(name), cause: 'unapplied-code' });
const orphan = (name) => ({ ...live(name), cause: 'orphaned', action: 'delete', destructive: true, attributes: [] });

function environmentWith(notify, settings = {}, env = hooks.env) {
  const config = configWith({ notify, applyGrace: '0s', production: false, ...settings }, 'prod', {
    console: { url: 'https://drift.example.com' },
  });
  const office = postOffice(folder, config, env);
  const checks = new RecordedChecks(office.store, config.environments.get('prod'));
  const { state } = checks;
  let minute = 0;
  let told = 0;
  const caseAt = (name) => state.cases.find(({ addresses, ending }) => !ending && addresses.includes(`x.${name}`));
  /** Saves a checkpoint, and gives the types of the messages that have arrived since the last call. */
  const tell = async () => {
    state.revision += 1;
    await office.tell(state);
    const types = hooks.received.webhook.slice(told).map(({ json }) => json['type'].replace('driftwarden.', ''));
    told += types.length;
    return types;
  };
  const decide = (decision, name, fields) => {
    const { id, digest } = caseAt(name);
    const reply = checks.send(decision, { case: id, digest, actor: 'lee', reason: 'r', ...fields }, at((minute += 5)));
    expect(reply).toMatchObject({ accepted: true });
    return tell();
  };
  return {
    office,
    caseAt,
    tell,
    check: (findings, rest = {}) => checks.check(at((minute += 5)), findings, rest).then(tell),
    approve: (name, path, fields = {}) => decide('approve', name, { path, caller: 'pat', ...fields }),
    reject: (name) => decide('reject', name, {}),
  };
}

const last = () => hooks.received.webhook.at(-1).json['data'];

test('a receiver that has not asked for them gets neither event, and one that has gets no notices', async () => {
  const usual = environmentWith({ webhook: true, slack: true });
  expect(await usual.check([live('a')])).toEqual(['notice']);
  expect(await usual.approve('a', 'revert-live')).toEqual([]);
  expect(hooks.received.slack).toHaveLength(1);

  hooks.received.webhook.length = 0;
  const own = environmentWith({
    digest: true,
    routes: { ci: { owners: 'team', webhook: { events: 'ready-to-apply' } } },
  });
  expect(await own.check([live('a')])).toEqual([]);
  expect(await own.approve('a', 'revert-live')).toEqual(['ready-to-apply']);
  expect(() => configWith({ notify: { webhook: { events: ['ready'] } } })).toThrow('must be one of notice, approved');
});

test('each event is sent once, with every address of a case that the workflow holds only ten of', async () => {
  const prod = environmentWith(BOTH);
  const findings = Array.from({ length: 25 }, (_, index) => merged(`n${index + 10}`));
  await prod.check(findings);
  expect(await prod.approve('n10', 'apply-code')).toEqual(['approved', 'ready-to-apply']);
  const { id, digest, addresses } = prod.caseAt('n10');
  expect(addresses).toHaveLength(10);
  for (const { json, headers } of hooks.received.webhook)
    expect(json['data']).toEqual({
      formatVersion: 1,
      id: headers['webhook-id'],
      environment: 'prod',
      case: id,
      commit: expect.stringMatching(/^[\da-f]{40}$/),
      path: 'apply-code',
      addresses: findings.map(({ address }) => address),
      digest,
      destroys: [],
      approvers: ['lee'],
      needsSecondApproval: false,
      wholePlanApproved: true,
      url: `https://drift.example.com/environments/prod/cases/${id}`,
    });
  expect([await prod.tell(), await prod.check(findings), await prod.check(findings.slice(1))]).toEqual([[], [], []]);
});

test('a destroy is ready only after its second approval, and holds back the apply beside it until then', async () => {
  const prod = environmentWith(BOTH);
  await prod.check([orphan('old'), merged('app')]);
  expect(await prod.approve('app', 'apply-code')).toEqual(['approved']);
  expect(await prod.approve('old', 'apply-code')).toEqual(['approved']);
  expect(last()).toMatchObject({ needsSecondApproval: true, wholePlanApproved: false, destroys: [] });
  const second = await prod.approve('old', 'apply-code', { actor: 'kim', allowDestroy: ['x.old'] });
  expect(second).toEqual(['approved', 'ready-to-apply', 'ready-to-apply']);
  expect(hooks.received.webhook.slice(-2).map(({ json }) => json['data'])).toContainEqual(
    expect.objectContaining({ destroys: ['x.old'], approvers: ['lee', 'kim'], wholePlanApproved: true }),
  );
});

test('a revert beside an undecided case is ready where it can be targeted, and waits where it cannot', async () => {
  const prod = environmentWith(BOTH);
  await prod.check([live('a'), live('b')]);
  expect(await prod.approve('a', 'revert-live')).toEqual(['approved', 'ready-to-apply']);
  expect(last()).toMatchObject({ addresses: ['x.a'], wholePlanApproved: false });
  expect(await prod.approve('b', 'update-code')).toEqual(['approved']);

  hooks.received.webhook.length = 0;
  const bicep = environmentWith(BOTH, { engine: 'bicep', resourceGroup: 'rg' });
  await bicep.check([live('a'), live('b')]);
  expect(await bicep.approve('a', 'revert-live')).toEqual(['approved']);
  expect(await bicep.approve('b', 'revert-live')).toEqual(['approved', 'ready-to-apply', 'ready-to-apply']);
});

test.each([
  ['that would replace the resource', { ...live('a'), action: 'replace', destructive: true }],
  ['that would apply merged code too', { ...live('a'), cause: 'mixed' }],
  ['of an undeclared member', { ...live('a'), cause: 'undeclared', action: 'none', member: { name: 'rule' } }],
])('a revert %s is never ready', async (_, finding) => {
  const prod = environmentWith(BOTH);
  await prod.check([finding]);
  expect(await prod.approve('a', 'revert-live')).toEqual(['approved']);
});

test('a message that waited out an outage is dropped if its case is no longer ready', async () => {
  const prod = environmentWith({ webhook: { events: 'ready-to-apply' } });
  await prod.check([live('a'), live('b')]);
  hooks.outage.webhook = [503, ''];
  await prod.approve('a', 'revert-live');
  await prod.approve('b', 'revert-live');
  await prod.reject('a');
  delete hooks.outage.webhook;
  expect(await prod.tell()).toEqual(['ready-to-apply']);
  expect(last().addresses).toEqual(['x.b']);
  expect(await prod.check([live('a'), live('b', 'huge')])).toEqual([]);
  expect(await prod.approve('b', 'revert-live')).toEqual(['ready-to-apply']);
});

test("the GitHub example's relay dispatches a signed ready-to-apply, and nothing else", async () => {
  const [apiPort, port] = [await getPort(), await getPort()];
  const dispatched = [];
  const api = createServer(async (request, response) => {
    dispatched.push([request.url, request.headers.authorization, JSON.parse(await text(request))]);
    response.writeHead(204).end();
  }).listen(apiPort, '127.0.0.1');
  const github = { GITHUB_API_URL: `http://127.0.0.1:${apiPort}`, GITHUB_TOKEN: 't', GITHUB_REPOSITORY: 'acme/infra' };
  const relay = spawn(process.execPath, [packageFile('examples/pipelines/github-relay.mjs')], {
    env: { ...hooks.env, ...github, PORT: String(port) },
  });
  try {
    await once(relay.stdout, 'data');
    const toRelay = { ...hooks.env, DRIFTWARDEN_WEBHOOK_URL: `http://127.0.0.1:${port}/` };
    const otherKey = `whsec_${Buffer.alloc(32, 1).toString('base64')}`;
    for (const env of [{ ...toRelay, DRIFTWARDEN_WEBHOOK_SECRET: otherKey }, toRelay]) {
      expect(dispatched).toEqual([]);
      const prod = environmentWith(BOTH, {}, env);
      await prod.check([live('a')]);
      await prod.approve('a', 'revert-live');
    }
    expect(dispatched).toEqual([['/repos/acme/infra/dispatches', 'Bearer t', { event_type: 'ready-to-apply-prod' }]]);
  } finally {
    relay.kill();
    api.close().closeAllConnections();
  }
});
