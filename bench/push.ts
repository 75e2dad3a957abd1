// Times a hand edit from its pushed event to its open case, beside one bare plan. The rule and the queue are those of
// examples/event-queue, two workers share the queue, and LookupEvents delivers nothing until the end.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CloudWatchLogsClient, PutRetentionPolicyCommand } from '@aws-sdk/client-cloudwatch-logs';
import { CreateTagsCommand, DescribeVpcsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { CreateRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { GetQueueAttributesCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { connectEventBus, queueUrlOf } from '../sandbox/aws/event-bus.js';
import { SecurityGroup } from '../sandbox/aws/hand-edits.js';
import { ACCOUNT, credentialsOf, roleNameOf, userIdentityOf, type Identity } from '../sandbox/aws/identities.js';
import { STATE_BUCKET } from '../sandbox/aws/roles.js';
import { Cluster } from '../sandbox/cluster.js';
import { createMachine, withoutQuietLogs } from '../sandbox/machine.js';
import { stopEverything, until } from '../sandbox/processes.js';
import { writeProviderMirror } from '../sandbox/provider-mirror.js';
import { Repository } from '../sandbox/repository.js';
import { installTools } from '../sandbox/tools.js';
import { openStore } from '../src/config/store.js';
import { isOpen } from '../src/domain/cases/case.js';
import type { Caller, Finding } from '../src/domain/findings/finding.js';
import type { JsonObject } from '../src/domain/json.js';
import { HOUR, MINUTE, SECOND } from '../src/domain/time.js';
import { packageFile } from '../src/infra/files/paths.js';

const COUNT = Number(process.argv[2] ?? 6);
const ALLOWANCE = 10;
const NOISE = 200;
const BATCH = 10;
const BURST = 20;
const QUEUE = queueUrlOf('driftwarden-events');
const PATIENCE = 10 * MINUTE;
const names = Array.from({ length: COUNT }, (_, index) => `root-${index}`);
const all = [...names, 'burst'];

const rootOf = (name: string): string => `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
  backend "s3" {
    bucket         = "${STATE_BUCKET}"
    key            = "${name}.tfstate"
    use_lockfile   = true
    use_path_style = true
  }
}
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "${name}" }
}
resource "aws_security_group" "web" {
  name   = "${name}"
  vpc_id = aws_vpc.main.id
  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["10.0.0.0/16"]
  }
}
resource "aws_cloudwatch_log_group" "app" {
  name              = "${name}"
  retention_in_days = 30
}
`;

/** A workload's call, which names a watched log group and changes nothing. */
const noiseFor = (name: string): JsonObject => ({
  eventID: randomUUID(),
  eventTime: new Date().toISOString(),
  eventSource: 'logs.amazonaws.com',
  eventName: 'CreateLogStream',
  awsRegion: 'us-east-1',
  recipientAccountId: ACCOUNT,
  userIdentity: userIdentityOf(credentialsOf('cleanup').accessKeyId),
  requestParameters: { logGroupName: name, logStreamName: randomUUID() },
  readOnly: false,
});

await installTools(['temporal', 'terraform', 'awsProvider', 'moto_server']);
const machine = createMachine();
const cloud = await AwsCloud.start(machine.folder);
const misses: string[] = [];
const require = (holds: boolean, what: string): void => {
  console.log(`${holds ? 'holds' : 'MISSED'}: ${what}`);
  if (!holds) misses.push(what);
};

async function tag(name: string, by: Identity, Key = 'Ticket'): Promise<void> {
  const ec2 = new EC2Client(cloud.clientSettings(by));
  const { Vpcs = [] } = await ec2.send(new DescribeVpcsCommand({ Filters: [{ Name: 'tag:Name', Values: [name] }] }));
  const Resources = Vpcs.map(({ VpcId = '' }) => VpcId);
  await ec2.send(new CreateTagsCommand({ Resources, Tags: [{ Key, Value: 'INC-1' }] }));
}

const EDITS: [string, (name: string, by: Identity) => Promise<unknown>][] = [
  ['AuthorizeSecurityGroupIngress', (name, by) => new SecurityGroup(cloud, name).open(22, by)],
  ['CreateTags', tag],
  [
    'PutRetentionPolicy',
    (logGroupName, by) =>
      new CloudWatchLogsClient(cloud.clientSettings(by)).send(
        new PutRetentionPolicyCommand({ logGroupName, retentionInDays: 1 }),
      ),
  ],
];
const editorOf = (index: number): Identity => (index % 2 ? 'colleague' : 'oncall');

try {
  cloud.trail.delay = HOUR;
  const mirror = { TF_CLI_CONFIG_FILE: writeProviderMirror(machine.folder, 'real') };
  const env = { ...cloud.variables('pipeline'), ...mirror };
  const repository = new Repository(machine, 'infra');
  const example = new Repository(machine, 'example');
  repository.commit(Object.fromEntries(all.map((name) => [`${name}/main.tf`, rootOf(name)])));
  example.commit({ 'main.tf': readFileSync(packageFile('examples/event-queue/main.tf')) });
  const RoleName = roleNameOf('worker');
  const AssumeRolePolicyDocument = readFileSync(packageFile('policies/aws/trust.json'), 'utf8');
  await new IAMClient(cloud.clientSettings('pipeline')).send(
    new CreateRoleCommand({ RoleName, AssumeRolePolicyDocument }),
  );
  const applyRoots = async (): Promise<void> => {
    for (const directory of all) await repository.apply({ directory, env });
  };
  await Promise.all([example.apply({ env, flags: [`-var=worker_role=${RoleName}`] }), applyRoots()]);
  console.log(`Applied the example and ${all.length} roots`);

  const cluster = await Cluster.start(machine);
  const identity = { aws: cloud.federation('planner') };
  const never = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  const usual = { engine: 'terraform', repo: './infra', schedule: never, owner: 'team', identity };
  cluster.configure({
    // logDelay and watchInterval are shortened only so that the last steps, which wait for the log, take less time.
    defaults: { ...usual, logDelay: '3m', aws: { eventQueue: QUEUE } },
    environments: Object.fromEntries(all.map((name) => [name, { directory: name }])),
    principals: { pipeline: ['ci-apply'] },
    watchInterval: '30s',
  });
  const onWorker = { ...cloud.variables('worker'), ...mirror };
  const workers = [await cluster.startWorker(onWorker), await cluster.startWorker(onWorker)];
  for (const name of all) await cluster.json('check', name, '--wait');
  const store = openStore({ store: join(machine.folder, '.driftwarden/store'), encryptPlans: false });
  const stateOf = (name: string): ReturnType<typeof store.checkpoints.read> => store.checkpoints.read(name);
  for (const name of all)
    if ((await stateOf(name))?.lastCheck?.verdict !== 'clean') throw new Error(`${name} is not clean.`);

  const findingsOf = async (name: string): Promise<Finding[]> => {
    const key = (await stateOf(name))?.ledger;
    const { cases = [] } = (key && (await store.snapshot(key))) || {};
    return cases.flatMap(({ members }) => members.map(({ finding }) => finding));
  };
  const callersOf = async (name: string): Promise<(Caller | null)[]> =>
    (await findingsOf(name)).map(({ caller }) => caller ?? null);
  const requestsFor = (name: string): number =>
    workers.flatMap(({ output }) => output.split(`${name}: asking for a check`).slice(1)).length;
  connectEventBus(cloud);
  const sqs = new SQSClient(cloud.clientSettings('pipeline'));
  // It goes straight to the queue, since moto's rules would take a core from the plan.
  const makeNoise = async (name: string, count: number): Promise<void> => {
    for (let sent = 0; sent < count; sent += BATCH) {
      const Entries = Array.from({ length: BATCH }, (_, index) => ({
        Id: String(index),
        MessageBody: JSON.stringify({ source: 'aws.logs', account: ACCOUNT, detail: noiseFor(name) }),
      }));
      await sqs.send(new SendMessageBatchCommand({ QueueUrl: QUEUE, Entries }));
    }
  };
  const isQueueEmpty = async (): Promise<boolean> => {
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl: QUEUE, AttributeNames: ['All'] }));
    return Attributes?.ApproximateNumberOfMessages === '0' && Attributes.ApproximateNumberOfMessagesNotVisible === '0';
  };

  const keys = Array.from({ length: BURST }, (_, index) => `Burst${index}`);
  for (const key of keys) await tag('burst', 'oncall', key);
  const hasAll = async (): Promise<boolean> => {
    const found = JSON.stringify((await findingsOf('burst')).map(({ attributes }) => attributes));
    return keys.every((key) => found.includes(`"${key}"`));
  };
  await until('the last edit of the burst', hasAll, PATIENCE);
  require(requestsFor('burst') <= 2, `${BURST} edits in a row asked for ${requestsFor('burst')} checks`);

  for (const [index, name] of names.entries()) {
    const [call, edit] = EDITS[index % EDITS.length] ?? [];
    await makeNoise(name, NOISE / 2);
    const start = performance.now();
    await edit?.(name, editorOf(index));
    const noise = makeNoise(name, NOISE / 2);
    await until(`the case of ${name}`, async () => (await stateOf(name))?.cases.some(isOpen), PATIENCE, 50);
    const toCase = (performance.now() - start) / SECOND;
    await noise;
    const callers = await callersOf(name);

    const planStart = performance.now();
    const signIn = { AWS_ROLE_ARN: identity.aws.roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: identity.aws.tokenFile };
    const options = {
      cwd: join(repository.folder, name),
      env: { ...withoutQuietLogs(machine.env), ...cloud.settings(), ...mirror, ...signIn },
    };
    await promisify(execFile)('terraform', ['plan', '-input=false'], options);
    const plan = (performance.now() - planStart) / SECOND;
    const times = `${toCase.toFixed(1)} s to the case, and a bare plan takes ${plan.toFixed(1)} s`;
    require(toCase <=
      plan + ALLOWANCE, `${call ?? ''}: ${times} (${(toCase / (plan + ALLOWANCE)).toFixed(2)} of the target)`);
    const wanted = `${editorOf(index)}@example.com`;
    const isRight = callers.every((caller) => caller?.name === wanted && caller.confidence === 'medium');
    require(callers.length > 0 && isRight, `the case names ${wanted} from the pushed event`);
  }

  await until('an empty queue', isQueueEmpty, PATIENCE);
  const asked = all.map(requestsFor).join();
  cloud.trail.delay = 0;
  const deliveredAt = new Date().toISOString();
  const isPolled = async (): Promise<boolean> =>
    (await store.estate.feeds()).some(({ readUntil }) => readUntil !== null && readUntil > deliveredAt);
  await until('a poll of the log', isPolled, PATIENCE);
  const last = names.at(-1) ?? '';
  const isConfirmed = async (): Promise<boolean> =>
    (await callersOf(last)).every((caller) => caller?.confidence === 'high');
  await until('the log to confirm a caller', isConfirmed, PATIENCE);
  const confirmed = (await callersOf(last)).map((caller) => caller?.name).join();
  require(confirmed ===
    `${editorOf(COUNT - 1)}@example.com`, 'the log later names the same caller, with high confidence');
  const owed = (await store.estate.feeds()).flatMap((feed) => Object.keys(feed.owed));
  require(all.map(requestsFor).join() === asked && owed.length === 0, 'the poll counted no pushed write again');
  const checks = await Promise.all(names.map(async (name) => (await stateOf(name))?.lastCheck?.number));
  require(checks.every((number) => number === 2), `each edit took one plan, among ${COUNT * NOISE} other events`);
  require(cloud.refused.length === 0, `the shipped policies allowed every call ${cloud.refused.join()}`);
} finally {
  await stopEverything();
  await cloud.stop();
  rmSync(machine.folder, { recursive: true, force: true });
}
process.exitCode = misses.length ? 1 : 0;
