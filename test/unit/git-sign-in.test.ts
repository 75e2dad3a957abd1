import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { serveGit } from '../../sandbox/git-host.js';
import { App } from '../../sandbox/github/app.js';
import { GitHubServer } from '../../sandbox/github/server.js';
import { Repository } from '../../sandbox/repository.js';
import { Branches } from '../../src/infra/git/branches.js';
import { parseRemote } from '../../src/infra/git/remote.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import { githubHost } from '../../src/modules/git-hosts/github/host.js';
import { github as descriptor } from '../../src/modules/git-hosts/github/index.js';
import { openCheckout } from '../../src/services/check/work-folder.js';
import { scratchFolder } from '../support/cli.js';
import { configWith, HURRIED } from '../support/notifying.js';

const scratch = scratchFolder();
const machine = { folder: scratch.folder, env: { PATH: process.env.PATH, HOME: scratch.folder } };
const fix = { key: 'k', branch: 'driftwarden/prod/k', base: 'main', title: 'Fix', body: 'Proof', mayOpen: true };
const app = new App();
const env = { ...machine.env, GITHUB_APP_PRIVATE_KEY: app.privateKey };
let github: GitHubServer, git, mayPush;

beforeAll(async () => {
  new Repository(machine, 'infra');
  git = await serveGit(machine, (token, isPush) => {
    if (token !== github.env.SANDBOX_GITHUB_TOKEN && !app.accepts(token)) return 401;
    return isPush && !mayPush ? 403 : undefined;
  });
});
afterAll(() => git.stop());
beforeEach(async () => {
  github = Object.assign(await GitHubServer.start(), { app });
  github.repository.login = 'drift[bot]';
  Object.assign(app, { tokenLife: 3_600_000, isInstalled: true });
  app.permissions.contents = 'write';
  app.tokens.clear();
  mayPush = true;
});
afterEach(() => github.stop());

const environmentWith = (settings, rest = {}) =>
  configWith({ repo: `${git.origin}/infra`, github: { ...github.settings, ...settings }, ...rest }).environments.get(
    'prod',
  );
const asApp = (more = {}) => environmentWith({ app: { id: app.id, ...more } });
const hostOf = (environment, variables: object = env) => githubHost(environment.github, variables as never, HURRIED);
const checkoutOf = (environment, variables: object = env) =>
  openCheckout(environment, join(scratch.folder, 'work', 'clone'), variables as never, undefined);

describe('a GitHub App', () => {
  test('has one token for the API and for git, until that is about to expire or is revoked', async () => {
    await hostOf(asApp()).publish(fix);
    expect(await checkoutOf(asApp()).fetchHead()).toMatchObject({ branch: 'main' });
    expect([github.pulls.length, app.tokens.size]).toEqual([1, 1]);

    app.tokens.clear();
    app.tokenLife = 10 * 60_000;
    await expect(hostOf(asApp()).examine()).rejects.toThrow('401');
    await hostOf(asApp()).examine();
    await checkoutOf(asApp()).remoteHead();
    expect(app.tokens.size).toBe(2);
  });

  test("knows its own comments from another app's", async () => {
    const { number } = await hostOf(asApp()).publish(fix);
    const preview = (body) => hostOf(asApp()).keepPreview({ number, environment: 'prod', body });
    await preview('First');
    github.comments[0].author = 'other[bot]';
    await preview('Second');
    await preview('Third');
    expect(github.comments.map(({ body }) => body.split('\n')[1])).toEqual(['First', 'Third']);
  });

  test('takes its key from a file, or from a variable of one line, and keeps it from plans', async () => {
    const privateKeyFile = scratch.write('app.pem', `\ufeff${app.privateKey.replaceAll('\n', '\r\n')}`);
    await hostOf(asApp({ privateKeyFile }), {}).examine();
    await hostOf(asApp(), { GITHUB_APP_PRIVATE_KEY: app.privateKey.replaceAll('\n', '\\n') }).examine();
    expect(planVariables({ ...asApp(), passEnv: ['GITHUB_*'] }, env)).not.toHaveProperty('GITHUB_APP_PRIVATE_KEY');
  });

  test.each([
    [{}, app.id, true, /GITHUB_APP_PRIVATE_KEY is not set/],
    [{ GITHUB_APP_PRIVATE_KEY: app.privateKey.slice(0, 900) }, app.id, true, /does not hold an RSA private key/],
    [env, '1', true, /401.*Check github.app.id/],
    [env, app.id, false, /is not installed on acme\/infra/],
  ])('that cannot sign in says why, to the API and to git: %#', async (variables, id, isInstalled, message) => {
    app.isInstalled = isInstalled;
    const environment = asApp({ id });
    for (const attempt of [
      () => hostOf(environment, variables).examine(),
      () => checkoutOf(environment, variables).remoteHead(),
    ]) {
      const error = await attempt().catch((thrown) => thrown);
      expect(error.message).toMatch(message);
      expect(inspect(error, { depth: null })).not.toMatch(/eyJ|MII/);
    }
  });

  test('that may only read the contents is told so before any fix', async () => {
    app.permissions.contents = 'read';
    expect((await hostOf(asApp()).examine()).warnings).toEqual([expect.stringMatching(/Contents right.*push a fix/)]);
  });
});

test('a missing Contents right is named, by the API and by git', async () => {
  const environment = environmentWith({ useForGit: true });
  const variables = { ...machine.env, ...github.env };
  github.repository.mayReadContents = mayPush = false;
  await expect(hostOf(environment, variables).publish(fix)).rejects.toThrow(/422.*the Contents right/);
  await expect(hostOf(environment, variables).examine()).rejects.toThrow('the Contents right');
  const checkout = checkoutOf(environment, variables);
  const { commit } = await checkout.fetchHead();
  const pushing = new Branches(checkout, environment.repo).push(commit, fix.branch, undefined);
  await expect(pushing).rejects.toThrow(/the Contents right.*git push failed/);
});

test("git reads the host's token file for each command, and only where it is told to", async () => {
  const tokenFile = scratch.write('token', 'expired');
  const checkout = checkoutOf(environmentWith({ tokenFile, useForGit: true }));
  await expect(checkout.remoteHead()).rejects.toThrow('must be valid');
  scratch.write('token', `${github.env.SANDBOX_GITHUB_TOKEN}\n`);
  expect(await checkout.remoteHead()).toMatchObject({ branch: 'main' });
  for (const settings of [{ tokenFile }, { app: { id: app.id }, useForGit: false }])
    await expect(checkoutOf(environmentWith(settings)).remoteHead()).rejects.toThrow('could not read Username');
  rmSync(tokenFile);
  await expect(checkout.remoteHead()).rejects.toThrow('does not exist');
});

test("an app's token is not offered to a repository on another host", () => {
  const elsewhere = environmentWith({ app: { id: app.id } }, { repo: 'https://mirror.invalid/acme/infra' });
  expect(descriptor.gitSignIn(elsewhere, env).token).toBeUndefined();
});

test('a token file is found from the folder of the configuration', () => {
  const { github: settings } = environmentWith({ tokenFile: 't', app: { id: 1, privateKeyFile: 'k.pem' } }) as never;
  expect(settings).toMatchObject({ tokenFile: '/c/t', app: { privateKeyFile: '/c/k.pem' } });
});

test.each([
  [{ useForGit: true }, { repo: 'https://mirror.invalid/acme/infra' }, 'useForGit needs an https repo on 127.0.0.1'],
  [{ useForGit: true }, { repoTokenEnv: 'TOKEN' }, 'useForGit does not go with repoTokenEnv'],
  [{ tokenFile: `ghp_${'a1'.repeat(18)}` }, {}, /^(?!.*ghp_).*must be the path of a file/s],
  [{ tokenFile: `glpat-${'aB'.repeat(10)}` }, {}, /^(?!.*glpat).*must be the path of a file/s],
])('%j with %j is refused', (settings, rest, message) => {
  expect(() => environmentWith(settings, rest)).toThrow(message);
});

test.each([
  ['git@github.com:acme/infra.git', { repository: 'acme/infra' }],
  ['https://github.acme.com/acme/infra', { repository: 'acme/infra', apiUrl: 'https://github.acme.com/api/v3' }],
  ['https://acme.ghe.com/acme/infra', { repository: 'acme/infra', apiUrl: 'https://api.acme.ghe.com' }],
  ['https://git.acme.com/acme/infra', undefined],
])('for %s, init proposes %j', (url, section) => {
  expect(descriptor.propose(parseRemote(url), [])).toEqual(section);
});

test.each([
  [{ GITHUB_REPOSITORY: 'Acme/infra', GITHUB_REF: 'refs/pull/7/merge' }, 7],
  [{ GITHUB_REPOSITORY: 'acme/other', GITHUB_REF: 'refs/pull/7/merge' }, undefined],
  [{ GITHUB_REPOSITORY: 'acme/infra', GITHUB_REF: 'refs/heads/main' }, undefined],
])('a job with %j is for pull request %s', (variables, number) => {
  expect(descriptor.pullInJob(environmentWith({}), variables)).toBe(number);
});
