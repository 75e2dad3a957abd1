import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import { z } from 'zod';
import { packageFile } from '../../src/infra/files/paths.js';
import { defineGitHost } from '../../src/infra/hosting/descriptor.js';
import { tokenKeys } from '../../src/infra/hosting/token.js';
import { defineNotifier } from '../../src/infra/settings/descriptors.js';
import { secretVariable, text } from '../../src/infra/settings/values.js';
import { CLOUDS, planVariables } from '../../src/modules/clouds/index.js';
import { ENGINES } from '../../src/modules/engines/index.js';
import { GIT_HOSTS, openGitHost } from '../../src/modules/git-hosts/index.js';
import { NOTIFIERS, openNotifiers } from '../../src/modules/notifiers/index.js';
import { execute, scratchFolder } from '../support/cli.js';

const scratch = scratchFolder();

const REGISTRIES = {
  engines: [...ENGINES],
  clouds: [...CLOUDS],
  'git-hosts': [...GIT_HOSTS],
  notifiers: [...NOTIFIERS],
};

describe('the registries', () => {
  test.each(Object.keys(REGISTRIES))('%s lists every module of its folders, once', async (kind) => {
    const entries = readdirSync(packageFile(`src/modules/${kind}`), { withFileTypes: true });
    const ids = [];
    for (const { name } of entries.filter((entry) => entry.isDirectory())) {
      const descriptors = Object.values<{ id?: string }>(await import(`../../src/modules/${kind}/${name}/index.js`));
      expect([name, descriptors.some(({ id }) => id)]).toEqual([name, true]);
      ids.push(...descriptors.flatMap(({ id }) => id ?? []));
    }
    expect(REGISTRIES[kind].map(({ id }) => id).sort()).toEqual([...new Set(ids)].sort());
  });

  test('give no key of the configuration two meanings', () => {
    const schemas = new Map();
    for (const { schema } of Object.values(REGISTRIES).flat()) {
      for (const [section, keys] of Object.entries(schema)) {
        for (const [key, parser] of Object.entries(keys)) {
          const path = `${section}.${key}`;
          expect([path, (schemas.get(path) ?? parser) === parser]).toEqual([path, true]);
          schemas.set(path, parser);
        }
      }
    }
    expect(schemas.size).toBeGreaterThan(20);
  });

  test('load no SDK, no parser of code and no execa', async () => {
    const hooks = scratch.write(
      'hooks.mjs',
      `import { writeSync } from 'node:fs';
      export function load(url, context, next) { writeSync(1, url + '\\n'); return next(url, context); }`,
    );
    const urls = Object.keys(REGISTRIES).map((kind) => pathToFileURL(packageFile(`dist/modules/${kind}/index.js`)));
    const script = scratch.write(
      'load.mjs',
      `import { register } from 'node:module';
      register(${JSON.stringify(pathToFileURL(hooks))});
      for (const url of ${JSON.stringify(urls)}) await import(url);`,
    );
    const { stdout } = await execute(process.execPath, [script]);
    expect(stdout.split('\n')).toEqual(expect.arrayContaining(urls.map(String)));
    expect(
      stdout.match(
        /node_modules\/(?:@aws-sdk|@azure|@octokit|@gitbeaker|@temporalio|azure-devops-node-api|gitea-js|markdown-it|execa|web-tree-sitter)\/.*/g,
      ),
    ).toBeNull();
  });
});

describe('a new git host and a new notifier need only a descriptor and a line in the registry', () => {
  const textLimit = { host: 'Forge', characters: 100_000 };
  const repository = text.regex(/^\w+(?:\/\w+)+$/, 'must be GROUP/NAME');
  const forge = defineGitHost({
    profile: { id: 'forge', textLimit } as never,
    settings: z.strictObject({ repository, ...tokenKeys('FORGE_TOKEN') }),
    repository,
    login: text,
    gitHostname: () => 'forge.invalid',
    load: async () => (settings, parentEnv) =>
      ({
        openPull: async (number) => ({ number, base: settings.repository, token: parentEnv[settings.tokenEnv] }),
        issues: ({ repository: project = settings.repository }) => ({
          destination: 'forge',
          keepIssue: async ({ label, page }) => ({ url: `${project}/${label}/${page.title}` }),
        }),
      }) as never,
  });
  const pager = defineNotifier({
    id: 'pager',
    settings: z.strictObject({ keyEnv: secretVariable('key').default('PAGER_KEY') }),
    secretVariables: ({ keyEnv }) => [keyEnv],
    load: async () => (settings) => ({ destination: `pager ${settings.keyEnv}` }) as never,
  });
  const parentEnv = { FORGE_TOKEN: 'token', PAGER_KEY: 'key', OTHER: 'x' };
  const onForge = { forge: { repository: 'a/b/c' } };
  let configOf, listLogins;

  beforeAll(async () => {
    GIT_HOSTS.push(forge);
    NOTIFIERS.push(pager);
    // The schema is composed when it is first imported.
    const { parseConfig } = await import('../../src/config/load.js');
    ({ listLogins } = await import('../../src/config/lookups.js'));
    const usual = { engine: 'terraform', repo: 'r', schedule: '@daily', owner: 'team' };
    const owners = { team: { github: 'on-github', forge: 'on-forge' } };
    configOf = (prod, others = {}) => {
      const config = parseConfig(stringify({ defaults: usual, environments: { prod, ...others }, owners }), 'c.yaml');
      return { config, environment: config.environments.get('prod') };
    };
  });

  test('the host gets its settings, its token and its own logins', async () => {
    const { config, environment } = configOf(onForge);
    const host = await openGitHost(environment, parentEnv);
    expect(await host.openPull(7)).toEqual({ number: 7, base: 'a/b/c', token: 'token' });
    expect(listLogins(config, environment, ['team'])).toEqual(['on-forge']);
  });

  test("the issue notifier posts to the host, within the host's limit", async () => {
    const { environment } = configOf({ ...onForge, notify: { issue: { repository: 'x/y/z' }, pager: true } });
    const channels = await openNotifiers(environment, parentEnv);
    expect([...channels.values()].map(({ destination }) => destination)).toEqual(['forge', 'pager PAGER_KEY']);
    const issue = channels.get('issue');
    expect(issue.pageLimit).toEqual(textLimit);
    const post = { page: { title: 'prod' }, last: {} } as never;
    expect(await issue.send(post, new AbortController().signal)).toEqual({ url: 'x/y/z/drift/prod' });
  });

  test('their secrets reach no plan, even one whose environment does not use the notifier', () => {
    const passEnv = ['FORGE_*', 'PAGER_*', 'OTHER'];
    const { environment } = configOf({ ...onForge, passEnv }, { dev: { directory: 'dev', notify: { pager: true } } });
    const passed = Object.keys(planVariables(environment, parentEnv));
    expect(passed.filter((name) => name in parentEnv)).toEqual(['OTHER']);
  });

  test.each([
    [{ notify: { issue: true } }, /notify.issue needs github or (?:\w+ or )*forge/],
    [{ ...onForge, github: { repository: 'a/b' } }, 'forge does not go with github'],
    [{ ...onForge, notify: { issue: { repository: 'x' } } }, 'notify.issue.repository must be GROUP/NAME'],
    [{ github: { repository: 'a/b' }, notify: { issue: { repository: 'x/y/z' } } }, 'repository must be OWNER/NAME'],
    [{ notify: { pager: { keyEnv: 'a key' } } }, 'notify.pager.keyEnv must be the name of an environment variable'],
  ])('%j is refused', (settings, message) => {
    expect(() => configOf(settings)).toThrow(message);
  });
});
