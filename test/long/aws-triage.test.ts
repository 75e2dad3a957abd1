import { CreateSecurityGroupCommand, CreateSubnetCommand, DescribeVpcsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { ECRClient, PutImageCommand } from '@aws-sdk/client-ecr';
import { ChangeResourceRecordSetsCommand, ListHostedZonesCommand, Route53Client } from '@aws-sdk/client-route-53';
import { CreateBucketCommand, DeleteBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { ACCOUNT } from '../../sandbox/aws/identities.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { AwsInventory } from '../../src/modules/clouds/aws/inventory/inventory.js';
import { nameAwsResources } from '../../src/modules/clouds/aws/inventory/names.js';
import { journey } from '../support/journey.js';
import { awsProvider, data, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const ESTATE = `
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "app" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}
resource "aws_instance" "app" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
  subnet_id     = aws_subnet.app.id
}
resource "aws_s3_bucket" "files" {
  bucket        = "files"
  force_destroy = true
}
resource "aws_s3_object" "readme" {
  bucket  = aws_s3_bucket.files.id
  key     = "readme"
  content = "tracked"
}
resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_route53_zone" "main" { name = "example.com" }
resource "aws_route53_record" "www" {
  zone_id = aws_route53_zone.main.zone_id
  name    = "www"
  type    = "A"
  ttl     = 60
  records = ["10.0.0.1"]
}
`;

let estate, applied;
const stack = useStack(async () => {
  await stack.withAws();
  stack.cloud.trail.delay = 0;
  // The provider waits most of a minute for Route 53, so the first tests run meanwhile.
  estate = stack.repository('estate', { 'main.tf': awsProvider + s3Backend('estate'), 'estate.tf': ESTATE });
  applied = estate.apply({ env: stack.cloud.variables('pipeline') });
  await stack
    .repository('prod', { 'main.tf': s3Backend('prod') + data('a', 1) })
    .apply({ env: stack.cloud.variables('pipeline') });
  Object.assign(stack.workerEnv, stack.cloud.variables('administrator'));
  await stack.start();
});

const byHand = (Client) => new Client({ ...stack.cloud.clientSettings('oncall'), forcePathStyle: true });

function check(settings) {
  stack.environment('prod', { failureLimit: 100, backendConfig: {}, ...settings });
  return stack.check('prod');
}

const step = journey();

step.each([
  ["the worker's static key", () => ({ identity: {} }), 'AWS_ACCESS_KEY_ID holds a static key. Unset it.'],
  [
    'an administrator',
    () => ({ identity: { aws: stack.cloud.federation('administrator') } }),
    'as much as AdministratorAccess. Detach',
  ],
  [
    "a key in the backend's settings",
    () => ({ identity: stack.identity, backendConfig: { access_key: 'AKIAEXAMPLE', secret_key: 'canary-backend' } }),
    'the s3 backend sets access_key',
  ],
])('%s is refused', async (_, settings, message) => {
  expect(await check(settings())).toMatchObject({
    exit: 1,
    error: { kind: 'identity', message: expect.stringContaining(message) },
  });
});

step('a waiver is in every report, a failed one too', async () => {
  const identity = { waiver: 'a trial' };
  const warned = {
    identityWaiver: 'a trial',
    warnings: expect.arrayContaining([expect.stringContaining('Waived: a trial')]),
  };
  expect(await check({ identity })).toMatchObject({ exit: 0, ...warned });
  expect(await check({ identity, varFiles: ['missing.tfvars'] })).toMatchObject({ exit: 1, ...warned });
});

step('a right that the plan lacks is a stop for a grant, at once', async () => {
  stack.cloud.exceptions.set('s3:PutObject', false);
  const { exit, status } = await check({ identity: stack.identity, varFiles: [] });
  stack.cloud.exceptions.delete('s3:PutObject');
  stack.cloud.refused.length = 0;
  expect([exit, status.phase]).toEqual([1, 'awaiting-grant']);
  const { nextStep } = await stack.json('show', 'prod', status.cases[0].id);
  expect(nextStep.summary).toMatch(
    /allow .* s3:PutObject on arn:aws:s3:::state\/prod.tfstate.tflock, and nothing more/,
  );
});

step('a bucket made by hand is unmanaged, with its creator, until it is deleted', async () => {
  const report = await check({
    identity: stack.identity,
    varFiles: [],
    scope: { regions: 'us-east-1', names: 'by-*', minAge: '0s' },
  });
  expect(report).toMatchObject({
    exit: 0,
    identities: [{ principal: expect.stringContaining('driftwarden-plan'), method: 'OIDC' }],
  });
  stack.config.watchInterval = '2s';
  stack.saveConfig();
  await byHand(S3Client).send(new CreateBucketCommand({ Bucket: 'by-hand' }));
  const { cases } = await stack.untilStatus('prod', (status) => status.cases[0]?.open);
  expect(cases).toMatchObject([
    { cause: 'unmanaged', addresses: ['arn:aws:s3:::by-hand'], callers: ['oncall@example.com'] },
  ]);
  await byHand(S3Client).send(new DeleteBucketCommand({ Bucket: 'by-hand' }));
  await stack.untilStatus('prod', ({ phase }) => phase === 'verified');
  stack.config.watchInterval = '0';
});

step('a destroy lists what is in a VPC, a bucket, a zone and a repository that the state does not know', async () => {
  await applied;
  const ec2 = byHand(EC2Client);
  const [{ VpcId }] = (
    await ec2.send(new DescribeVpcsCommand({ Filters: [{ Name: 'cidr', Values: ['10.0.0.0/16'] }] }))
  ).Vpcs;
  const { Subnet } = await ec2.send(new CreateSubnetCommand({ VpcId, CidrBlock: '10.0.9.0/24' }));
  const { GroupId } = await ec2.send(new CreateSecurityGroupCommand({ VpcId, GroupName: 'g', Description: 'g' }));
  await byHand(S3Client).send(new PutObjectCommand({ Bucket: 'files', Key: 'backups/1', Body: 'x' }));
  const imageManifest = JSON.stringify({
    schemaVersion: 2,
    mediaType: 'application/vnd.oci.image.manifest.v1+json',
    layers: [],
  });
  await byHand(ECRClient).send(new PutImageCommand({ repositoryName: 'app', imageTag: 'v1', imageManifest }));
  const dns = byHand(Route53Client);
  const [{ Id: HostedZoneId }] = (await dns.send(new ListHostedZonesCommand())).HostedZones;
  const ResourceRecordSet = {
    Name: 'mail.example.com',
    Type: 'A' as const,
    TTL: 60,
    ResourceRecords: [{ Value: '10.0.0.2' }],
  };
  await dns.send(
    new ChangeResourceRecordSetsCommand({
      HostedZoneId,
      ChangeBatch: { Changes: [{ Action: 'CREATE', ResourceRecordSet }] },
    }),
  );

  estate.commit({ 'estate.tf': null });
  stack.environment('estate');
  // The shipped policies read no data, and this root tracks an object.
  stack.cloud.exceptions.set('s3:GetObject', true);
  const { findings, error } = await stack.check('estate');
  expect([error, stack.cloud.refused]).toEqual([null, []]);
  const found = findings.map(({ address, contents }) => [
    address,
    contents.status === 'listed' ? contents.items.map(({ id, effect }) => `${effect} ${id}`) : contents.notes,
  ]);
  expect(Object.fromEntries(found)).toEqual({
    'aws_vpc.main': [`blocks ${Subnet.SubnetId}`, `blocks ${GroupId}`],
    'aws_subnet.app': [],
    'aws_s3_bucket.files': ['destroyed s3://files/backups/1'],
    'aws_ecr_repository.app': [expect.stringMatching(/^blocks app@sha256:/)],
    'aws_route53_zone.main': [expect.stringMatching(/^blocks \w+_mail.example.com_A$/)],
    'aws_route53_record.www': [],
    'aws_s3_object.readme': [],
    'aws_instance.app': ['driftwarden lists nothing for aws_instance'],
  });
  expect(findings.find(({ type }) => type === 'aws_instance')).toMatchObject({ untracked: null, holdsData: true });
  expect(findings.find(({ type }) => type === 'aws_instance').cost.applyCode).toBeLessThan(0);
});

step.each([
  ['is denied', ACCOUNT, 'access to S3 was denied; allow s3:ListBucketVersions'],
  ['would be of another account', '999999999999', 'it is in account 999999999999'],
])('a listing that %s is "not checked"', async (_, account, note) => {
  stack.cloud.exceptions.set('s3:ListBucketVersions', false);
  const values = { id: 'files', bucket: 'files', region: 'us-east-1' };
  const state = nameAwsResources([{ type: 'aws_s3_bucket', values } as never], account, []);
  const inventory = new AwsInventory(new AwsClients({ regions: [] }, stack.cloud.variables('planner')));
  expect(await inventory.list(state[0], state)).toEqual({ notChecked: expect.stringContaining(note) });
});
