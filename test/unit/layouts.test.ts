import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { CodeOwners } from '../../src/infra/git/code-owners.js';
import { ENGINES } from '../../src/modules/engines/index.js';
import { init } from '../../src/operator/init.js';
import { findAllRoots, listRootsFor } from '../../src/services/roots.js';
import { scratchFolder } from '../support/cli.js';
import { block, layout, stackBlock } from '../support/layouts.js';

const scratch = scratchFolder();
// Jest cannot link two imports at once that share modules.
for (const engine of ENGINES) await engine.load();

function save(files) {
  const top = join(mkdtempSync(join(scratch.folder, 'case-')), 'infra');
  for (const [name, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(top, name)), { recursive: true });
    writeFileSync(join(top, name), text);
  }
  return top;
}

async function initIn(files, owner?) {
  const folder = save(files);
  execFileSync('git', ['init', '--quiet'], { cwd: folder });
  const configFile = join(folder, 'driftwarden.yaml');
  const result = await init({ folder, configFile, owner, force: false, signal: new AbortController().signal });
  const text = readFileSync(configFile, 'utf8');
  const roots = await findAllRoots(folder, Object.keys(files));
  const { environments } = parseConfig(text, configFile, ({ engine }) => listRootsFor(engine, roots));
  const notes = [...result.environments.flatMap(({ notes }) => notes), ...result.leftOut.map(({ why }) => why)];
  return { ...result, text, paired: pairedIn(environments), notes: notes.join('\n') };
}

/** What each environment of a configuration is planned with. */
const pairedIn = (environments) =>
  Object.fromEntries(
    [...environments.values()].map(({ name, directory, varFiles, backendConfigFiles, workspace, env }) => [
      name,
      [
        directory,
        ...varFiles,
        ...backendConfigFiles,
        ...(workspace ? [`in ${workspace}`] : []),
        ...Object.entries(env).map((pair) => pair.join('=')),
      ].join(' '),
    ]),
  );

async function expand(files, blocks) {
  const roots = await findAllRoots(save(files), Object.keys(files));
  const text = `defaults: { engine: terraform, repo: ./infra, schedule: "@daily", owner: team }\nenvironments:\n  ${blocks}\n`;
  const { environments, globs } = parseConfig(text, '/c.yaml', ({ engine }) => listRootsFor(engine, roots));
  return {
    environments,
    paired: pairedIn(environments),
    problems: globs.flatMap(({ problems }) => problems).join('\n'),
  };
}

const backend = (type, ...lines) => block('terraform', block(`backend "${type}"`, ...lines));
const SIZE = 'variable "size" {}\nvariable "zone" { default = "a" }\n';
const PARTIAL = backend('s3') + SIZE;
const WHOLE = backend('s3', 'bucket = "b"', 'key = "k"') + SIZE;
const state = (key) => `bucket = "b"\nkey = "${key}"\n`;
/** The same files for dev and prod. A `%` stands for the name. */
const each = (files) =>
  Object.fromEntries(
    ['dev', 'prod'].flatMap((name) =>
      Object.entries<string>(files).map((pair) => pair.map((text) => text.replaceAll('%', name))),
    ),
  );

test.each([
  ['init-backend-hcl', { dev: 'envs/dev backend.hcl', prod: 'envs/prod backend.hcl' }],
  ['init-tfvars-per-env', each({ '%': '. vars/%.tfvars vars/%_backend.tfvars' })],
  ['init-terragrunt-stack', { queue: 'prod/app/.terragrunt-stack/queue' }],
])('%s', async (name, paired) => {
  const result = await initIn(layout(name));
  expect([result.paired, result.leftOut]).toEqual([paired, []]);
});

test.each([
  [
    'backend files named for their type, and a file for all',
    {
      'main.tf': PARTIAL,
      'common.tfvars': 'zone = "b"',
      'example.s3.tfbackend': state('x'),
      ...each({ '%.tfvars.json': '{"size":1}', 'backends/%.s3.tfbackend': state('%') }),
    },
    each({ '%': '. common.tfvars %.tfvars.json backends/%.s3.tfbackend' }),
    /^$/,
  ],
  [
    'a folder for each environment, with its variables in two files',
    {
      'main.tf': PARTIAL,
      ...each({
        'env/%/terraform.tfvars': 'size = 1',
        'env/%/network.tfvars': 'zone = "b"',
        'env/%/backend.tfvars': state('%'),
      }),
    },
    each({ '%': '. env/%/network.tfvars env/%/terraform.tfvars env/%/backend.tfvars' }),
    /^$/,
  ],
  [
    'files beside the root, saved on Windows',
    {
      'code/main.tf': PARTIAL,
      ...each({
        'envs/%/terraform.tfvars': '\uFEFFsize = 1\r\n',
        'envs/%/backend.conf': `\uFEFF${state('%').replaceAll('\n', '\r\n')}`,
      }),
    },
    each({ '%': 'code ../envs/%/terraform.tfvars ../envs/%/backend.conf' }),
    /from outside its folder/,
  ],
  [
    'names that differ only in case and separators',
    { 'main.tf': PARTIAL, 'Prod_EU.tfvars': 'size = 1', 'backend-prod-eu.hcl': state('a') },
    { 'prod-eu': '. Prod_EU.tfvars backend-prod-eu.hcl' },
    /^$/,
  ],
  [
    'names that are only alike',
    {
      'main.tf': PARTIAL,
      'dev.tfvars': 'size = 1',
      'dev.tfbackend': state('a'),
      'pre-prod.tfvars': 'size = 1',
      'prod.tfbackend': state('b'),
    },
    { dev: '. dev.tfvars dev.tfbackend' },
    /no var file has its name, and pre-prod.tfvars.*\nno backend file has the name of pre-prod.tfvars/,
  ],
  [
    'an application that is called backend',
    { 'main.tf': `${WHOLE}variable "bucket" {}\n`, 'backend.tfvars': 'size = 1\nbucket = "data"\n' },
    { infra: '. backend.tfvars' },
    /^$/,
  ],
  [
    'var files for the workspaces that the code reads',
    { 'main.tf': `${WHOLE}locals { name = terraform.workspace }\n`, ...each({ 'vars/%.tfvars': 'size = 1' }) },
    each({ '%': '. vars/%.tfvars in %' }),
    /^$/,
  ],
  [
    'var files, and one state for all',
    { 'main.tf': WHOLE, ...each({ '%.tfvars': 'size = 1', '%.tfbackend': state('same') }) },
    each({ '%': '. %.tfvars %.tfbackend in %' }),
    /the workspace "dev" is a guess/,
  ],
  [
    'workspaces that only a map names',
    {
      'main.tf':
        backend('pg') + block('locals', 'sizes = { dev = 1, prod = 2 }', 'size = local.sizes[terraform.workspace]'),
    },
    each({ '%': '. in %' }),
    /that workspace is taken to exist/,
  ],
  [
    'workspaces that are only for trials, and a variable that the pipeline passes',
    {
      'main.tf': `${backend('s3')}variable "environment" {}\nlocals { isTrial = terraform.workspace != "default" }\n`,
      ...each({ '%.tfbackend': state('%') }),
    },
    each({ '%': '. %.tfbackend TF_VAR_environment=%' }),
    /no file sets environment, so it is taken to be "dev"/i,
  ],
  [
    'a backend whose key is made from a variable, and its credential from another',
    {
      'main.tofu': backend('s3', 'bucket = "b"', 'key = "${var.zone}.tfstate"', 'secret_key = var.size') + SIZE,
      ...each({ '%.tfvars': 'size = 1\nzone = "%"' }),
    },
    each({ '%': '. %.tfvars TF_VAR_zone=%' }),
    /^$/,
  ],
  [
    'a key that only the pipeline knows',
    { 'main.tf': PARTIAL, 'backend.hcl': 'bucket = "b"', ...each({ '%.tfvars': 'size = 1' }) },
    {},
    /no file gives its backend's key. Set backendConfig/,
  ],
  [
    'one backend file that fits two roots',
    { 'app/main.tf': backend('s3'), 'db/main.tf': backend('s3'), 'backend.hcl': state('k') },
    {},
    /the same state as db.*\n.*the same state as app/,
  ],
  [
    'backend files that name their roots',
    {
      'app/main.tf': backend('s3'),
      'db/main.tf': backend('s3'),
      ...each({ 'config/%/app.tfbackend': state('%-app'), 'config/%/db.tfbackend': state('%-db') }),
    },
    each({ 'app-%': 'app ../config/%/app.tfbackend', 'db-%': 'db ../config/%/db.tfbackend' }),
    /from outside its folder/,
  ],
  [
    'states in git, for the default workspace and another',
    { 'main.tf': '', 'terraform.tfstate': '{}', 'terraform.tfstate.d/blue/terraform.tfstate': '{}' },
    { default: '. in default', blue: '. in blue' },
    /^$/,
  ],
  [
    'backend files, and a pipeline that selects workspaces',
    {
      'main.tf': backend('s3'),
      '.ci/plan.yml': 'run: terraform workspace select $ENV',
      ...each({ '%.tfbackend': state('%') }),
    },
    each({ '%': '. %.tfbackend' }),
    /A script selects workspaces/,
  ],
  [
    'a backend block above the roots that copy it',
    { 'backend.tf': backend('local'), 'envs/dev/main.tf': backend('local') },
    { dev: 'envs/dev' },
    /it declares nothing/,
  ],
  [
    'an example of a unit, and a stack for the environment that is called test',
    { 'examples/a/terragrunt.hcl': '', 'live/test/terragrunt.stack.hcl': stackBlock('unit "b"', '../../parts/b', 'b') },
    { b: 'live/test/.terragrunt-stack/b' },
    /it lies under examples/,
  ],
  [
    'a folder with no state beside a root',
    { 'app/main.tf': backend('local'), 'scraps/main.tf': '' },
    { app: 'app' },
    /no backend and no state in git/,
  ],
])('%s', async (_, files, paired, notes) => {
  const result = await initIn(files);
  expect([result.paired, result.notes]).toEqual([paired, expect.stringMatching(notes)]);
});

const STACKS = Object.fromEntries(
  ['app', 'db', 'net'].flatMap((name) =>
    Object.entries({ 'main.tf': PARTIAL, ...each({ '%.tfvars': 'size = 1', '%.tfbackend': state(`${name}-%`) }) }).map(
      ([file, text]) => [`stacks/${name}/${file}`, text],
    ),
  ),
);

test('init writes a glob over variants, with the owners that CODEOWNERS gives', async () => {
  const files = {
    ...STACKS,
    'stacks/odd/main.tf': WHOLE,
    ...each({ 'stacks/odd/%.tfvars': 'size = 1' }),
    CODEOWNERS: '* @nobody',
    '.github/CODEOWNERS':
      '* @acme/platform @second\r\n/stacks/db/ @acme/data # why\r\nstacks/net/prod.* oncall@example.com\r\n',
  };
  const { environments, paired, text } = await initIn(files);
  expect(text).toContain('directory: "stacks/*"');
  expect(paired).toMatchObject({
    'stacks-db-prod': 'stacks/db prod.tfvars prod.tfbackend',
    'odd-dev': 'stacks/odd dev.tfvars in dev',
  });
  expect(Object.fromEntries(environments.map(({ name, owner }) => [name, owner]))).toEqual({
    ...each({ 'odd-%': 'acme/platform', 'stacks-app-%': 'acme/platform', 'stacks-db-%': 'acme/data' }),
    'stacks-net-dev': 'acme/platform',
    'stacks-net-prod': 'oncall@example.com',
  });
  expect(new Set((await initIn(files, 'me')).environments.map(({ owner }) => owner))).toEqual(new Set(['me']));
});

test.each([
  ['*.tf @a\n/envs/ @b', 'envs/x/main.tf', 'b'],
  ['/envs/ @b\n*.tf @a', 'envs/x/main.tf', 'a'],
  ['* @a\nenvs/* @b', 'envs/x/main.tf', 'a'],
  ['* @a\nenvs/* @b', 'envs/main.tf', 'b'],
  ['* @a\n/envs/x', 'envs/x/main.tf', undefined],
  ['/Envs/ @a', 'envs/main.tf', undefined],
  ['/my\\ envs/ @a', 'my envs/main.tf', 'a'],
  ['^[Core infra][2] @a\n/envs/', 'envs/main.tf', 'a'],
])('CODEOWNERS %j gives %s to %s', (text, file, owner) => {
  expect(new CodeOwners('CODEOWNERS', text).ownerOf([file])).toBe(owner);
});

test("init names each variant's clouds, and only proposes its scope", async () => {
  const { environments, text } = await initIn({
    'main.tf':
      PARTIAL +
      block('provider "aws"', 'region = var.zone') +
      block('module "group"', 'source = "./group"', 'name = "rg-${var.size}"'),
    'group/main.tf': `variable "name" {}\n${block('resource "azurerm_resource_group" "own"', 'name = var.name')}`,
    'dev.tfvars': 'size = "dev"\nzone = "eu-west-1"',
    'prod.tfvars': 'size = "prod"\nzone = "us-east-2"',
    ...each({ '%.tfbackend': state('%') }),
  });
  expect(environments).toMatchObject([
    { clouds: ['aws', 'azure'], scope: { regions: ['eu-west-1'], resourceGroups: ['rg-dev'] } },
    { clouds: ['aws', 'azure'], scope: { regions: ['us-east-2'], resourceGroups: ['rg-prod'] } },
  ]);
  expect(text).toContain('# scope: {"regions":["us-east-2"]');
});

test.each([
  ['.terraform-version', '1.2.3\r\n', 'terraform'],
  ['.opentofu-version', '1.2.3', 'opentofu'],
  ['mise.toml', '[tools]\nopentofu = "1.2.3"\n', 'opentofu'],
  ['.tool-versions', 'opentofu 1.2.3\nterraform 1.2.3\n', 'terraform'],
])('init takes the engine from %s, and leaves its version to that file', async (file, content, engine) => {
  const { environments, text } = await initIn({ [file]: content, 'envs/a/main.tf': backend('local') });
  expect(environments).toMatchObject([{ engine }]);
  expect(text).not.toContain('version:');
});

describe('a glob', () => {
  test('without variants gives one environment for each folder, with no files', async () => {
    expect((await expand(STACKS, 's: { directory: stacks/* }')).paired).toEqual({
      's-app': 'stacks/app',
      's-db': 'stacks/db',
      's-net': 'stacks/net',
    });
  });

  test('with variants can exclude one, change one, and leave one to its own block', async () => {
    const { paired, environments, problems } = await expand(
      STACKS,
      `s: { directory: stacks/*, variants: true, varFiles: /all.tfvars, exclude: [stacks/net, stacks/db@dev], settingsFor: { "**@prod": { owner: "{variant}-team" } } }
  own: { directory: stacks/app, varFiles: dev.tfvars, backendConfigFiles: dev.tfbackend }`,
    );
    expect([paired, problems]).toEqual([
      {
        own: 'stacks/app dev.tfvars dev.tfbackend',
        's-app-prod': 'stacks/app /all.tfvars prod.tfvars prod.tfbackend',
        's-db-prod': 'stacks/db /all.tfvars prod.tfvars prod.tfbackend',
      },
      '',
    ]);
    expect(environments.get('s-db-prod')).toMatchObject({ owner: 'prod-team', production: true });
  });

  test('takes a file from outside a root only if the block names it', async () => {
    const files = { 'code/main.tf': backend('s3'), ...each({ 'envs/%.tfbackend': state('%') }) };
    const glob = (more = '') => expand(files, `app: { directory: code, variants: true${more} }`);
    expect(await glob()).toMatchObject({ problems: expect.stringContaining('leaves out code@dev') });
    expect((await glob(', backendConfigFiles: "../envs/{variant}.tfbackend"')).paired).toEqual(
      each({ 'app-%': 'code ../envs/%.tfbackend' }),
    );
  });

  test.each([
    ['', {}, /leaves out .@dev: .* is a guess/],
    [', workspace: "{variant}"', each({ 'app-%': '. %.tfvars in %' }), /^$/],
    [', backendConfig: { key: "{variant}" }', each({ 'app-%': '. %.tfvars' }), /^$/],
    [', backendConfig: { key: same }', { 'app-dev': '. dev.tfvars' }, /@prod: it would have the same state as app-dev/],
  ])('never guesses a state (%#)', async (more, paired, problems) => {
    const result = await expand(
      { 'main.tf': WHOLE, ...each({ '%.tfvars': 'size = 1' }) },
      `app: { variants: true${more} }`,
    );
    expect([result.paired, result.problems]).toEqual([paired, expect.stringMatching(problems)]);
  });
});

const WITH_STACKS = {
  '.github/workflows/plan.yml': 'steps:\n  - uses: hashicorp/setup-terraform@v3\n',
  'root.hcl': 'locals { stage = get_env("STAGE", "dev") }\n',
  'code/app/main.tf': block('provider "aws"'),
  'parts/app/terragrunt.hcl':
    block('terraform', 'source = "${get_repo_root()}/code/app"') + 'inputs = { size = values.size }\n',
  'parts/unused/terragrunt.hcl': 'inputs = { size = values.size }\n',
  'parts/pair/terragrunt.stack.hcl': stackBlock('unit "app"', '${get_repo_root()}/parts/app', '${values.name}-app'),
  'live/prod/terragrunt.stack.hcl': [
    block('locals', 'parts = find_in_parent_folders("parts")'),
    stackBlock('unit "db"', '../../parts/app', 'db', 'no_dot_terragrunt_stack = true'),
    stackBlock('stack "eu"', '${local.parts}/pair', 'eu', 'values = { name = "shop" }'),
    stackBlock('stack "far"', 'git::https://git.example.invalid/catalog.git//pair', 'far'),
  ].join(''),
};
const GENERATED = 'live/prod/.terragrunt-stack';

test('init lists the units of nested stacks and not their templates, and says which it cannot list', async () => {
  const { paired, leftOut, environments, text, notes } = await initIn(WITH_STACKS);
  expect(paired).toEqual({ db: 'live/prod/db', 'shop-app': `${GENERATED}/eu/.terragrunt-stack/shop-app` });
  expect(environments.map(({ clouds }) => clouds)).toEqual([['aws'], ['aws']]);
  expect(leftOut).toMatchObject([{ why: expect.stringContaining('stack "far" at live/prod/terragrunt.stack.hcl:') }]);
  expect(text).toContain('terragrunt: { engine: terraform }');
  expect(notes).toContain('It reads STAGE with get_env');
});

test('a glob names generated units by their short paths, and is not whole while a stack is unlisted', async () => {
  const glob = '"*": { engine: terragrunt, directory: "live/**" }';
  const { paired, problems } = await expand(WITH_STACKS, glob);
  expect(Object.keys(paired)).toEqual(['prod-eu-shop-app', 'prod-db']);
  expect(problems).toContain(`leaves out ${GENERATED}/far`);
  const own = `\n  far: { engine: terragrunt, directory: ${GENERATED}/far/.terragrunt-stack/app }`;
  expect((await expand(WITH_STACKS, glob + own)).problems).toBe('');
});

test('generated units that are committed keep their names', async () => {
  const files = {
    'live/terragrunt.stack.hcl': stackBlock('unit "a"', '../parts/a', 'a'),
    'live/.terragrunt-stack/a/terragrunt.hcl': '',
  };
  const { paired } = await expand(files, 'all: { engine: terragrunt, directory: "**" }');
  expect(paired).toEqual({ 'all-live-.terragrunt-stack-a': 'live/.terragrunt-stack/a' });
});
