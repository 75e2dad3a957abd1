import { join } from 'node:path';
import * as ec2 from '@aws-sdk/client-ec2';
import * as iam from '@aws-sdk/client-iam';
import * as s3 from '@aws-sdk/client-s3';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { until } from '../../sandbox/processes.js';
import { binary, binFolder } from '../../sandbox/tools.js';
import { LIFECYCLES } from '../../src/modules/clouds/aws/audit/creation-table.js';
import { awsUndoCommand } from '../../src/modules/clouds/aws/commands/undo.js';
import { clientsOf, idsIn, openCases } from '../support/aws-members.js';
import { execute } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { paste, terminalOf } from '../support/shell.js';
import { useStack } from '../support/stack.js';
import { memberOf, unmanaged } from '../support/undeclared.js';

const ROOT = `
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}
resource "aws_security_group" "db" {
  name   = "db"
  vpc_id = aws_vpc.main.id
}
resource "aws_iam_user" "deploy" {
  name = "deploy"
}
resource "aws_s3_bucket" "assets" {
  bucket = "assets"
}
`;
const policy = (statement) =>
  JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: 's3:GetObject', ...statement }] });
/** IAM itself allows only the first two. */
const POLICY_NAMES = ['--help', '@file', `file://x' "$(touch pwned)"`];

let repository, ids, inClone;
const stack = useStack(async () => {
  await stack.withAws();
  stack.cloud.trail.delay = 0;
  const pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', { 'main.tf': awsProvider + s3Backend('prod') + ROOT });
  await repository.apply(pipeline);
  ids = await idsIn(repository, pipeline);
  Object.assign(stack.config, { watchInterval: '2s', prices: { enabled: false } });
  stack.environment('prod', { logDelay: '0s', watch: false });
  await stack.start();
  const { env } = terminalOf(stack, { aws: `exec '${binary('aws')}' "$@"` });
  inClone = { cwd: repository.folder, env: { ...env, ...stack.cloud.variables('colleague'), AWS_PAGER: '' } };
  expect((await stack.check('prod')).verdict).toBe('clean');
});

const revert = ({ id }, ...flags) => stack.approve('prod', id, 'revert-live', '--rollback', 'make it again', ...flags);

async function runToVerified(commands) {
  expect(await paste(['set -e', ...commands.slice(0, -1)], inClone)).toMatchObject({ code: 0 });
  expect(await stack.json('verify', 'prod', '--wait')).toMatchObject({ exit: 0, status: { phase: 'verified' } });
  expect(repository.git('status', '--porcelain')).toBe('?? revert.tfplan');
}

/** Prints what the CLI's own descriptions of the services find wrong with each call. */
const VALIDATE = `
import json, shlex, sys, awscli
from botocore import session, validate, xform_name
models = session.get_session()
for line in sys.stdin:
    words = shlex.split(line.split(' && ')[-1])
    service = models.get_service_model(words[1].replace('s3api', 's3'))
    [name] = [name for name in service.operation_names if xform_name(name, '-') == words[2]]
    report = validate.ParamValidator().validate(json.loads(words[-1]), service.operation_model(name).input_shape)
    print(report.generate_report() or 'valid')
`;

test("every call fits the AWS CLI's own description of its operation", async () => {
  const arn = 'arn:aws:service:us-east-1:123456789012:kind/name';
  const parent = { id: 'id-1', name: 'name', bucket: 'bucket', url: 'https://sqs.example.com/1/q', arn };
  const rules = [
    { protocol: 'tcp', from_port: 22, to_port: 22, ipv6_cidr_blocks: ['::/0'] },
    { protocol: '-1', prefix_list_ids: ['pl-1'] },
    { protocol: 'icmp', from_port: -1, to_port: -1, security_groups: ['210987654321/sg-2'] },
    { protocol: '50', self: true },
  ];
  const routes = [{ cidr_block: '0.0.0.0/0' }, { ipv6_cidr_block: '::/0' }, { destination_prefix_list_id: 'pl-1' }];
  const bucket =
    'policy grant versioning logging website cors_rule lifecycle_rule replication_configuration acceleration_status request_payer server_side_encryption_configuration object_lock_configuration public_access_block';
  const members = [
    ['default_security_group', 'ingress egress', rules],
    ['network_acl', 'ingress egress', [{ rule_no: 10 }]],
    ['route_table', 'route', routes],
    ...['role', 'user', 'group'].map((kind) => [`iam_${kind}`, 'inline_policy', [{ name: 'p' }]]),
    ['iam_role', 'managed_policy_arns', [arn]],
    ['iam_user', 'managed_policy_arns groups', [arn]],
    ['iam_group', 'managed_policy_arns users', [arn]],
    ['s3_bucket', bucket, ['set']],
    ['sqs_queue', 'policy redrive_policy redrive_allow_policy', ['set']],
    ...['sns_topic', 'kms_key', 'secretsmanager_secret'].map((type) => [type, 'policy', ['set']]),
    ['ecr_repository', 'policy lifecycle_policy', ['set']],
  ] as [string, string, unknown[]][];
  const lines = [
    ...members.flatMap(([type, paths, values]) =>
      paths.split(' ').flatMap((path) => values.map((value) => memberOf(`aws_${type}`, parent, path, value))),
    ),
    ...LIFECYCLES.map(({ type }) => unmanaged(type, arn)),
  ].map((finding) => awsUndoCommand(finding as never));
  const python = join(binFolder('aws'), 'python');
  const { all } = await execute(python, ['-c', VALIDATE], { env: inClone.env, input: lines.join('\n') });
  expect(all.trim().split('\n')).toEqual(lines.map(() => 'valid'));
});

const step = journey();

step('one list of commands undoes an edit, a rule, policies and a setting, with the real AWS CLI', async () => {
  const oncall = clientsOf(stack, 'oncall');
  await oncall.ec2.send(
    new ec2.CreateTagsCommand({ Resources: [ids['aws_vpc.main']], Tags: [{ Key: 'a', Value: 'b' }] }),
  );
  await new SecurityGroup(stack.cloud, 'db').open(22, 'oncall');
  for (const PolicyName of POLICY_NAMES)
    await oncall.iam.send(
      new iam.PutUserPolicyCommand({ UserName: 'deploy', PolicyName, PolicyDocument: policy({ Resource: '*' }) }),
    );
  const Policy = policy({ Principal: '*', Resource: 'arn:aws:s3:::assets/*' });
  await oncall.s3.send(new s3.PutBucketPolicyCommand({ Bucket: 'assets', Policy }));

  const cases = openCases(await stack.check('prod'));
  for (const driftCase of cases) expect((await revert(driftCase, '--caller', 'oncall')).exit).toBe(0);
  const edit = cases.find(({ cause }) => cause === 'live-edit');
  const { commands } = (await stack.json('show', 'prod', edit.id)).nextStep;
  expect(commands.filter((line) => line.startsWith('aws '))).toHaveLength(5);

  const detach = commands.find((line) => line.includes('delete-user-policy'));
  const inOtherAccount = await paste([detach.replace('123456789012', '210987654321')], inClone);
  expect(inOtherAccount.code).toBe(1);
  const { PolicyNames } = await oncall.iam.send(new iam.ListUserPoliciesCommand({ UserName: 'deploy' }));
  expect(PolicyNames).toHaveLength(3);
  await runToVerified(commands);
});

step('the command that deletes an unmanaged resource is shown only after a second person names it', async () => {
  stack.environment('prod', { watch: true, scope: { regions: ['us-east-1'], minAge: '0s' } });
  await stack.check('prod');
  const { VolumeId } = await clientsOf(stack, 'oncall').ec2.send(
    new ec2.CreateVolumeCommand({ AvailabilityZone: 'us-east-1a', Size: 1 }),
  );
  const found = await until(
    'the case',
    async () => (await stack.status('prod')).cases.find(({ open }) => open),
    120_000,
    1000,
  );
  const first = await revert(found);
  expect(JSON.stringify(first)).not.toContain('delete-volume');
  expect(first.nextStep.signal.payload.allowDestroy).toEqual([VolumeId]);
  expect((await revert(found, '--allow-destroy', VolumeId)).exit).toBe(1);

  const { commands } = (await stack.second('prod', found.id)).nextStep;
  expect(commands[0]).toBe(`aws ec2 delete-volume --region=us-east-1 --cli-input-json '{"VolumeId":"${VolumeId}"}'`);
  await runToVerified(commands);
});
