import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { Branches } from '../../src/infra/git/branches.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { homeFinder } from '../../src/modules/engines/terraform/code/homes.js';
import { findOrigins } from '../../src/modules/engines/terraform/code/origins.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));

let count = 0;
function repositoryOf(...commits) {
  const repository = new Repository(machine, `repository-${++count}`);
  for (const [index, files] of commits.entries()) repository.commit(files, `commit ${index + 1}`);
  return repository;
}

async function checkedOut({ folder: repo }) {
  const checkout = new Checkout({ repo } as never, join(`${repo}-clone`), machine.env);
  const head = await checkout.fetchHead();
  await checkout.switchTo(head);
  return { checkout, head };
}

async function originIn(repository, address, { modules = {}, wanted = [] } = {}) {
  const { checkout, head } = await checkedOut(repository);
  const installed = Object.entries({ '': 'prod', ...modules }).map(([prefix, folder]) => ({ prefix, folder }));
  const root = { modules: installed, varFiles: [] } as never;
  const origins = await findOrigins([address], wanted, {
    top: checkout.folder,
    root,
    history: checkout.historyUpTo(head),
  });
  return origins.get(address);
}

const block = (name, inside = '') => `resource "x" "${name}" {\n  ${inside}\n}\n`;
const module = (inside) => `module "m" {\n  ${inside.join('\n  ')}\n}\n`;
const MAIN = 'prod/main.tf';
const LOCAL = { 'module.m.': 'modules/m' };

test.each([
  [
    'a deleted file',
    [{ [MAIN]: block('b'), 'prod/lab ä.tf': block('a') }, { 'prod/lab ä.tf': null }, { [MAIN]: block('c') }],
    'x.a',
    {},
    'commit 2 prod/lab ä.tf',
  ],
  [
    'a block commented out',
    [{ [MAIN]: block('a') }, { [MAIN]: `/*\n${block('a')}*/\n` }],
    'x.a',
    {},
    `commit 2 ${MAIN}`,
  ],
  [
    'a file renamed out of use',
    [
      { [MAIN]: '', 'prod/a.tf': block('a') },
      { 'prod/a.tf': null, 'prod/a.tf.bak': block('a') },
    ],
    'x.a',
    {},
    'commit 2 prod/a.tf',
  ],
  [
    'a move between files, which removes nothing',
    [{ [MAIN]: block('a') }, { [MAIN]: '', 'prod/a.tf': block('a') }],
    'x.a',
    {},
    'not-found',
  ],
  [
    'the later of two removals',
    [{ [MAIN]: block('a') }, { [MAIN]: '' }, { [MAIN]: block('a') }, { [MAIN]: '' }],
    'x.a',
    {},
    `commit 4 ${MAIN}`,
  ],
  [
    'a key that a comment still quotes',
    [
      { [MAIN]: block('a', 'for_each = toset(["blue", "green"])') },
      { [MAIN]: block('a', 'for_each = toset([\n"green", # was "blue" too\n])') },
    ],
    'x.a["blue"]',
    {},
    `commit 2 ${MAIN}`,
  ],
  [
    'a key that left a local of the same name in another module',
    [
      {
        [MAIN]: `${block('a', 'for_each = local.keys')}locals {\n keys = {}\n}\n`,
        'modules/m/main.tf': 'locals {\n keys = { blue = 1 }\n}\n',
      },
      { 'modules/m/main.tf': 'locals {\n keys = {}\n}\n' },
    ],
    'x.a["blue"]',
    LOCAL,
    'not-found',
  ],
  [
    'the same name in another root',
    [{ [MAIN]: '', 'prod/dev/main.tf': block('a') }, { 'prod/dev/main.tf': '' }],
    'x.a',
    {},
    'not-found',
  ],
  [
    'JSON',
    [{ 'prod/a.tf.json': '{"resource":{"x":{"a":{}}}}' }, { 'prod/a.tf.json': '{}' }],
    'x.a',
    {},
    'commit 2 prod/a.tf.json',
  ],
  [
    'a module call',
    [{ [MAIN]: module(['source = "../m"']) }, { [MAIN]: '' }],
    'module.m.x.a[0]',
    {},
    `commit 2 ${MAIN}`,
  ],
  [
    'a block in a local module',
    [
      { [MAIN]: module(['source = "../modules/m"']) + block('a'), 'modules/m/main.tf': block('a') },
      { 'modules/m/main.tf': '' },
      { [MAIN]: module(['source = "../modules/m"']) },
    ],
    'module.m.x.a',
    { modules: LOCAL },
    'commit 2 modules/m/main.tf',
  ],
  [
    'the last change to the call of a module from elsewhere',
    [
      { [MAIN]: module(['version = "1"']) },
      { [MAIN]: module(['version = "2"']) },
      { [MAIN]: module(['version = "2"', 'a = 1']) },
    ],
    'module.m.x.a',
    { modules: { 'module.m.': undefined } },
    `likely commit 3 ${MAIN}`,
  ],
  [
    'a key, through a local and a variable file',
    [
      {
        [MAIN]: `locals {\n  all = var.names\n}\n${block('a', 'for_each = local.all')}`,
        'prod/terraform.tfvars': 'names = { one = 1, two = 2, three = 3 }\n',
      },
      { 'prod/terraform.tfvars': 'names = { one = 1, three = 3 }\nother = "two"\n' },
      { 'prod/terraform.tfvars': 'names = { one = 1 }\n' },
    ],
    'x.a["two"]',
    {},
    'commit 2 prod/terraform.tfvars',
  ],
  [
    'a count',
    [
      { [MAIN]: block('a', 'count = 3') },
      { [MAIN]: block('a', 'count = 1') },
      { [MAIN]: block('a', 'count = 1\n  b = 2') },
    ],
    'x.a[2]',
    {},
    `likely commit 2 ${MAIN}`,
  ],
  [
    'a key that another call of the module keeps, and then loses',
    [
      {
        [MAIN]: `${module(['names = ["jobs"]'])}module "n" {\n names = ["jobs"]\n}\n`,
        'modules/m/main.tf': block('a', 'for_each = var.names'),
      },
      { [MAIN]: `${module(['names = []'])}module "n" {\n names = ["jobs"]\n}\n` },
      { [MAIN]: `${module(['names = []'])}module "n" {\n names = []\n}\n` },
    ],
    'module.m.x.a["jobs"]',
    { modules: LOCAL },
    `commit 2 ${MAIN}`,
  ],
  ['a count that no commit lowered', [{ [MAIN]: block('a', 'count = var.n') }], 'x.a[2]', {}, 'not-found'],
  [
    "a module's key",
    [
      { [MAIN]: module(['for_each = toset(["a", "b"])']), 'modules/m/main.tf': block('a') },
      { [MAIN]: module(['for_each = toset(["a"])']) },
    ],
    'module.m["b"].x.a',
    { modules: LOCAL, wanted: ['module.m["a"].x.a'] },
    `commit 2 ${MAIN}`,
  ],
])('the origin of an orphan: %s', async (_, commits, address, options, expected) => {
  const origin = await originIn(repositoryOf(...commits), address, options);
  expect(
    'note' in origin ? origin.status : `${origin.status === 'likely' ? 'likely ' : ''}${origin.subject} ${origin.file}`,
  ).toBe(expected);
});

test('it names who removed the block, and not who merged that', async () => {
  const repository = repositoryOf({ [MAIN]: block('a') });
  repository.git('checkout', '--quiet', '-b', 'tidy');
  repository.commit({ [MAIN]: '' });
  repository.git('commit', '--quiet', '--amend', '--author=Pat <pat@example.com>', '--message=/ Tidy');
  const commit = repository.git('rev-parse', 'HEAD');
  repository.git('checkout', '--quiet', 'main');
  repository.commit({ 'prod/other.tf': block('b') });
  repository.git('merge', '--quiet', '--no-ff', 'tidy', '--message=Merge');
  expect(await originIn(repository, 'x.a')).toMatchObject({
    commit,
    author: 'Pat',
    email: 'pat@example.com',
    subject: '/ Tidy',
  });
});

describe('a home that is not watched', () => {
  let homeOf;
  beforeAll(async () => {
    const { checkout } = await checkedOut(
      repositoryOf({
        [MAIN]: 'resource "aws_s3_bucket" "a" {\n  bucket = "in-prod"\n}\n',
        'lab/main.tf':
          'resource "azurerm_kubernetes_cluster" "lab" {\n  name = "AKS-lab"\n  resource_group_name = "rg-core"\n}\n',
        'data/main.tf': 'resource "aws_s3_bucket" "a" {\n  bucket = var.name\n}\nimport {\n  id = "vpc-1"\n}\n',
        'db/main.tf':
          'resource "aws_rds_cluster" "a" {\n  cluster_identifier = "orders"\n}\nresource "aws_db_instance" "a" {\n  identifier = "billing"\n}\n',
        'data/terraform.tfvars': 'name = "uploads"\n',
        'reader/main.tf':
          'variable "group" {\n  default = "rg-read"\n}\ndata "azurerm_resource_group" "a" {\n  name = var.group\n}\n',
        'modules/m/main.tf': 'resource "aws_s3_bucket" "a" {\n  bucket = "in-module"\n}\n',
      }),
    );
    homeOf = await homeFinder(checkout.folder, await checkout.files(), ['prod']);
  });

  test.each([
    ['Microsoft.ContainerService/managedClusters', 'aks-lab', 'lab'],
    ['aws_s3_bucket', 'uploads', 'data'],
    ['aws_vpc', 'vpc-1', 'data'],
    ['aws_sqs_queue', 'uploads', undefined],
    ['aws_s3_bucket', 'in-prod', undefined],
    ['aws_s3_bucket', 'in-module', undefined],
    ['Microsoft.Resources/resourceGroups', 'rg-core', undefined],
    ['Microsoft.Resources/resourceGroups', 'rg-read', undefined],
  ])('of %s %s is %s', (type, name, directory) => {
    expect(homeOf({ id: name, type, name })?.directory).toBe(directory);
  });

  test.each([
    ['aws_rds_cluster', { cluster_identifier: 'orders' }],
    ['aws_db_instance', { identifier: 'billing', name: 'its_first_database' }],
  ])('of an orphaned %s is found by the argument that names it', (type, values) => {
    expect(homeOf({ id: 'db-1', type, values })?.directory).toBe('db');
  });
});

test('a branch that moves a submodule is staged with the files of its new commit', async () => {
  // git refuses a submodule at a local path unless it is told otherwise.
  const allowed = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'protocol.file.allow', GIT_CONFIG_VALUE_0: 'always' };
  Object.assign(machine.env, allowed);
  const shared = repositoryOf({ 'main.tf': 'old' });
  const repository = repositoryOf();
  repository.git('submodule', '--quiet', 'add', shared.folder, 'shared');
  repository.commit({});
  shared.commit({ 'main.tf': 'new' });
  repository.git('submodule', '--quiet', 'update', '--remote');
  repository.commitOn('upgrade', {});

  const { checkout, head } = await checkedOut(repository);
  const branches = new Branches(checkout, repository.folder);
  const text = () => readFileSync(join(checkout.folder, 'shared/main.tf'), 'utf8');
  await branches.stageBranch((await branches.tips()).get('upgrade'), head);
  expect(text()).toBe('new');
  await checkout.switchTo(head);
  expect(text()).toBe('old');
});

test('a local repository with no usual branch is planned at its only one, and never at what is checked out', async () => {
  const repository = repositoryOf({ [MAIN]: block('a') });
  repository.git('branch', '--move', 'trunk');
  repository.git('branch', 'driftwarden/prod/fix');
  expect((await checkedOut(repository)).head.branch).toBe('trunk');
  repository.git('switch', '--quiet', '--create', 'feature');
  await expect(checkedOut(repository)).rejects.toThrow(/which of feature, trunk is deployed. Set "branch"/);
});
