import { rmSync } from 'node:fs';
import { CloudTrailClient, LookupEventsCommand } from '@aws-sdk/client-cloudtrail';
import * as ec2 from '@aws-sdk/client-ec2';
import * as s3 from '@aws-sdk/client-s3';
import * as sqs from '@aws-sdk/client-sqs';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { createMachine } from '../../sandbox/machine.js';
import { policy } from '../support/plans.js';

const { folder } = createMachine();
let cloud;
beforeAll(async () => {
  cloud = await AwsCloud.start(folder);
  cloud.trail.delay = 0;
});
afterAll(async () => {
  await cloud.stop();
  rmSync(folder, { recursive: true });
});

/** The latest write of each name. */
async function writes() {
  const LookupAttributes = [{ AttributeKey: 'ReadOnly' as const, AttributeValue: 'false' }];
  const trail = new CloudTrailClient({ ...cloud.clientSettings('planner'), maxAttempts: 8 });
  const { Events } = await trail.send(new LookupEventsCommand({ LookupAttributes }));
  return Object.fromEntries(Events.reverse().map((event) => [event.EventName, JSON.parse(event.CloudTrailEvent)]));
}

const OPEN = policy({ Effect: 'Allow', Principal: '*', Action: '*', Resource: '*' });

test("a new bucket blocks public access, and its settings are logged with their requests' bodies", async () => {
  const client = cloud.s3();
  const Bucket = 'files';
  const Tags = [{ Key: 'team', Value: '7' }];
  await client.send(new s3.CreateBucketCommand({ Bucket, CreateBucketConfiguration: { Tags } }));
  expect((await client.send(new s3.GetBucketTaggingCommand({ Bucket }))).TagSet).toEqual(Tags);
  const { PublicAccessBlockConfiguration } = await client.send(new s3.GetPublicAccessBlockCommand({ Bucket }));
  expect(Object.values(PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);

  await client.send(new s3.PutBucketPolicyCommand({ Bucket, Policy: OPEN }));
  await client.send(new s3.PutBucketAclCommand({ Bucket, ACL: 'public-read' }));
  await client.send(new s3.PutBucketTaggingCommand({ Bucket, Tagging: { TagSet: [{ Key: 'a&b', Value: '007' }] } }));
  await expect(client.send(new s3.DeleteBucketCorsCommand({ Bucket: 'missing' }))).rejects.toThrow();
  const logged = await writes();
  expect(logged).toMatchObject({
    PutBucketPolicy: { requestParameters: { bucketName: Bucket, bucketPolicy: JSON.parse(OPEN), policy: '' } },
    PutBucketAcl: { requestParameters: { 'x-amz-acl': 'public-read', acl: '' } },
    PutBucketTagging: { requestParameters: { Tagging: { TagSet: { Tag: { Key: 'a&b', Value: '007' } } } } },
    DeleteBucketCors: { errorCode: 'NoSuchBucket' },
  });
  expect(logged).not.toHaveProperty('PutBucketPublicAccessBlock');
});

test("a network ACL's entry is logged in CloudTrail's words, and a new rule with its id", async () => {
  const client = new ec2.EC2Client(cloud.clientSettings('oncall'));
  const { VpcId } = (await client.send(new ec2.CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc;
  const { NetworkAclId } = (await client.send(new ec2.CreateNetworkAclCommand({ VpcId }))).NetworkAcl;
  const entry = { RuleNumber: 5, Egress: false, Protocol: '6', CidrBlock: '0.0.0.0/0', PortRange: { From: 1, To: 2 } };
  await client.send(new ec2.CreateNetworkAclEntryCommand({ NetworkAclId, RuleAction: 'deny', ...entry }));
  const { GroupId } = await client.send(
    new ec2.CreateSecurityGroupCommand({ VpcId, GroupName: 'a', Description: 'a' }),
  );
  const IpPermissions = [{ IpProtocol: 'tcp', FromPort: 22, ToPort: 22, IpRanges: [{ CidrIp: '0.0.0.0/0' }] }];
  const added = await client.send(new ec2.AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions }));
  const rule = { securityGroupRuleId: added.SecurityGroupRules[0].SecurityGroupRuleId, groupId: GroupId, fromPort: 22 };
  expect(await writes()).toMatchObject({
    CreateVpc: { responseElements: { vpcId: VpcId } },
    CreateNetworkAclEntry: {
      requestParameters: { ruleNumber: 5, egress: false, aclProtocol: '6', portRange: { from: 1, to: 2 } },
    },
    AuthorizeSecurityGroupIngress: { responseElements: { securityGroupRuleSet: { items: [rule] } } },
  });
});

test("a queue's policies outlast a write of another attribute, until they are emptied", async () => {
  const client = new sqs.SQSClient(cloud.clientSettings('oncall'));
  const { QueueUrl } = await client.send(new sqs.CreateQueueCommand({ QueueName: 'jobs' }));
  const set = (Attributes) => client.send(new sqs.SetQueueAttributesCommand({ QueueUrl, Attributes }));
  const read = async () =>
    (await client.send(new sqs.GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }))).Attributes;
  const policies = { Policy: OPEN, RedriveAllowPolicy: '{"redrivePermission":"denyAll"}' };
  await set(policies);
  await set({ DelaySeconds: '5' });
  expect(await read()).toMatchObject({ ...policies, DelaySeconds: '5' });
  await set({ Policy: '' });
  expect(await read()).not.toHaveProperty('Policy');
});
