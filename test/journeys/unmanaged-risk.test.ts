import { rmSync } from 'node:fs';
import * as ec2 from '@aws-sdk/client-ec2';
import * as iam from '@aws-sdk/client-iam';
import * as s3 from '@aws-sdk/client-s3';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { ACCOUNT } from '../../sandbox/aws/identities.js';
import { createMachine } from '../../sandbox/machine.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { unmanagedFinding } from '../../src/domain/watch/creations.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { CloudTrailLog } from '../../src/modules/clouds/aws/audit/cloudtrail-log.js';
import { AwsFeeds } from '../../src/modules/clouds/aws/audit/feeds.js';
import { toWatchedWrite } from '../../src/modules/clouds/aws/audit/watched-write.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { feedOf } from '../../src/modules/clouds/aws/inventory/names.js';
import { AzureFeeds } from '../../src/modules/clouds/azure/audit/feeds.js';
import { typeOf } from '../../src/modules/clouds/azure/resource-id.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { connect } from '../support/azure-clients.js';
import { groupOf, nsgOf } from '../support/azure-root.js';
import { record } from '../support/events.js';
import { policy } from '../support/plans.js';

async function findingFor(feeds, resource) {
  const creation = { creator: { evidence: {} }, name: '', key: resource.id.toLowerCase(), ...resource };
  const values = await feeds.describe(creation);
  return unmanagedFinding(creation, { presence: 'exists', isImporting: false, values }, new Redactor([]), CLOUD_RULES);
}

test('on Azure, an unmanaged resource is read from ARM and judged', async () => {
  const { cloud, clients, log } = await connect();
  const rule = { access: 'Allow', direction: 'Inbound', priority: 100, protocol: 'Tcp', sourceAddressPrefix: '*' };
  const ssh = `${nsgOf('a')}/securityRules/ssh`;
  const owner = `${groupOf('a')}/providers/Microsoft.Authorization/roleAssignments/r`;
  const roleDefinitionId = '/providers/Microsoft.Authorization/roleDefinitions/8e3af657-a8ff-443c-a75c-2fe8c4bcb635';
  for (const id of [groupOf('a'), nsgOf('a')]) await cloud.put('oncall', id, { location: 'here' });
  await cloud.put('oncall', ssh, { properties: { ...rule, destinationPortRange: '22' } });
  await cloud.put('pipeline', owner, { properties: { roleDefinitionId, principalId: 'p' } });
  const judged = (id) => findingFor(new AzureFeeds(clients, log), { id, type: typeOf(id) });
  for (const id of [ssh, nsgOf('a')]) expect((await judged(id)).exposure?.what).toBe('port 22 admits any address');
  expect((await judged(owner)).grants).toMatchObject({ what: 'the role Owner to p', everything: true });
  expect((await judged(nsgOf('b'))).note).toContain('what it opens or grants was not checked');
});

describe('on AWS', () => {
  const { folder } = createMachine();
  const region = 'us-east-1';
  let cloud;
  beforeAll(async () => {
    cloud = await AwsCloud.start(folder);
  });
  afterAll(async () => {
    await cloud.stop();
    rmSync(folder, { recursive: true });
  });
  const clientsOf = (identity) => new AwsClients({ regions: [] }, { ...cloud.variables(identity), AWS_REGION: region });
  const settings = (service) => ({ ...clientsOf('cleanup').settingsFor(service, region), forcePathStyle: true });
  const judged = (resource) => {
    const clients = clientsOf('planner');
    return findingFor(new AwsFeeds(clients, new CloudTrailLog(clients)), {
      feed: feedOf(ACCOUNT, region),
      ...resource,
    });
  };

  test('a security group is judged as it is now', async () => {
    const client = new ec2.EC2Client(settings('EC2'));
    const { GroupId } = await client.send(new ec2.CreateSecurityGroupCommand({ GroupName: 'a', Description: 'a' }));
    const group = { id: GroupId, type: 'aws_security_group' };
    expect((await judged(group)).exposure).toBeUndefined();
    const IpPermissions = [{ IpProtocol: 'tcp', FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: '0.0.0.0/0' }] }];
    await client.send(new ec2.AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions }));
    expect((await judged(group)).exposure?.what).toBe('port 22 admits any address');
  });

  test("a role's, a user's and a policy's documents are read", async () => {
    const client = new iam.IAMClient(settings('IAM'));
    const PolicyDocument = policy({ Effect: 'Allow', Action: '*', Resource: '*' });
    const trust = policy({ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' });
    const { Policy } = await client.send(new iam.CreatePolicyCommand({ PolicyName: 'a', PolicyDocument }));
    await client.send(new iam.CreateRoleCommand({ RoleName: 'a', AssumeRolePolicyDocument: trust }));
    await client.send(new iam.PutRolePolicyCommand({ RoleName: 'a', PolicyName: 'a', PolicyDocument }));
    await client.send(new iam.CreateUserCommand({ UserName: 'a' }));
    await client.send(new iam.AttachUserPolicyCommand({ UserName: 'a', PolicyArn: Policy.Arn }));
    const role = await judged({ id: 'a', name: 'a', type: 'aws_iam_role' });
    expect(role).toMatchObject({ exposure: { side: 'live' }, grants: { everything: true } });
    expect((await judged({ id: 'a', name: 'a', type: 'aws_iam_user' })).grants?.what).toBe('the policy a');
    expect((await judged({ id: Policy.Arn, type: 'aws_iam_policy' })).grants?.everything).toBe(true);
  });

  test("a bucket's ACL is read", async () => {
    const client = new s3.S3Client(settings('S3'));
    const bucket = { id: 'arn:aws:s3:::scratch', name: 'scratch', type: 'aws_s3_bucket' };
    await client.send(new s3.CreateBucketCommand({ Bucket: 'scratch' }));
    const closed = await judged(bucket);
    expect([closed.exposure, closed.grants, closed.note]).toEqual([
      undefined,
      undefined,
      "it is live, and in no environment's state",
    ]);
    await client.send(new s3.PutBucketAclCommand({ Bucket: 'scratch', ACL: 'public-read' }));
    expect((await judged(bucket)).exposure?.what).toBe('the ACL gives READ to AllUsers');
  });

  test('a database is judged by its create call, whose values are not kept', async () => {
    const request = { dBInstanceIdentifier: 'db', publiclyAccessible: true, masterUserPassword: 'canary' };
    const [created] = toWatchedWrite(parseEvent(record(1, 'pat', 'rds:CreateDBInstance', request))).creates;
    expect(JSON.stringify(created)).not.toContain('canary');
    expect(await judged(created)).toMatchObject({
      exposure: { side: 'live', what: 'publiclyAccessible is true' },
      note: expect.stringContaining('the call that created it'),
    });
  });
});
