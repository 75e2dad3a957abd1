import { writeFileSync } from 'node:fs';
import { LiveConfig } from '../../src/config/live-config.js';
import { parseConfig } from '../../src/config/load.js';
import { listTaskQueues } from '../../src/config/lookups.js';
import { matchGlob } from '../../src/domain/globs.js';
import { DirectOperations } from '../../src/operator/direct-operations.js';
import { summarise, sweep } from '../../src/operator/sweep.js';
import { scratchFolder } from '../support/cli.js';

const DEFAULTS = `defaults:
  engine: terraform
  repo: ./infra
  schedule: "17 7 * * *"
  owner: platform
  varFiles: [common.tfvars]
  env: { A: "1", B: "2" }
environments:
`;
const ROOTS = ['envs/dev/app', 'envs/dev/db', 'envs/prod/app', 'envs/prod/db', 'envs/Lab 1/app', 'other'];

const parse = (blocks, roots = ROOTS) => parseConfig(DEFAULTS + blocks, '/c/c.yaml', () => roots);
const scratch = scratchFolder();

test.each([
  ['envs/*', 'envs/a', ['a']],
  ['envs/*', 'envs/a/b', undefined],
  ['envs/*', 'envs', undefined],
  ['envs/*/app', 'envs/a/app', ['a']],
  ['envs/eu-*', 'envs/eu-1', ['eu-1']],
  ['envs/eu-*', 'envs/us-1', undefined],
  ['envs/**', 'envs', []],
  ['envs/**/app', 'envs/a/app/app', ['a', 'app']],
  ['**/app/*', 'x/y/app/z', ['x', 'y', 'z']],
  ['**', '.', []],
  ['a.[b]/*', 'a.[b]/c', ['c']],
  [`${'**/'.repeat(40)}x`, 'a/'.repeat(40) + 'y', undefined],
])('%s on %s', (glob, path, matched) => {
  expect(matchGlob(glob, path)).toEqual(matched);
});

test("maps are merged with the defaults, an empty key unsets one, and another engine's keys are left out", () => {
  const { environments } = parse(`
  a: { directory: a, env: { B: "" }, varFiles: [own.tfvars] }
  b:
    directory: b
    env:
  c: { directory: c, engine: Terragrunt }
`);
  expect([...environments.values()].map(({ owner, env, varFiles }) => [owner, env, varFiles])).toEqual([
    ['platform', { A: '1', B: '' }, ['own.tfvars']],
    ['platform', {}, ['common.tfvars']],
    ['platform', { A: '1', B: '2' }, []],
  ]);
});

test('a glob names what it matched, and a root can be excluded, changed or given a block', () => {
  const config = parse(`
  aws-*:
    directory: envs/*/*
    exclude: envs/dev/db
    backendConfig: { key: "{directory}/{name}.tfstate" }
    settingsFor:
      envs/prod: { taskQueue: production, owner: oncall }
      envs/*/app: { owner: apps }
  ledger: { directory: envs/prod/db }
  rest: { directory: "*" }
`);
  expect(
    [...config.environments.values()].map(({ name, directory, owner, taskQueue, production }) => [
      name,
      directory,
      owner,
      taskQueue,
      production,
    ]),
  ).toEqual([
    ['ledger', 'envs/prod/db', 'platform', undefined, false],
    ['aws-dev-app', 'envs/dev/app', 'apps', undefined, false],
    ['aws-prod-app', 'envs/prod/app', 'apps', 'production', true],
    ['aws-lab-1-app', 'envs/Lab 1/app', 'apps', undefined, false],
    ['rest-other', 'other', 'platform', undefined, false],
  ]);
  expect(config.environments.get('aws-dev-app').backendConfig).toEqual({ key: 'envs/dev/app/aws-dev-app.tfstate' });
  expect(config.globs.flatMap(({ problems }) => problems)).toEqual([]);
});

test('a root that two globs match is planned once, unless they give it different states', () => {
  const blocks = ['a: { directory: oth* }', 'b: { directory: "*" }', 'c: { directory: "*", workspace: blue }'];
  expect([...parse(`  ${blocks.join('\n  ')}`).environments.keys()]).toEqual(['a-other', 'c-other']);
});

test.each([
  [['a/b-c', 'a-b/c'], 'c.yaml:10: ** leaves out a-b/c: a-b-c is already the name of a/b-c'],
  [['x'.repeat(101)], 'hold at most 100 letters'],
  [[], 'c.yaml:10: ** matches no terraform root'],
  [undefined, 'is not expanded yet'],
])('what a glob cannot give is reported, and no sweep is clean without it (%#)', async (roots, message) => {
  const config = parseConfig(`${DEFAULTS}  "*":\n    directory: "**"\n    taskQueue: own\n`, '/c/c.yaml', () => roots);
  expect(listTaskQueues(config)).toEqual(['driftwarden', 'own']);
  const operator = { config: { ...config, environments: new Map() } } as never;
  expect(
    summarise(await sweep(new DirectOperations(operator), { actor: 'me', wait: true }, () => undefined)),
  ).toMatchObject({
    counts: { notChecked: 1 },
    environments: [{ environment: '*', problem: expect.stringContaining(message) }],
  });
});

test.each([
  ['  a:\n    env: { TG_ALL: "true" }\n', ':10: environments.a.env.TG_ALL is never passed'],
  ['  a:\n    exclude: x\n', ':10: environments.a.exclude needs a directory that is a glob'],
  ['  a-*:\n    directory: a\n', ':9: environments.a-* must start with a letter'],
  [
    '  a:\n    directory: a/*\n    exclud: x\n',
    ':11: environments.a.exclud is not a known key; did you mean "exclude"?',
  ],
  [
    '  a:\n    directory: a/*\n    settingsFor:\n      a/b:\n        timeout: 3\n',
    ':13: environments.a.settingsFor.a/b.timeout must be',
  ],
  [
    '  a:\n    directory: a/*\n    settingsFor:\n      a/b: { repo: x }\n',
    ':12: environments.a.settingsFor.a/b.repo must be the same',
  ],
  [
    '  a:\n    directory: a/*\n    settingsFor:\n      ../b: {}\n',
    ':12: environments.a.settingsFor.../b must be a path',
  ],
  ['  a:\n    engine: terragrunt\n    varFiles: x\n', ':11: environments.a.varFiles is for terraform and opentofu'],
])('an error keeps its line (%#)', (blocks, message) => {
  expect(() => parse(blocks)).toThrow(message);
});

test('a bad default is reported once, at its own line', () => {
  const text = `${DEFAULTS.replace('17 7', '17 25')}  a: { directory: a }\n  b: { directory: b/* }\n`;
  expect(() => parseConfig(text, 'c.yaml')).toThrow(/^c.yaml:4: defaults.schedule must be [^\n]*$/);
});

test('a live configuration is one object until the file or the roots change, and outlasts a store that fails', async () => {
  const text = `${DEFAULTS}  "*": { directory: envs/* }\n`;
  const file = scratch.write('live.yaml', text);
  let roots = Array.from({ length: 1000 }, (_, index) => `envs/${index}`);
  const lists = { of: async () => ({ version: roots.join(), rootsOf: () => roots }) };
  const problems = [];
  const live = new LiveConfig(parseConfig(text, file), lists, (problem) => problems.push(problem));
  const first = await live.current();
  expect(first.environments.size).toBe(1000);
  expect(await live.reread()).toBe(first);

  roots = undefined;
  expect([await live.reread(), await live.reread()].map((config) => config === first)).toEqual([true, true]);
  expect(problems).toHaveLength(1);
  roots = ['envs/a'];
  writeFileSync(file, text.replace('platform', 'others'));
  expect([...(await live.current()).environments.values()]).toMatchObject([{ name: 'a', owner: 'others' }]);
});
