import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { startBlobAccount } from '../../sandbox/azurite.js';
import { startPostgres } from '../../sandbox/postgres.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import { CANARY, data, localBackend, s3Backend } from '../support/roots.js';
import { ENGINES, outcomeOf, PAUSABLE, plannedRoot, whilePipelinePlans, withPause } from '../support/sessions.js';
import { useStack } from '../support/stack.js';

const http = new StateBackend();
let postgres, served, blobs;

const stack = useStack(
  async () => (served = await http.serve()),
  async () => {
    served.stop();
    await Promise.all([postgres?.stop(), blobs?.stop()]);
  },
);
afterEach(() => stack.cloud?.exceptions.clear());

/** Each server starts when a test first needs it. */
async function startServerOf(backend) {
  if (backend === 'pg') postgres ??= await startPostgres();
  if (backend === 's3' && !stack.cloud) await stack.withAws();
  if (backend === 'azurerm' && !blobs) {
    await stack.withAzure();
    blobs = await startBlobAccount(stack.folder, stack.azure);
  }
}

const AZURERM = (name, signIn) =>
  `terraform {\n  backend "azurerm" {\n    storage_account_name = "${blobs.account}"\n    container_name = "${blobs.container}"\n    key = "${name}.tfstate"\n    metadata_host = "${stack.azure.host}"\n    ${signIn}\n  }\n}\n`;

/** Each backend's block, and its variables for the pipeline and for driftwarden. */
const BACKENDS = {
  local: (name) => ({ code: localBackend(stack, name) }),
  http: (name) => ({ code: StateBackend.block(served.origin, name) }),
  pg() {
    const env = { PG_CONN_STR: postgres.connection(CANARY), PG_SCHEMA_NAME: `state_${count}` };
    return { code: 'terraform {\n  backend "pg" {}\n}\n', pipeline: env, env };
  },
  azurerm(name, engine) {
    // OpenTofu asks Microsoft about a sign-in service that it does not know, so it is given the account's key.
    const signIn = engine === 'opentofu' ? `access_key = "${blobs.key}"` : 'use_azuread_auth = true';
    const env = { ...stack.azure.variables('pipeline'), ...blobs.variables };
    return { code: AZURERM(name, signIn), pipeline: env, env };
  },
  s3: (name) => ({
    code: s3Backend(name),
    pipeline: stack.cloud.variables('pipeline'),
    env: stack.cloud.variables('planner'),
  }),
};

let count = 0;
async function applied(backend, engine = 'terraform', edit = (code) => code) {
  await startServerOf(backend);
  const name = `${backend}-${++count}`;
  const { code, pipeline = {}, env = {} } = BACKENDS[backend](name, engine);
  // The worker has these variables, as it would have its credentials.
  const machine = { ...stack.machine, env: { ...stack.machine.env, ...env } };
  const root = plannedRoot(machine, name, { 'main.tf': edit(code) + PAUSABLE, 'a.tf': data('a', 1) }, { engine });
  const options = { engine: engine === 'opentofu' ? 'tofu' : 'terraform', env: pipeline } as const;
  await root.repository.apply(options);
  return { ...root, name, options };
}
const lockWarnings = ({ root }) => root.warnings.filter((warning) => warning.includes('lock: false'));
const plansIn = ({ steps }) => steps.filter((step) => step === 'plan').length;

describe.each(ENGINES)('%s', (engine) => {
  test.each(['pg', 'http', 'azurerm'])("plans on %s, and tells no lie about the pipeline's lock", async (backend) => {
    const { repository, check, options, name } = await applied(backend, engine);
    const clean = await check();
    expect(outcomeOf(clean)).toBe(0);
    expect(clean.root.stateKey).not.toContain(CANARY);

    // The pipeline has the worker's user and host, which is all that a lock says of its holder.
    const { error, held } = await whilePipelinePlans(repository, options, async () => ({
      ...(await check()),
      held:
        backend === 'azurerm'
          ? await blobs.lockIdOn(`${name}.tfstate`)
          : JSON.parse(http.locks.get(name)?.info ?? '{}').ID,
    }));
    expect(error.kind).toBe('lock');
    expect(JSON.stringify(error)).not.toMatch(new RegExp(`force-unlock|driftwarden's own|"ours"|${CANARY}`));
    if (backend === 'pg')
      expect([error.lock, error.message]).toEqual([undefined, expect.stringMatching(/does not say/)]);
    if (backend === 'http') expect(error.message).toContain(held);
    if (backend === 'http' && error.lock) expect(error.lock.id).toBe(held);
    if (backend === 'azurerm') expect(error.lock).toMatchObject({ operation: 'plan', id: held });
  });
});

test('states that only variables tell apart have keys of their own', async () => {
  const { check } = await applied('pg');
  const keys = [await check(), await check({ env: { PG_SCHEMA_NAME: 'other' } })].map(({ root }) => root.stateKey);
  expect(keys[0]).not.toBe(keys[1]);
});

describe('lock: false', () => {
  test("a pipeline's plan, which fails during a check that locks, passes during one that does not", async () => {
    const { repository, check, options } = await applied('pg');
    const pipeline = [];
    const plan = async () => pipeline.push(await repository.engine(options, 'plan').then(() => 'planned', String));
    await withPause(plan, (env) => check({ env }));
    const result = await withPause(plan, (env) => check({ env, lock: false }));
    expect(pipeline).toEqual([expect.stringContaining('Error acquiring the state lock'), 'planned']);
    expect([outcomeOf(result), lockWarnings(result)]).toEqual([
      0,
      [expect.stringMatching(/pg backend cannot be seen/)],
    ]);
  });

  test.each(ENGINES)('%s plans again if the state moved, and gives up after three plans', async (engine) => {
    const { name, check } = await applied('http', engine);
    const move = () =>
      http.states.set(
        name,
        http.states.get(name).replace(/(?<="serial": ?)\d+/, (n) => `${+n + 1}`),
      );
    const once = await withPause(
      (round) => round === 1 && move(),
      (env) => check({ env, lock: false }),
    );
    expect([outcomeOf(once), plansIn(once)]).toEqual([0, 2]);
    expect(once.log).toContain('thrown away: the state moved');
    const always = await withPause(move, (env) => check({ env, lock: false }));
    expect([always.exitCode, plansIn(always), always.error.message]).toEqual([
      undefined,
      3,
      expect.stringMatching(/None of 3 plans/),
    ]);
  });

  const withTable = (code) => code.replace('use_lockfile = true', 'dynamodb_table = "locks"');
  test.each([
    ['local', 'local', undefined],
    ['s3', 's3', undefined],
    ['s3 with a table', 's3', withTable],
    ['azurerm', 'azurerm', undefined],
  ])('a lock on %s that is taken during the plan is seen, with no right to write', async (_, backend, edit) => {
    await startServerOf(backend);
    const { exceptions = new Map(), refused = [] } = stack.cloud ?? {};
    if (edit) {
      const key = { AttributeName: 'LockID', KeyType: 'HASH', AttributeType: 'S' } as const;
      const table = { TableName: 'locks', KeySchema: [key], AttributeDefinitions: [key] };
      const client = new DynamoDBClient(stack.cloud.clientSettings('pipeline'));
      await client.send(new CreateTableCommand({ ...table, BillingMode: 'PAY_PER_REQUEST' }));
    }
    const { repository, check, options } = await applied(backend, 'terraform', edit);
    for (const action of ['s3:PutObject', 's3:DeleteObject']) exceptions.set(action, false);
    exceptions.set('dynamodb:GetItem', true);
    if (backend === 's3') {
      const denied = edit ? {} : { denied: { action: 's3:PutObject', scope: expect.stringMatching(/tflock$/) } };
      expect((await check()).error).toMatchObject({ kind: 'lock', lock: undefined, ...denied });
    }
    refused.length = 0;
    const free = await check({ lock: false });
    expect([outcomeOf(free), lockWarnings(free), refused]).toEqual([0, [], []]);

    let ended, pipeline;
    const hasEnded = new Promise((resolve) => (ended = resolve));
    const takeLock = () =>
      new Promise<void>((taken) => (pipeline = whilePipelinePlans(repository, options, () => [taken(), hasEnded][1])));
    const result = await withPause(takeLock, (env) => check({ env, lock: false }));
    ended();
    await pipeline;
    expect(result.log).toContain('thrown away: the state was locked');
    expect([result.exitCode, result.error]).toMatchObject([undefined, { kind: 'lock', lock: { operation: 'plan' } }]);
  });

  test('a lock that cannot be read gives no verdict', async () => {
    const { check } = await applied('s3');
    const onStep = (step) =>
      step.endsWith(' plan') && stack.cloud.exceptions.set('s3:ListBucket', false).set('s3:GetObject', false);
    const { error, exitCode } = await check({ lock: false }, { onStep });
    expect([exitCode, error.message]).toEqual([undefined, expect.stringMatching(/could not be read.*s3:GetObject/)]);
  });
});
