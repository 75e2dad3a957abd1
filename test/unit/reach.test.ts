import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { parseConfig } from '../../src/config/load.js';
import { throughLinks } from '../../src/domain/impact/paths.js';
import { repositoryKey } from '../../src/infra/git/remote.js';
import { GIT_HOSTS } from '../../src/modules/git-hosts/index.js';
import { findReach } from '../../src/services/impact/reach.js';

const { folder, env } = createMachine();
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const calls = (source) => `module "m" {\n  source = ${source}\n}\n`;
const INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n';
const source = (text) => `terraform {\n  source = "${text}"\n}\n`;
let count = 0;

/** Those of `changed` that reach an environment with these settings. A file that starts with an arrow is a link. */
async function reaching(settings, files: Record<string, string>, changed: string[]) {
  const top = join(folder, `repo-${++count}`);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(top, name)), { recursive: true });
    if (text.startsWith('-> ')) symlinkSync(text.slice(3), join(top, name));
    else writeFileSync(join(top, name), text);
  }
  const usual = { engine: 'terraform', repo: top, schedule: '@daily', owner: 'team' };
  const environments = { own: { ...usual, directory: 'own' }, other: { ...usual, directory: 'live/a', ...settings } };
  const config = parseConfig(JSON.stringify({ environments }), join(folder, 'driftwarden.yaml'));
  const context = {
    config,
    environment: config.environments.get('own'),
    branch: 'main',
    parentEnv: env,
    checkout: { folder: top, files: async () => Object.keys(files) },
  };
  const found = await Promise.all(changed.map((file) => findReach([file], context as never)));
  return changed.filter((_, index) => found[index].reached.length > 0);
}

const BICEP = { engine: 'bicep', location: 'eastus2' };
const TERRAGRUNT = { engine: 'terragrunt' };

test.each([
  [
    'modules at any depth, and one that is missing',
    {},
    {
      'live/a/main.tf': calls('"../../m/x"') + calls('"../../m/new"'),
      'm/x/main.tf.json': '{"module":{"y":{"source":"../y"}}}',
    },
    ['live/a/new.tf', 'm/x/script.sh', 'm/y/main.tf', 'm/new/main.tf'],
    ['m/z/main.tf', 'live/ab/main.tf', 'README.md'],
  ],
  [
    'variable and backend files',
    { varFiles: ['../../v/a.tfvars'], backendConfigFiles: ['../b.hcl'] },
    { 'live/a/main.tf': calls('"acme/vpc/aws"'), 'v/a.tfvars': 'a = 1' },
    ['v/a.tfvars', 'live/b.hcl'],
    ['v/b.tfvars'],
  ],
  [
    'linked files and folders, and the links themselves',
    {},
    {
      'live/a/common.tf': '-> ../../shared/common.tf',
      'shared/common.tf': calls('"../../alias/x"'),
      alias: '-> real',
      'real/x/main.tf': '',
      'live/a/data': '-> ../../gone',
    },
    ['shared/common.tf', 'alias', 'real/x/main.tf', 'gone/a.json'],
    ['shared/other.tf', 'real/y/main.tf'],
  ],
  [
    'a file outside its folder',
    {},
    { 'live/a/main.tf': 'resource "x" "a" {\n  source = "../f.zip"\n}\n' },
    ['any'],
    [],
  ],
  ['a path in a variable', {}, { 'live/a/main.tf': '', 'live/a/terraform.tfvars': 'p = "../x"' }, ['any'], []],
  ['a program', {}, { 'live/a/main.tf': 'data "external" "a" {}\n' }, ['any'], []],
  ['a computed source', { engine: 'opentofu' }, { 'live/a/main.tf': calls('local.source') }, ['any'], []],
  ['nothing, on another branch', { branch: 'release' }, { 'live/a/main.tf': '' }, [], ['live/a/main.tf']],
  ['nothing, in another repository', { repo: '/srv/other' }, { 'live/a/main.tf': '' }, [], ['live/a/main.tf']],
  [
    "a unit's includes, source, dependencies and what they read",
    TERRAGRUNT,
    {
      'root.hcl': 'locals {\n  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))\n}\n',
      'live/env.hcl': 'locals {\n  tags = file("${get_repo_root()}/tags.json")\n}\n',
      'live/a/terragrunt.hcl': `${INCLUDE}${source('../../m//x')}dependency "db" {\n  config_path = "../db"\n}\n`,
      'live/db/terragrunt.hcl': INCLUDE + source('../../m//db'),
      'm/x/main.tf': calls('"../y"'),
    },
    ['root.hcl', 'live/root.hcl', 'live/env.hcl', 'tags.json', 'm/x/main.tf', 'm/y/main.tf', 'live/db/terragrunt.hcl'],
    ['m/db/main.tf', 'live/b/terragrunt.hcl', 'README.md'],
  ],
  [
    'a source that an include gives',
    TERRAGRUNT,
    {
      'root.hcl': source('${get_parent_terragrunt_dir()}/m/${path_relative_to_include()}'),
      'live/a/terragrunt.hcl': INCLUDE,
    },
    ['m/live/a/main.tf'],
    ['m/live/b/main.tf'],
  ],
  [
    'no module, for a source that is downloaded',
    TERRAGRUNT,
    { 'live/a/terragrunt.hcl': source('git::https://example.com/m.git?ref=${local.v}') },
    ['live/a/terragrunt.hcl'],
    ['m/x/main.tf'],
  ],
  [
    'a module that generated code calls, and no source that is commented out',
    TERRAGRUNT,
    {
      'live/a/terragrunt.hcl': `# source = "../../m/old"\ngenerate "g" {\n  path = "g.tf"\n  contents = <<EOF\n${calls('"../../m/x"')}EOF\n}\n`,
    },
    ['m/x/main.tf'],
    ['m/old/main.tf', 'README.md'],
  ],
  [
    'a generated call that cannot be parsed',
    TERRAGRUNT,
    { 'live/a/terragrunt.hcl': 'generate "g" {\n  contents = <<EOF\nmodule "m" {\n${local.body}\n}\nEOF\n}\n' },
    ['any'],
    [],
  ],
  ['a source from locals', TERRAGRUNT, { 'live/a/terragrunt.hcl': source('${local.base}/x') }, ['any'], []],
  ['a command', TERRAGRUNT, { 'live/a/terragrunt.hcl': 'inputs = { a = run_cmd("x") }' }, ['any'], []],
  [
    "a parameter file's template, modules, loaded files, settings and allowlist",
    { ...BICEP, parameterFile: 'a.bicepparam' },
    {
      'live/a/a.bicepparam': "using '../../t/main.bicep'\n",
      't/main.bicep': "module m 'm.bicep' = {}\nvar x = loadJsonContent('../x.json')\n",
      't/m.bicep': '-> ../shared.bicep',
      'shared.bicep': '',
    },
    [
      'live/a/a.bicepparam',
      't/main.bicep',
      'shared.bicep',
      'x.json',
      'bicepconfig.json',
      'live/a/whatif-noise-allowlist.json',
    ],
    ['live/a/b.bicepparam', 't/other.bicep'],
  ],
  ['a template that is missing', BICEP, { 'README.md': '' }, ['live/a/main.bicep'], ['README.md']],
])('an environment reads %s', async (_, settings, files, reached, others) => {
  expect(await reaching(settings, files, [...reached, ...others])).toEqual(reached);
});

test('links that lead into themselves reach everything', () => {
  expect(throughLinks(['a/x'], new Map([['a', 'a/b']]))).toEqual(['.']);
});

test.each([
  ['https://github.com/Acme/infra.git', 'git@github.com:acme/infra', 'ssh://git@ssh.github.com:443/acme/infra.git/'],
  ['https://acme@dev.azure.com/acme/p/_git/infra', 'git@ssh.dev.azure.com:v3/acme/p/infra'],
  ['/srv/infra', 'file:///srv/infra/', '/srv/infra/.git'],
])('%s is one repository, however it is written', (...spellings) => {
  const keyOf = (repo) => repositoryKey(repo, GIT_HOSTS);
  expect(new Set(spellings.map(keyOf)).size).toBe(1);
  expect(keyOf(spellings[0])).not.toBe(keyOf(spellings[0].replace('infra', 'infra2')));
});
