import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { stringify } from 'yaml';
import { AwsCloud, STORE_URL } from '../../sandbox/aws/cloud.js';
import { STORE } from '../../sandbox/aws/roles.js';
import { createCertificate } from '../../sandbox/azure/certificate.js';
import { until } from '../../sandbox/processes.js';
import { startTemporalFront } from '../../sandbox/temporal-front.js';
import { binary } from '../../sandbox/tools.js';
import { CLI, driftwarden, execute } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { CANARY, file, localBackend, localProvider, secretVariable } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const API_KEY = 'api-key-5f1e';
const PLAN_KEY = randomBytes(32).toString('base64');
const workers = [];
let front, repository, id, first, second;

afterAll(async () => {
  for (const { child } of workers) child.kill('SIGINT');
  await Promise.all(workers.map(({ ended }) => ended));
  front?.stop();
});

/** Its own folder is a person's machine, with a configuration and no worker. */
const stack = useStack(async () => {
  [stack.cloud] = await Promise.all([AwsCloud.start(stack.folder), stack.startTemporal()]);
  const { env } = stack.machine;
  const certificate = await createCertificate(stack.folder, '127.0.0.1', { isLeaf: true });
  front = await startTemporalFront(env.TEMPORAL_ADDRESS, certificate, API_KEY);
  const main = secretVariable + file(stack, 'motd') + file(stack, 'secret', 'var.password');
  repository = stack.repository('prod', {
    'backend.tf': localBackend(stack, 'prod') + localProvider(),
    'main.tf': main,
  });
  await repository.apply();

  const spy = `#!/bin/sh\nenv >> ${stack.folder}/engine.env\nexec ${binary('terraform')} "$@"\n`;
  writeFileSync(join(stack.folder, 'spy'), spy, { mode: 0o755 });
  Object.assign(stack.config, { store: STORE_URL, encryptPlans: true });
  const identity = { aws: stack.cloud.federation('planner') };
  stack.environment('prod', { repo: repository.folder, binary: join(stack.folder, 'spy'), branchPoll: '1s', identity });
  const { AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = stack.cloud.variables('worker');
  Object.assign(env, { AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY });
  Object.assign(env, { DRIFTWARDEN_PLAN_KEYS: PLAN_KEY, TEMPORAL_ADDRESS: front.address, TEMPORAL_API_KEY: API_KEY });
  env.TEMPORAL_TLS_SERVER_CA_CERT_PATH = certificate.file;
});

async function startWorker(name, config = stack.config, ...flags) {
  const cwd = join(stack.folder, name);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'driftwarden.yaml'), stringify(config));
  const child = spawn(process.execPath, [CLI, 'worker', ...flags], { cwd, env: stack.machine.env });
  const worker = { child, cwd, log: '', ended: once(child, 'close'), hasEnded: false };
  workers.push(worker);
  child.stderr.on('data', (text) => (worker.log += text));
  child.on('close', () => (worker.hasEnded = true));
  await until(name, () => worker.hasEnded || worker.log.includes('Ready'));
  return worker;
}

const step = journey();

step('a worker and the CLI reach a Temporal that demands TLS and an API key', async () => {
  first = await startWorker('first');
  expect(first.log).toContain(`Temporal is at ${front.address}`);
  rmSync(join(stack.folder, 'motd.txt'));
  const report = await stack.check('prod');
  expect(report).toMatchObject({ exit: 2, evidence: `${STORE_URL}/environments/prod/checks/${report.check.id}` });
  id = report.status.cases[0].id;
  expect([...front.served]).toEqual(expect.arrayContaining(['PollActivityTaskQueue', 'ExecuteMultiOperation']));

  const env = { ...stack.machine.env, TEMPORAL_API_KEY: 'revoked' };
  const refused = await driftwarden(['status'], { cwd: stack.folder, env });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/API key.*unauthenticated/) });
});

step('a worker with another store is refused', async () => {
  const stray = await startWorker('stray', { ...stack.config, store: './own' });
  expect([stray.child.exitCode, stray.log]).toEqual([1, expect.stringMatching(/stray\/own is missing.*--new-store/)]);
  expect(existsSync(join(stray.cwd, 'own'))).toBe(false);
});

step('a second worker takes the case to verified, with the first one killed and its disk gone', async () => {
  second = await startWorker('second');
  first.child.kill('SIGKILL');
  await first.ended;
  rmSync(first.cwd, { recursive: true });

  const { phase, patch } = await stack.fix('prod', id, 'update-code', '--caller', 'the clean-up job');
  expect(phase).toBe('awaiting-merge');
  await execute('git', ['apply'], { cwd: repository.folder, input: patch });
  repository.commit({});
  await stack.untilStatus('prod', ({ phase }) => phase === 'verified');
  expect(existsSync(join(stack.folder, '.driftwarden'))).toBe(false);
  expect(stack.cloud.refused).toEqual([]);
});

step("rollback's commands fetch the patch and the raw plan from the store", async () => {
  const { steps } = await stack.json('rollback', 'prod', id);
  const commands = steps.flatMap((step) => step.commands);
  const printPlan = /driftwarden evidence \S+ \S+tfplan[^>]*/.exec(commands.join('\n'))[0];
  const script = [`driftwarden() { node ${CLI} "$@"; }`, commands[0], `${printPlan} --out ../saved.tfplan`];
  const author = { GIT_AUTHOR_NAME: 'a', GIT_COMMITTER_NAME: 'a', EMAIL: 'a@example.com' };
  const env = { ...stack.machine.env, ...author };
  const { code, all } = await execute('sh', ['-ec', script.join('\n')], { cwd: repository.folder, env });
  expect(code && all).toBe(0);
  expect(repository.git('show', 'HEAD:main.tf')).toContain('"motd"');
  expect(readFileSync(join(stack.folder, 'saved.tfplan'), 'latin1')).toMatch(/^PK.*tfstate-prev/s);
});

step("the bucket has no secret in clear, and the engine had neither the store's credentials nor its key", async () => {
  const s3 = stack.cloud.s3();
  const Bucket = STORE.BUCKET;
  const { Contents } = await s3.send(new ListObjectsV2Command({ Bucket }));
  const stored = new Map();
  for (const { Key } of Contents)
    stored.set(Key, await (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToString());
  const raw = [...stored.keys()].filter((key) => /\/plan\.\w+$/.test(key));
  expect(raw.join()).toMatch(/checks\/.*fixes\//);
  for (const key of raw) expect(stored.get(key)).toMatch(/^driftwarden-encrypted 1 /);
  const opened = await stack.run('evidence', 'prod', `s3://${Bucket}/${raw[0]}`);
  expect(opened.stdout).toContain(CANARY);

  const elsewhere = [...stored.values(), first.log, second.log].join();
  for (const secret of [CANARY, PLAN_KEY, API_KEY]) expect(elsewhere).not.toContain(secret);
  const given = readFileSync(join(stack.folder, 'engine.env'), 'utf8');
  expect(given).toContain('AWS_ROLE_ARN=');
  for (const secret of [PLAN_KEY, API_KEY, stack.machine.env.AWS_ACCESS_KEY_ID]) expect(given).not.toContain(secret);
});

step('the daily Schedule prunes the store', async () => {
  const client = stack.client();
  await client.schedule.getHandle('drift-prune/driftwarden').trigger();
  await until('the pruning', async () => {
    const [run] = (await client.schedule.getHandle('drift-prune/driftwarden').describe()).info.recentActions;
    return run && client.workflow.result(run.action.workflow.workflowId).then(() => true);
  });
  expect(await stack.json('prune', '--dry-run')).toMatchObject({ exit: 0, files: [], skipped: [], caches: [] });
});

step('a store that takes no writes gives no verdict, and says why', async () => {
  stack.cloud.exceptions.set('s3:PutObject', false);
  const denied = /The store s3:\/\/records\/drift\/fleet denies access/;
  const [checked, { checks }] = await Promise.all([stack.check('prod'), stack.json('doctor')]);
  expect(checked).toEqual({ exit: 1, error: { message: expect.stringMatching(denied) } });
  expect(checks).toContainEqual(expect.objectContaining({ check: 'store', message: expect.stringMatching(denied) }));
});

step('--new-store gives up the old store, which is then the one refused', async () => {
  second.child.kill('SIGINT');
  await second.ended;
  expect((await startWorker('stray', { environments: {}, store: './own' }, '--new-store')).log).toContain('Ready');
  expect((await stack.json('status')).error.message).toContain(`${STORE_URL} has another digest.key`);
});
