import * as ec2 from '@aws-sdk/client-ec2';
import { CreateBucketCommand, DeleteBucketCommand } from '@aws-sdk/client-s3';
import { clientsOf } from '../support/aws-members.js';
import { consoleOf, Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await Promise.all([stack.withAws(), stack.withGitHub()]);
  stack.cloud.trail.delay = 0;
  Object.assign(stack.config, { watchInterval: '2s', prices: { enabled: false } });
  await stack.start();
});

const step = journey();

step('buckets that two people made, and one that was there before, are imported by one pull request', async () => {
  await clientsOf(stack, 'cleanup').s3.send(new CreateBucketCommand({ Bucket: 'by-an-ancestor' }));
  stack.cloud.trail.forget();
  const pipeline = { env: stack.cloud.variables('pipeline') };
  const root = `${awsProvider}${s3Backend('prod')}resource "aws_s3_bucket" "own" {\n  bucket = "own"\n}\n`;
  const repository = stack.repository('prod', { 'main.tf': root });
  await repository.apply(pipeline);
  const scope = { regions: 'us-east-1', names: 'by-*', minAge: '0s' };
  stack.environment('prod', { scope, github: stack.github.settings, branchPoll: '1s', logDelay: '0s' });
  await stack.check('prod');
  const { inventories } = stack.cloud;
  inventories.turnOnExplorer();
  await inventories.crawl();
  const id = 'arn:aws:s3:::by-an-ancestor';
  expect(await stack.json('unmanaged')).toMatchObject({ exit: 2, environments: [{ share: 0, unmanaged: [{ id }] }] });
  expect((await stack.status('prod')).cases).toEqual([]);
  const form = { id: Buffer.from(id).toString('base64url'), actor: 'ada' };
  expect((await new Visitor(consoleOf(stack.printed)).submit('/environments/prod/unmanaged', form)).status).toBe(303);
  for (const maker of ['oncall', 'colleague'])
    await clientsOf(stack, maker).s3.send(new CreateBucketCommand({ Bucket: `by-${maker}` }));
  const { cases } = await stack.untilStatus('prod', (status) => status.cases.length === 3);

  const approvals = cases.map(({ id, digest }) => ({ case: id, digest, path: 'import', reason: 'they stay' }));
  await stack.signal('prod', 'approveMany', { actor: 'approver', approvals });
  await stack.untilStatus('prod', (status) => status.cases.every(({ pullRequest }) => pullRequest));
  const [{ head }, ...more] = stack.github.pulls;
  expect(more).toEqual([]);
  expect(
    repository
      .git('show', head)
      .match(/(?<=^\+ +id += ")[\w-]+/gm)
      .sort(),
  ).toEqual(['by-an-ancestor', 'by-colleague', 'by-oncall']);

  repository.merge(head);
  const merged = await stack.untilStatus('prod', (status) =>
    status.cases.every(({ phase }) => phase === 'awaiting-apply'),
  );
  const ids = merged.cases.map((driftCase) => driftCase.id);
  expect(merged.cases.map(({ together }) => together.toSorted())).toEqual(
    ids.map((own) => ids.filter((other) => other !== own).sort()),
  );
  await repository.apply(pipeline);
  const { status } = await stack.json('verify', 'prod', '--wait');
  expect(status.cases.map(({ phase }) => phase)).toEqual(['verified', 'verified', 'verified']);
  const after = await stack.json('unmanaged', 'prod', '--stored', '--server', consoleOf(stack.printed));
  expect(after).toMatchObject({ exit: 0, environments: [{ share: 100, problems: [] }] });
});

step('EC2 and S3 say which of the listed resources are defaults, parts or deleted', async () => {
  const { ec2: client, s3 } = clientsOf(stack, 'cleanup');
  const { Vpc } = await client.send(new ec2.CreateVpcCommand({ CidrBlock: '10.9.0.0/16' }));
  const { VolumeId } = await client.send(new ec2.CreateVolumeCommand({ AvailabilityZone: 'us-east-1a', Size: 1 }));
  const { Subnet } = await client.send(new ec2.CreateSubnetCommand({ VpcId: Vpc.VpcId, CidrBlock: '10.9.1.0/24' }));
  const gateway = new ec2.CreateNatGatewayCommand({ SubnetId: Subnet.SubnetId, ConnectivityType: 'private' });
  const { NatGateway } = await client.send(gateway);
  await s3.send(new CreateBucketCommand({ Bucket: 'brief' }));
  await stack.cloud.inventories.crawl();
  await client.send(new ec2.DeleteVolumeCommand({ VolumeId }));
  await s3.send(new DeleteBucketCommand({ Bucket: 'brief' }));
  stack.environment('all', { scope: { regions: 'us-east-1' } });
  await stack.untilStatus('all', ({ nextCheckAt }) => nextCheckAt);

  const { exit, environments } = await stack.json('unmanaged', 'all', '--server', consoleOf(stack.printed));
  const [{ unmanaged, setApart, counts, problems }] = environments;
  expect(unmanaged.map(({ name }) => name)).toEqual([
    NatGateway.NatGatewayId,
    'records',
    'state',
    Subnet.SubnetId,
    Vpc.VpcId,
  ]);
  const typesApart = (as) => [...new Set(setApart.filter((resource) => resource.as === as).map(({ type }) => type))];
  expect(typesApart('deleted')).toEqual(['aws_ebs_volume', 'aws_s3_bucket']);
  expect(typesApart('made-by-cloud')).toEqual(expect.arrayContaining(['aws_vpc', 'aws_subnet', 'aws_security_group']));
  expect(typesApart('part')).toEqual([
    'aws_network_acl',
    'aws_network_interface',
    'aws_route_table',
    'aws_security_group',
    'ec2:security-group-rule',
  ]);
  expect([exit, counts.inState, problems]).toEqual([1, 4, [expect.stringContaining('all, which has never been read')]]);
});

step('doctor only warns of an inventory that is denied, and names the right', async () => {
  stack.cloud.exceptions.set('resource-explorer-2:ListIndexes', false).set('tagging:GetResources', false);
  Object.assign(stack.machine.env, stack.workerEnv);
  const found = await stack.json('doctor', 'prod');
  stack.cloud.exceptions.clear();
  expect(JSON.stringify(found)).toMatch(
    /"check":"inventory","result":"warning","message":"[^}]*allow tag:GetResources/,
  );
});
