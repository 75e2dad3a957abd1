import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PriceServer } from '../../sandbox/prices/server.js';
import { driftwarden, fixture, scratchFolder } from '../support/cli.js';
import { edited, entry, planJson } from '../support/plans.js';

const guard = (plan, ...flags) =>
  driftwarden(['guard', '-', '--json', ...flags], { input: typeof plan === 'string' ? plan : planJson(plan) });
const planOf = (name) => readFileSync(fixture(`${name}/plan.json`), 'utf8');
const allow = (names) => names.flatMap((name) => ['--allow', name]);
const refusedIn = (result) => result.json().checks.flatMap(({ addresses }) => addresses);
const scratch = scratchFolder();
const EMPTY = { configuration: {} };
const only = (...resource_changes) => ({ resource_changes });

test('merged code passes, although the refresh lists differences', async () => {
  const result = await guard(planOf('aws-unapplied'));
  expect([result.code, result.json().notChecked]).toEqual([
    0,
    ['added spend (--prices)', 'new ignore_changes (--code)'],
  ]);
});

test("the morning's apply does not undo the night's changes until each is named", async () => {
  const first = await guard(planOf('aws-mixed'));
  const live = refusedIn(first);
  expect([first.code, live.length, first.all.includes('canary')]).toEqual([2, 5, false]);
  expect(refusedIn(await guard(planOf('aws-mixed'), ...allow(live.slice(1))))).toEqual([live[0]]);
  expect((await guard(planOf('aws-mixed'), ...allow(live))).code).toBe(0);
});

test('each destroy needs its name, and so does each untracked resource that one takes', async () => {
  const plan = planOf('azure-orphans');
  const destroys = refusedIn(await guard(plan));
  expect(destroys).toHaveLength(13);
  const blind = await guard(plan, ...allow(destroys));
  expect([blind.code, blind.json().warnings]).toEqual([0, [expect.stringContaining('was not checked')]]);

  const listed = ['--inventory', fixture('azure-orphans/inventory.json'), ...allow(destroys)];
  const untracked = refusedIn(await guard(plan, ...listed));
  expect(untracked).toHaveLength(4);
  const allowed = await guard(plan, ...listed, ...allow(untracked.map((id) => id.toLowerCase())));
  expect(allowed.code).toBe(0);
  // A resource list does not show what a registry holds, so this is still no plain pass.
  expect(allowed.json().checks).toContainEqual(
    expect.objectContaining({
      result: 'not-checked',
      note: expect.stringContaining('no --inventory shows everything'),
    }),
  );
});

test('no pattern, variable or flag stands in for a name', async () => {
  const input = planJson(only(entry('x.a[0]', ['delete'], { id: 'a' }, null)));
  const env = { ...process.env, TF_CLI_ARGS_apply: '-auto-approve', DRIFTWARDEN_ALLOW: '*', CI: 'true' };
  const result = await driftwarden(['guard', '-', ...allow(['*', 'x.*', 'x.a', 'X.A[0]', ''])], { input, env });
  expect([result.code, result.stdout]).toEqual([2, expect.stringContaining('--allow x.a names nothing')]);
  expect((await driftwarden(['guard', '-', '--auto-approve'], { input })).code).toBe(1);
});

function trimmed(keeps) {
  const plan = JSON.parse(planOf('azure-orphans'));
  return JSON.stringify({ ...plan, resource_changes: plan.resource_changes.filter(keeps) });
}

const resultsIn = (result) => Object.fromEntries(result.json().checks.map((check) => [check.name, check.result]));

test('a check that could not look reads "not checked", and never "passed"', async () => {
  const destroys = ['terraform_data.a', 'aws_s3_bucket.b'];
  const plan = only(
    ...destroys.map((address) => entry(address, ['delete'], { id: 'a' }, null)),
    entry('x.c', ['update'], { v: 1 }, { v: 2 }),
  );
  mkdirSync(join(scratch.folder, 'remote'));
  scratch.write('remote/main.tf', 'module "vpc" {\n  source = "acme/vpc/aws"\n}\n');
  const flags = ['--inventory', fixture('azure-orphans/inventory.json'), '--code', join(scratch.folder, 'remote')];
  const result = await guard(plan, ...flags, ...allow(destroys));
  expect([result.code, resultsIn(result)]).toEqual([
    0,
    {
      'it destroys nothing': 'passed',
      'it takes nothing untracked': 'not-checked',
      'it overwrites no live change': 'not-checked',
      'any new ignore_changes is narrow, explained and expires': 'not-checked',
    },
  ]);
  expect(result.json().notChecked).toContain('whether it takes nothing untracked');
  const { stdout } = await driftwarden(['guard', '-', ...allow(destroys)], { input: planJson(plan) });
  expect(stdout).toMatch(
    /^PASSED, but not everything could be checked.*not checked {2}it takes nothing untracked .*aws_s3_bucket.b/s,
  );

  const prior_state = { values: { root_module: { resources: [{ address: 'x.a', mode: 'managed', type: 'x' }] } } };
  expect(Object.values(resultsIn(await guard({ prior_state, complete: true })))).toEqual([
    'not-checked',
    'not-checked',
  ]);
});

test('an action is no part of any path but apply-code', async () => {
  const plan = { ...only(IMPORT), action_invocations: [{ address: 'action.x.wipe' }] };
  expect(refusedIn(await guard(plan, '--path', 'import'))).toEqual(['action.x.wipe']);
  expect((await guard(plan, '--path', 'apply-code')).code).toBe(0);
});

const IMPORT = entry('x.a', ['no-op'], { v: 1 }, { v: 1 }, { change: { importing: { id: 'a' } } });
const FORGET = entry('x.b', ['forget'], { v: 1 }, null);

test.each([
  ['import', only(IMPORT), []],
  ['import', only(IMPORT, FORGET), ['x.b']],
  ['import', only(entry('x.a', ['update'], { v: 1 }, { v: 2 }, { change: { importing: { id: 'a' } } })), ['x.a']],
  ['Disown', only(FORGET), []],
  ['disown', only(FORGET, entry('x.c', ['delete'], { v: 1 }, null)), ['x.c']],
  ['update-code', edited('x.a', { state: { v: 1 }, code: { v: 2 } }), ['x.a']],
  ['revert-live', edited('x.a', { state: { v: 1 }, live: { v: 2 } }), []],
  ['revert-live', edited('x.a', { state: { v: 1, w: 1 }, live: { v: 2, w: 1 }, code: { v: 1, w: 2 } }), ['x.a']],
])('--path %s refuses what strays from it, allowed or not: %#', async (path, plan, strays) => {
  const result = await guard(plan, '--path', path, ...allow(['x.a', 'x.c']));
  expect([result.code, refusedIn(result)]).toEqual([strays.length ? 2 : 0, strays]);
});

test.each([
  ['a targeted plan with nothing in it', { complete: false }, [], 0],
  [
    'a targeted plan that replaces',
    { ...only(entry('x.a', ['create', 'delete'], { v: 1 }, { v: 2 })), complete: false },
    [],
    2,
  ],
  ['an errored plan', { errored: true }, [], 1],
  ['half a plan', planOf('aws-unapplied').slice(0, 900), [], 1],
  ['no plan', '', [], 1],
  ['a plan that is cut down to nothing', {}, [], 1],
  ['a plan whose changes were taken out', trimmed(() => false), [], 1],
  ['a plan whose destroys were taken out', trimmed(({ change }) => !change.actions.includes('delete')), [], 1],
  ['a path that is none', {}, ['--path', 'yolo'], 1],
  ['a folder with no code', EMPTY, ['--code', fixture('aws-mixed')], 1],
  ['a cost that is accepted unpriced', {}, ['--accept-cost'], 1],
])('%s', async (_, plan, flags, code) => {
  expect((await guard(plan, ...flags)).code).toBe(code);
});

test('with the code, a new ignore_changes is refused whatever is allowed, and an old one that has expired is reported', async () => {
  const { folder, write } = scratch;
  const ignoring = (name, entry) => `resource "x" "${name}" {\n  lifecycle {\n    ignore_changes = ${entry}\n  }\n}\n`;
  const old = ignoring('old', '[size] # reason: a scaler sets it; expires: 2020-01-31');
  for (const [side, child] of Object.entries({ base: '', same: '', head: ignoring('new', 'all') })) {
    for (const name of ['prod', 'app']) mkdirSync(join(folder, side, name), { recursive: true });
    write(`${side}/prod/main.tf`, `${old}module "app" {\n  source = "../app"\n}\n`);
    write(`${side}/app/main.tf`, child);
  }
  const sides = (code) => ['--code', join(folder, code, 'prod'), '--base', join(folder, 'base/prod')];
  const refused = await guard(EMPTY, ...sides('head'), '--allow', 'module.app.x.new');
  expect([refused.code, refusedIn(refused)]).toEqual([2, ['module.app.x.new']]);
  const itself = await guard(EMPTY, ...sides('base'));
  expect([itself.code, itself.all]).toEqual([1, expect.stringContaining('the same folder')]);
  const passed = await guard(EMPTY, ...sides('same'));
  expect([passed.code, passed.json().warnings]).toEqual([0, [expect.stringContaining('expired on 2020-01-31')]]);
});

test('with prices, added spend and what cannot be priced are refused until they are accepted', async () => {
  const prices = await PriceServer.start();
  const size = (instance_type) => ({ instance_type, region: 'us-east-1' });
  const resize = (address, from, to) => entry(address, ['update'], size(from), size(to));
  const input = planJson(
    only(
      resize('aws_instance.grows', 't3.micro', 'm5.4xlarge'),
      resize('aws_instance.shrinks', 'm5.4xlarge', 't3.micro'),
      entry('azurerm_container_registry.new', ['create'], null, { sku: 'Basic', location: 'centralus' }),
      entry('google_sql_database_instance.new', ['create'], null, { name: 'db' }),
    ),
  );
  const env = { ...process.env, AWS_ENDPOINT_URL: prices.endpoint, AWS_ACCESS_KEY_ID: 'a', AWS_SECRET_ACCESS_KEY: 'b' };
  const priced = (...flags) =>
    driftwarden(['guard', '-', '--prices', '--azure-prices-url', prices.azureUrl, ...flags], { input, env });
  const [refused, accepted] = await Promise.all([priced('--json'), priced('--accept-cost')]).finally(() =>
    prices.stop(),
  );
  expect([refused.code, refusedIn(refused).sort()]).toEqual([
    2,
    ['aws_instance.grows', 'azurerm_container_registry.new', 'google_sql_database_instance.new'],
  ]);
  const spend = /it adds \$[\d.]+ a month, and an amount that is not priced for google_sql_database_instance.new\)/;
  expect([accepted.code, accepted.stdout]).toEqual([0, expect.stringMatching(spend)]);
});
