import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { CLI, driftwarden, scratchFolder } from '../support/cli.js';
import { Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider, secretVariable } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const ACCOUNTS = {
  ada: { groups: ['sre'] },
  bob: { groups: ['sre'] },
  vera: { groups: ['staff'] },
  pipeline: { groups: ['sre'] },
};

const { folder: laptops } = scratchFolder();
const seenTokens = new Set<string>();
let oidc, url, repository, id, checkId;
let printed = '';

const stack = useStack(async () => {
  const port = await getPort();
  url = `http://127.0.0.1:${port}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  repository = stack.repository('prod', {
    'base.tf': localBackend(stack, 'prod') + localProvider() + secretVariable + data('secret', 'var.password'),
    'file.tf': file(stack, 'motd'),
    'old.tf': data('old', 1),
  });
  await repository.apply();
  stack.config.console = { url, oidc: oidc.settings, access: { viewers: 'staff', approvers: 'sre' } };
  stack.environment('prod');
  stack.environment('vault', { access: { viewers: [], approvers: 'security' } });
  Object.assign(stack.workerEnv, oidc.env);
  await stack.start('up', '--port', String(port));
});
afterAll(() => oidc.stop());

/** An empty folder, and an environment that names neither Temporal nor a store. */
function laptopOf(user, more = {}) {
  const cwd = join(laptops, user);
  mkdirSync(cwd, { recursive: true });
  return { cwd, env: { HOME: cwd, DRIFTWARDEN_SERVER: url, ...more } };
}

const loginFile = (user) => join(laptops, user, '.config/driftwarden/logins', `${encodeURIComponent(url)}.json`);

function savedLogin(user) {
  const saved = JSON.parse(readFileSync(loginFile(user), 'utf8'));
  seenTokens.add(saved.accessToken).add(saved.refreshToken);
  return saved;
}

async function run(user, ...args) {
  const env = user === 'pipeline' ? { DRIFTWARDEN_TOKEN: await oidc.tokenOf(user) } : {};
  const result = await driftwarden(args, laptopOf(user, env));
  printed += result.all;
  return result;
}

async function json(user, ...args) {
  const result = await run(user, ...args, '--json');
  return { ...result.json(), exit: result.code };
}

async function logIn(laptop, user) {
  const child = spawn(process.execPath, [CLI, 'login'], laptopOf(laptop));
  const exited = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const address = await until('the code', () => {
    if (child.exitCode !== null) throw new Error(output);
    return /Open (\S+)/.exec(output)?.[1];
  });
  await new Visitor(address).confirmDevice(address, user);
  const [code] = await exited;
  printed += output;
  return { code, output };
}

/** Runs a command that was printed as a next step. */
function paste(user, line) {
  const words = line.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", '').replace('<why>', 'agreed'));
  return json(user, ...words.slice(1).map((word) => word.replace('<who made the change>', 'the clean-up job')));
}

/** Leaves out what has to differ: how the fleet is reached, and how long ago something happened. */
const comparable = (text) =>
  text
    .replaceAll(/ --(?:server|config) [^\s"]+/g, '')
    .replaceAll(/\b\d+(?:\.\d+)?(?:ms|[smhd])\b(?: \d+[smh]\b)?/g, 'TIME');

async function expectSame(args, adjust = (text) => text) {
  const [direct, remote] = await Promise.all([stack.run(...args), run('ada', ...args)]);
  const outcome = ({ code, stdout, stderr }) => ({
    code,
    stdout: adjust(comparable(stdout)),
    stderr: comparable(stderr),
  });
  expect(outcome(remote)).toEqual(outcome(direct));
  return remote;
}

const withoutSignal = (text) => text.replace(/"signalCommand": .*/, '');

const step = journey();

step('login takes a device code, and keeps the tokens in a private file', async () => {
  const before = await run('ada', 'status');
  expect(before).toMatchObject({ code: 1, stderr: expect.stringContaining(`driftwarden login --server ${url}`) });
  const [ada, bob, vera, declined] = await Promise.all([
    ...['ada', 'bob', 'vera'].map((user) => logIn(user, user)),
    logIn('declined', undefined),
  ]);
  expect(ada.output).toContain(`Signed in to ${url} as ada@example.com.\nYou may see 1 environment, and decide in 1.`);
  expect(ada.output).not.toContain('Warning');
  expect([ada.code, bob.code, vera.code, declined.code]).toEqual([0, 0, 0, 1]);
  expect(declined.output).toContain('access_denied');
  expect(existsSync(loginFile('declined'))).toBe(false);
  expect([loginFile('ada'), join(loginFile('ada'), '..')].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o600, 0o700,
  ]);
  expect(readdirSync(join(laptops, 'ada'))).toEqual(['.config']);
});

step('check --wait finds the drift, with the report that a direct check gives', async () => {
  rmSync(join(stack.folder, 'motd.txt'));
  const direct = await stack.check('prod');
  const remote = await json('ada', 'check', 'PROD', '--wait');
  expect(remote).toMatchObject({ exit: 2, verdict: 'drift', coverage: direct.coverage });
  expect(Object.keys(remote)).toEqual(Object.keys(direct));
  expect(remote.findings.map(({ address }) => address)).toEqual(['local_file.motd']);
  id = remote.status.cases[0].id;
  checkId = remote.status.lastCheck.id;
  expect(remote.evidence).toBe(direct.evidence.replace(direct.status.lastCheck.id, checkId));
});

step('a hidden environment is missing, and a viewer cannot decide', async () => {
  const [fleet, direct, refused] = await Promise.all([
    json('vera', 'status', '--stuck'),
    stack.json('status', '--stuck'),
    json('vera', 'note', 'prod', id, 'mine'),
  ]);
  expect(fleet.environments).toEqual(direct.environments.filter(({ environment }) => environment === 'prod'));
  expect(fleet.environments).toHaveLength(1);
  expect(refused).toEqual({
    exit: 1,
    error: { message: 'vera@example.com may view prod, but is not one of its approvers.' },
  });
  const vera = new Visitor(url, { authorization: `Bearer ${savedLogin('vera').accessToken}` });
  for (const view of ['name', 'status', 'case', 'preparing', 'rollback', 'progress', 'report', 'evidence']) {
    const path = `/api/cli/${view}?environment=vault&case=${id}&check=${checkId}&number=1&depth=store`;
    expect(await vera.json(path)).toEqual({ error: { message: 'There is no environment "vault" that you may see.' } });
    expect((await new Visitor(url).get(path)).status).toBe(401);
  }
  for (const view of ['fleet', 'configured']) expect((await vera.get(`/api/cli/${view}`)).text).not.toContain('vault');
  expect((await vera.get('/api/cli/fleet', { 'driftwarden-version': '99.0.0' })).text).toContain('Install a');
});

step('no raw plan, log or other stored file is served', async () => {
  const ada = new Visitor(url, { authorization: `Bearer ${savedLogin('ada').accessToken}` });
  const read = (path) => ada.get(`/api/cli/evidence?${new URLSearchParams({ environment: 'prod', path })}`);
  const { names } = (await read(`checks/${checkId}`)).json();
  expect(names).toEqual(expect.arrayContaining(['plan.json', 'plan.tfplan', 'log.txt']));
  for (const name of names)
    expect([name, (await read(`checks/${checkId}/${name}`)).status]).toEqual([
      name,
      name === 'report.json' ? 200 : 403,
    ]);
  expect((await read('../../console.key')).json().error.message).toContain('Give a path in the store');
  await expectSame(['evidence', 'prod', `checks/${checkId}/report.json`]);
});

step('assign, note, reject, pause and resume are signed in, and print what a direct command prints', async () => {
  expect(await json('ada', 'assign', 'prod', id, 'ops', '--as', 'bob')).toMatchObject({
    exit: 1,
    error: { message: expect.stringContaining('You are signed in as ada@example.com') },
  });
  expect(await json('ada', 'assign', 'prod', id, 'ops')).toMatchObject({ exit: 0, owner: 'ops' });
  await json('ada', 'note', 'prod', id, 'looking into it', '--as', 'ADA@example.com');
  const rejected = await json('ada', 'reject', 'prod', id, '--reason', 'not yet');
  const direct = await stack.json('show', 'prod', id);
  expect({ ...rejected, nextStep: { ...rejected.nextStep, commands: [] } }).toEqual(direct);
  const signedIn = { issuer: oidc.settings.issuer, subject: 'ada', isPerson: true };
  expect(direct.timeline.slice(-3)).toMatchObject(Array(3).fill({ actor: 'ada@example.com', signedIn }));

  const paused = await json('ada', 'pause', 'prod', '--for', '1h');
  expect(paused).toEqual(await stack.status('prod'));
  expect((await expectSame(['check', 'prod'])).stderr).toContain('Refused');
  expect(await json('ada', 'resume', 'prod')).toMatchObject({ exit: 0, paused: null });
});

step.each([
  [['status', 'prod'], 0],
  [['show', 'prod', 'CASE', '--patch'], 1],
  [['show', 'prod', 'ffffffff', '--json'], 1],
  [['note', 'prod', 'CASE', ' '], 1],
  [['accept', 'prod', '--reason', 'why not'], 1],
  [['check', 'prod', '--set', 'a=b', '--reason', 'why not'], 1],
])('%j gives the same either way', async (args, code) => {
  expect((await expectSame(args.map((word) => word.replace('CASE', id)))).code).toBe(code);
});

step('the printed next steps take the case to verified', async () => {
  const { nextStep, signalCommand } = await json('ada', 'show', 'prod', id);
  expect(signalCommand).toBeNull();
  const approved = await paste('ada', nextStep.commands[0]);
  expect(approved).toMatchObject({ exit: 0, approval: { actor: 'ada@example.com', signedIn: { isPerson: true } } });
  await expectSame(['show', 'prod', id, '--wait', '--json'], withoutSignal);
  const rollback = await expectSame(['rollback', 'prod', id], (text) => text.replace(/.*never serves.*\n/, ''));
  expect(rollback.stdout).toContain('These steps undo');
  await repository.apply();
  const verify = approved.nextStep.commands.at(-1);
  expect(verify).toBe(`driftwarden verify prod --wait --server ${url}`);
  expect(await paste('pipeline', verify)).toMatchObject({ exit: 0, verdict: 'clean', status: { phase: 'verified' } });
});

step('a destroy takes two people: a device and a browser are one, and a program is none', async () => {
  repository.commit({ 'old.tf': '' });
  const sweep = await json('ada', 'check', '--all', '--wait');
  expect(sweep).toMatchObject({
    exit: 2,
    counts: { drift: 1, notChecked: 0 },
    environments: [{ environment: 'prod' }],
  });
  const { id: destroy, digest } = (await stack.status('prod')).cases.find(({ open }) => open);
  const browser = new Visitor(url);
  await browser.signIn('ada');
  const first = { path: 'apply-code', digest, reason: 'unused' };
  expect(await browser.post(`/api/environments/prod/cases/${destroy}/approve`, first)).toMatchObject({
    accepted: true,
  });
  const [second] = (await json('bob', 'show', 'prod', destroy)).nextStep.commands;
  expect((await paste('ada', second)).error.message).toContain('a destroy needs somebody else');
  expect((await paste('pipeline', second)).error.message).toContain('is not known to stand for one');
  expect(await paste('bob', second)).toMatchObject({ exit: 0, phase: 'awaiting-apply' });

  await browser.post(`/api/environments/prod/cases/${destroy}/reject`, { digest, reason: 'keep it' });
  const kept = await json('ada', 'approve', 'prod', destroy, '--path', 'disown', '--reason', 'keep it', '--wait');
  expect(kept.patch).toContain('removed {');
  expect((await expectSame(['show', 'prod', destroy, '--patch'])).stdout).toBe(kept.patch);
});

step('commands that start together renew an expired token once, and logout revokes it', async () => {
  const expired = { ...savedLogin('bob'), expiresAt: 0 };
  writeFileSync(loginFile('bob'), JSON.stringify(expired));
  const results = await Promise.all([run('bob', 'evidence', 'prod'), run('bob', 'evidence', 'prod')]);
  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual([
    [0, ''],
    [0, ''],
  ]);
  const renewed = savedLogin('bob');
  expect(renewed.refreshToken).not.toBe(expired.refreshToken);

  expect(await json('bob', 'logout')).toEqual({ exit: 0, server: url, wasSignedIn: true, problem: null });
  expect(existsSync(loginFile('bob'))).toBe(false);
  writeFileSync(loginFile('bob'), JSON.stringify({ ...renewed, accessToken: 'refused' }));
  expect((await run('bob', 'evidence', 'prod')).stderr).toMatch(
    /could not be renewed.*invalid_grant.*driftwarden login/,
  );
});

step('no token or secret was printed or logged', () => {
  expect(seenTokens.size).toBeGreaterThan(6);
  for (const secret of [CANARY, ...seenTokens]) expect(printed + stack.printed).not.toContain(secret);
});
