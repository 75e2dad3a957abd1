import { readFileSync } from 'node:fs';
import { loadConfig, parseConfig } from '../../src/config/load.js';
import { ConfigFile, EnvironmentSettings, GlobSettings } from '../../src/config/schema.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { scratchFolder } from '../support/cli.js';

const SMALLEST = `environments:
  prod:
    engine: terraform
    repo: ./infra
    schedule: "17 7 * * *"
    owner: platform-team
`;

const parse = (text) => parseConfig(text, '/etc/dw/c.yaml');
const scratch = scratchFolder();

test('the smallest configuration has the documented defaults, and paths relative to the file', () => {
  const config = parse(SMALLEST);
  expect(config.store).toBe('/etc/dw/.driftwarden/store');
  expect(config.environments.get('prod')).toMatchObject({
    repo: '/etc/dw/infra',
    directory: '.',
    applyGrace: 7_200_000,
    lockTimeout: 300_000,
    requireTriage: true,
  });
});

test('values stay as they were typed, and letter case is forgiven where it cannot matter', () => {
  const text = `${SMALLEST.replace('terraform', 'OpenTofu')}    workspace: 1.10\n    paused: Yes\n    directory: .\\envs\\prod\\\n    applyGrace: 1H 30M\n    varFiles: a.tfvars\n    env:\n`;
  expect(parse(text).environments.get('prod')).toMatchObject({
    engine: 'opentofu',
    workspace: '1.10',
    paused: true,
    directory: 'envs/prod',
    applyGrace: 5_400_000,
    varFiles: ['a.tfvars'],
  });
});

test('anchors and merge keys work', () => {
  const text = `${SMALLEST.replace('prod:', 'prod: &usual')}  staging:\n    <<: *usual\n    directory: staging\n`;
  expect(parse(text).environments.get('staging')).toMatchObject({ owner: 'platform-team', directory: 'staging' });
});

test.each([
  ['a BOM and CRLF', Buffer.from(`\ufeff\n${SMALLEST}`.replaceAll('\n', '\r\n'))],
  ['UTF-16', Buffer.from(`\ufeff${SMALLEST}`, 'utf16le')],
])('a file saved with %s reads the same', async (_, bytes) => {
  const file = scratch.write('c.yaml', bytes);
  expect(await loadConfig(file)).toEqual(parseConfig(SMALLEST, file));
});

test.each([
  [`${SMALLEST}    var_files: []\n`, ':7: environments.prod.var_files is not a known key; did you mean "varFiles"?'],
  [`${SMALLEST}stor: x\n`, ':7: stor is not a known key; did you mean "store"?'],
  [SMALLEST.replace('    owner: platform-team\n', ''), ':2: environments.prod.owner is missing'],
  [
    SMALLEST.replace('terraform', 'pulumi'),
    ':3: environments.prod.engine must be one of terraform, opentofu, terragrunt, bicep',
  ],
  [SMALLEST.replace('17 7', '17 25'), ':5: environments.prod.schedule must be five cron fields'],
  [SMALLEST.replace('17 7 * *', '0 0 31 2'), ':5: environments.prod.schedule never comes round'],
  [SMALLEST.replace('"17 7 * * *"', '*/5 * * * *'), /:5: .* in quotes/],
  [SMALLEST.replace('"17 7 * * *"', '* * * * *'), /:5: .* in quotes/],
  [SMALLEST.replace('"17 7 * * *"', '@daily'), /:5: .* in quotes/],
  [
    `a0: &a0 [x]\n${[1, 2, 3, 4, 5, 6].map((n) => `a${n}: &a${n} [${Array(9).fill(`*a${n - 1}`)}]\n`).join('')}`,
    /: its aliases expand to more than the limit of 10000 values.$/,
  ],
  [`${SMALLEST}    timeout: 30\n`, ':7: environments.prod.timeout must be a duration with a unit'],
  [`${SMALLEST}    directory: ../x\n`, ':7: environments.prod.directory must be a path inside the repository'],
  [
    `${SMALLEST}    env:\n      TF_CLI_ARGS_plan: -destroy\n`,
    ':8: environments.prod.env.TF_CLI_ARGS_plan is never passed',
  ],
  [`${SMALLEST}    owner: again\n`, ':7: Map keys must be unique'],
  [`${SMALLEST}\towner: tab\n`, ':7: '],
  [SMALLEST.replace('prod:', '../prod:'), ':2: environments.../prod must start with a letter'],
  [SMALLEST.replace('./infra', '--upload-pack=x'), ':4: environments.prod.repo must be a git URL or a path'],
  [
    SMALLEST + SMALLEST.replace('environments:\n  prod', '  copy'),
    /:7: environments.copy has the same .* state, as prod/,
  ],
  [`${SMALLEST}owners:\n  team:\n    timeZone: Mars\n`, ':9: owners.team.timeZone must be a time zone'],
  ['# nothing\n', ':1: the file is empty'],
  ['- a\n', ':1: the file must be a map of keys'],
])('a bad configuration is refused with its line (%#)', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test('an error never quotes a password', () => {
  expect(() => parse(SMALLEST.replace('./infra', 'https://me:hunter2@example.com/r.git'))).toThrow(
    /^(?!.*hunter2).*repoTokenEnv/s,
  );
});

test('every key is in the manual', () => {
  const manual = readFileSync(packageFile('docs/reference/configuration.md'), 'utf8');
  const keys = [
    ...Object.keys(ConfigFile.shape),
    ...Object.keys({ ...EnvironmentSettings.shape, ...GlobSettings.shape }),
  ];
  expect(keys.filter((key) => !new RegExp(`\`${key}[\`.]`).test(manual))).toEqual([]);
});
