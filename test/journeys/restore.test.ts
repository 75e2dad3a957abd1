import { execFile } from 'node:child_process';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { denialIn } from '../../src/domain/denial.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { CLOUD_RULES, loadClouds } from '../../src/modules/clouds/index.js';
import { openSession } from '../../src/modules/engines/index.js';
import { rollbackSteps } from '../../src/modules/engines/terraform/runbook/rollback.js';
import { CANARY, data, localBackend, s3Backend, secretVariable } from '../support/roots.js';

const machine = createMachine();
let cloud: AwsCloud;
beforeAll(async () => (cloud = await AwsCloud.start(machine.folder)));
afterEach(() => {
  cloud.exceptions.clear();
  cloud.refused.length = 0;
});
afterAll(async () => {
  await cloud?.stop();
  rmSync(machine.folder, { recursive: true, force: true });
});

/** The two programs of a person's own that only fetch a file. The rest of each command is real. */
const FETCHERS = `
unzip() { node -e '
  const [, fflate, , zip, name] = process.argv;
  process.stdout.write(require(fflate).unzipSync(fs.readFileSync(zip))[name])' "$FFLATE" "$@"; }
aws() { node -e '
  const flag = (name) => process.argv.find((word) => word.startsWith("--" + name + "=")).slice(name.length + 3);
  const url = [process.env.AWS_ENDPOINT_URL, flag("bucket"), flag("key")].join("/") + "?versionId=" + flag("version-id");
  const authorization = "AWS4-HMAC-SHA256 Credential=" + process.env.AWS_ACCESS_KEY_ID + "/20300131/us-east-1/s3/aws4_request";
  fetch(url, { headers: { authorization } }).then(async (reply) => fs.writeFileSync(process.argv.at(-1), await reply.text()))' "$@"; }
`;

async function estate(name, backend, { engine = 'terraform', workspace = undefined } = {}) {
  const repository = new Repository(machine, name);
  repository.commit({ 'main.tf': backend + secretVariable + data('kept', 'var.password') });
  const env = { ...cloud.variables('pipeline'), ...(workspace && { TF_WORKSPACE: workspace }) };
  const options = { engine: engine === 'opentofu' ? 'tofu' : 'terraform', env } as const;
  await repository.apply(options);

  const identity = { aws: cloud.federation('planner') };
  const settings = { engine, workspace, identity, repo: repository.folder, schedule: '0 0 1 1 *', owner: 'team' };
  const text = JSON.stringify({ environments: { [name]: settings } });
  const environment = parseConfig(text, join(machine.folder, 'driftwarden.yaml')).environments.get(name);
  const parentEnv = { ...machine.env, ...cloud.settings() };
  const workFolder = join(machine.folder, `${name}-work`);
  const session = await openSession({
    environment,
    checkout: repository.folder,
    workFolder,
    lease: join(workFolder, 'engine'),
    parentEnv,
    signal: new AbortController().signal,
    progress: () => undefined,
  });
  await session.prepare();
  await session.plan();
  const savedPlan = join(workFolder, 'saved plan.tfplan');
  writeFileSync(savedPlan, (await session.files())['plan.tfplan']);
  return {
    repository,
    session,
    statePoint: async () => session.statePoint((await loadClouds())(environment, parentEnv)),
    pull: async () => JSON.parse(await repository.engine(options, 'state', 'pull')),
    async applyMore() {
      repository.commit({ 'more.tf': data('later', '1') });
      await repository.apply(options);
    },
    async restore(point) {
      const root = { command: [options.engine], varFiles: [] };
      const { commands } = rollbackSteps(
        {
          path: 'apply-code',
          findings: [],
          point,
          printPlan: `cat '${savedPlan}'`,
          directory: '.',
          root,
        } as never,
        CLOUD_RULES,
      ).at(-1);
      const variables = { ...machine.env, ...env, FFLATE: packageFile('node_modules/fflate') };
      const script = ['set -e', FETCHERS, ...commands].join('\n');
      await promisify(execFile)('sh', ['-c', script], { cwd: repository.folder, env: variables });
    },
  };
}

test.each(['terraform', 'opentofu'])('%s: a local state comes back from the saved plan', async (engine) => {
  const { statePoint, pull, applyMore, restore, repository } = await estate(engine, localBackend(machine, engine), {
    engine,
  });
  const before = await pull();
  const point = await statePoint();
  expect(point).toMatchObject({ serial: before.serial, lineage: before.lineage, locking: 'yes', versioning: 'no' });
  await applyMore();

  await expect(restore({ ...point, lineage: 'another' })).rejects.toThrow();
  expect((await pull()).resources).toHaveLength(2);
  await restore(point);
  expect(await pull()).toMatchObject({ lineage: before.lineage, resources: before.resources });
  const backup = join(repository.folder, 'before-rollback.tfstate');
  expect(JSON.parse(readFileSync(backup, 'utf8')).resources).toHaveLength(2);
  expect(statSync(backup).mode & 0o777).toBe(0o600);
});

test("an S3 workspace comes back from the version that the planner's own rights can read", async () => {
  const { statePoint, pull, applyMore, restore } = await estate('s3', s3Backend('app'), { workspace: 'blue' });
  const before = await pull();
  const point = await statePoint();
  expect(point).toMatchObject({
    location: { bucket: 'state', key: 'env:/blue/app.tfstate' },
    serial: before.serial,
    lineage: before.lineage,
    version: expect.any(String),
    locking: 'yes',
    versioning: 'yes',
  });
  expect(JSON.stringify(point)).not.toContain(CANARY);
  expect(cloud.refused).toEqual([]);

  await applyMore();
  expect(await statePoint()).toMatchObject({ version: null, whyNoVersion: expect.stringContaining('moved on') });
  await restore(point);
  expect(await pull()).toMatchObject({ lineage: before.lineage, resources: before.resources });
});

test('a bucket with no versions or lock says so, and a refused read is a denial', async () => {
  await cloud.s3().send(new CreateBucketCommand({ Bucket: 'plain' }));
  cloud.exceptions.set('s3:ListBucket', true).set('s3:GetObject', true);
  const backend = s3Backend('app').replace('"state"', '"plain"').replace('use_lockfile = true', '');
  const { statePoint, session } = await estate('plain', backend);
  expect(await statePoint()).toMatchObject({ version: null, locking: 'no', versioning: 'no' });

  cloud.exceptions.set('s3:GetObject', false);
  expect(await statePoint()).toMatchObject({
    versioning: 'not-checked',
    whyNoVersion: expect.stringContaining('denied'),
  });
  const failure = await session.plan().catch((error) => error);
  expect(denialIn(failure.details.diagnostics, CLOUD_RULES)).toMatchObject({
    action: 's3:GetObject',
    scope: 'arn:aws:s3:::plain/app.tfstate',
  });
});
