// The AWS CLI calls that remove what no code declares.
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Finding } from '../../../../domain/findings/finding.js';
import { addedValue } from '../../../../domain/fixes/live-values.js';
import { field, leavesOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { shellCommand } from '../../../../domain/text.js';
import { textsOf } from '../members/table.js';

/** A value that the finding lacks is an empty text, and no command is written with one. */
type Call = [service: string, operation: string, input: JsonObject];

interface Arn {
  text: string;
  partition: string;
  region: string;
  account: string;
  /** What follows the account. */
  resource: string;
}

function parseArn(text: string): Arn {
  const [start, partition = '', , region = '', account = '', ...rest] = text.split(':');
  return start === 'arn'
    ? { text, partition, region, account, resource: rest.join(':') }
    : { text, partition: '', region: '', account: '', resource: '' };
}

/** `parent` holds the ids and names of the resource that has the member. */
type MemberCall = (parent: Record<string, string>, value: Json) => Call;

function numberIn(value: Json, key: string): number | '' {
  const found = field(value, key);
  return typeof found === 'number' ? found : '';
}

/** A member has exactly one source. A group of another account is written `ACCOUNT/GROUP`. */
function sourceOf(group: string, rule: Json): JsonObject {
  const [v4, v6, list, other] = ['cidr_blocks', 'ipv6_cidr_blocks', 'prefix_list_ids', 'security_groups'].map(
    (key) => textsOf(rule, key)[0],
  );
  if (v4) return { IpRanges: [{ CidrIp: v4 }] };
  if (v6) return { Ipv6Ranges: [{ CidrIpv6: v6 }] };
  if (list) return { PrefixListIds: [{ PrefixListId: list }] };
  const [GroupId = '', UserId] = (field(rule, 'self') === true ? group : (other ?? '')).split('/').reverse();
  return { UserIdGroupPairs: [UserId ? { GroupId, UserId } : { GroupId }] };
}

const groupRule =
  (direction: string): MemberCall =>
  ({ id = '' }, rule) => {
    const IpProtocol = textOf(rule, 'protocol');
    const hasPorts = ['tcp', 'udp', 'icmp', 'icmpv6', '6', '17', '1', '58'].includes(IpProtocol);
    const ports = hasPorts && { FromPort: numberIn(rule, 'from_port'), ToPort: numberIn(rule, 'to_port') };
    const permission = { IpProtocol, ...ports, ...sourceOf(id, rule) };
    return ['ec2', `revoke-security-group-${direction}`, { GroupId: id, IpPermissions: [permission] }];
  };

const aclRule =
  (Egress: boolean): MemberCall =>
  ({ id = '' }, rule) => [
    'ec2',
    'delete-network-acl-entry',
    { NetworkAclId: id, RuleNumber: numberIn(rule, 'rule_no'), Egress },
  ];

const route: MemberCall = ({ id = '' }, value) => {
  const [v4, v6] = ['cidr_block', 'ipv6_cidr_block'].map((key) => textOf(value, key));
  const destination: JsonObject = v4
    ? { DestinationCidrBlock: v4 }
    : v6
      ? { DestinationIpv6CidrBlock: v6 }
      : { DestinationPrefixListId: textOf(value, 'destination_prefix_list_id') };
  return ['ec2', 'delete-route', { RouteTableId: id, ...destination }];
};

const plainText = (value: Json): string => (typeof value === 'string' ? value : '');

function policiesOf(kind: string, key: string): Record<string, MemberCall> {
  return {
    inline_policy: ({ name = '' }, policy) => [
      'iam',
      `delete-${kind}-policy`,
      { [key]: name, PolicyName: textOf(policy, 'name') },
    ],
    managed_policy_arns: ({ name = '' }, arn) => [
      'iam',
      `detach-${kind}-policy`,
      { [key]: name, PolicyArn: plainText(arn) },
    ],
  };
}

const leaveGroup = (GroupName: string, UserName: string): Call => [
  'iam',
  'remove-user-from-group',
  { GroupName, UserName },
];

const onBucket =
  (operation: string, input: JsonObject = {}): MemberCall =>
  ({ bucket = '' }) => ['s3api', operation, { Bucket: bucket, ...input }];

/** An empty text is how SQS is told to unset an attribute. */
const onQueue =
  (attribute: string): MemberCall =>
  ({ url = '' }) => ['sqs', 'set-queue-attributes', { QueueUrl: url, Attributes: { [attribute]: '' } }];

const onRepository =
  (operation: string): MemberCall =>
  ({ name = '' }) => ['ecr', operation, { repositoryName: name }];

const TOPIC_ACTIONS = [
  ...['GetTopicAttributes', 'SetTopicAttributes', 'AddPermission', 'RemovePermission', 'DeleteTopic', 'Subscribe'],
  ...['ListSubscriptionsByTopic', 'Publish'],
];

/** A topic always has a policy, so it gets the one that AWS gives a new topic. */
const topicPolicy: MemberCall = ({ arn = '' }) => {
  const statement = {
    Sid: '__default_statement_ID',
    Effect: 'Allow',
    Principal: { AWS: '*' },
    Action: TOPIC_ACTIONS.map((action) => `SNS:${action}`),
    Resource: arn,
    Condition: { StringEquals: { 'AWS:SourceOwner': parseArn(arn).account } },
  };
  const policy = JSON.stringify({ Version: '2008-10-17', Id: '__default_policy_ID', Statement: [statement] });
  return ['sns', 'set-topic-attributes', { TopicArn: arn, AttributeName: 'Policy', AttributeValue: policy }];
};

/** So does a key. */
const keyPolicy: MemberCall = ({ arn = '' }) => {
  const { partition, account } = parseArn(arn);
  const statement = {
    Sid: 'Enable IAM User Permissions',
    Effect: 'Allow',
    Principal: { AWS: `arn:${partition}:iam::${account}:root` },
    Action: 'kms:*',
    Resource: '*',
  };
  const Policy = JSON.stringify({ Version: '2012-10-17', Id: 'key-default-1', Statement: [statement] });
  return ['kms', 'put-key-policy', { KeyId: arn, PolicyName: 'default', Policy }];
};

const BLOCK_ALL = {
  BlockPublicAcls: true,
  IgnorePublicAcls: true,
  BlockPublicPolicy: true,
  RestrictPublicBuckets: true,
};

/** By the parent's type, without `default_`, and the attribute that holds the member. */
const MEMBER_CALLS: Record<string, Record<string, MemberCall>> = {
  aws_security_group: { ingress: groupRule('ingress'), egress: groupRule('egress') },
  aws_network_acl: { ingress: aclRule(false), egress: aclRule(true) },
  aws_route_table: { route },
  aws_iam_role: policiesOf('role', 'RoleName'),
  aws_iam_user: {
    ...policiesOf('user', 'UserName'),
    groups: ({ name = '' }, group) => leaveGroup(plainText(group), name),
  },
  aws_iam_group: {
    ...policiesOf('group', 'GroupName'),
    users: ({ name = '' }, user) => leaveGroup(name, plainText(user)),
  },
  aws_s3_bucket: {
    policy: onBucket('delete-bucket-policy'),
    grant: onBucket('put-bucket-acl', { ACL: 'private' }),
    versioning: onBucket('put-bucket-versioning', { VersioningConfiguration: { Status: 'Suspended' } }),
    logging: onBucket('put-bucket-logging', { BucketLoggingStatus: {} }),
    website: onBucket('delete-bucket-website'),
    cors_rule: onBucket('delete-bucket-cors'),
    lifecycle_rule: onBucket('delete-bucket-lifecycle'),
    replication_configuration: onBucket('delete-bucket-replication'),
    server_side_encryption_configuration: onBucket('delete-bucket-encryption'),
    acceleration_status: onBucket('put-bucket-accelerate-configuration', {
      AccelerateConfiguration: { Status: 'Suspended' },
    }),
    request_payer: onBucket('put-bucket-request-payment', { RequestPaymentConfiguration: { Payer: 'BucketOwner' } }),
    object_lock_configuration: onBucket('put-object-lock-configuration', {
      ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled' },
    }),
    public_access_block: onBucket('put-public-access-block', { PublicAccessBlockConfiguration: BLOCK_ALL }),
  },
  aws_sqs_queue: {
    policy: onQueue('Policy'),
    redrive_policy: onQueue('RedrivePolicy'),
    redrive_allow_policy: onQueue('RedriveAllowPolicy'),
  },
  aws_sns_topic: { policy: topicPolicy },
  aws_kms_key: { policy: keyPolicy },
  aws_secretsmanager_secret: {
    policy: ({ arn = '' }) => ['secretsmanager', 'delete-resource-policy', { SecretId: arn }],
  },
  aws_ecr_repository: {
    policy: onRepository('delete-repository-policy'),
    lifecycle_policy: onRepository('delete-lifecycle-policy'),
  },
};

const lastPart = ({ resource }: Arn): string => resource.replace(/^.*[:/]/, '');
const afterKind = ({ resource }: Arn): string => resource.replace(/^[\w-]+[:/]/, '');
const ec2Id = (arn: Arn): string => (arn.resource ? lastPart(arn) : arn.text);

const inEc2 =
  (operation: string, key: string) =>
  (arn: Arn): Call => ['ec2', operation, { [key]: ec2Id(arn) }];

/** None forces anything: AWS refuses to delete a bucket, a repository or a network that still holds something. */
const DELETE_CALLS: Record<string, (arn: Arn) => Call> = {
  aws_vpc: inEc2('delete-vpc', 'VpcId'),
  aws_subnet: inEc2('delete-subnet', 'SubnetId'),
  aws_security_group: inEc2('delete-security-group', 'GroupId'),
  aws_route_table: inEc2('delete-route-table', 'RouteTableId'),
  aws_internet_gateway: inEc2('delete-internet-gateway', 'InternetGatewayId'),
  aws_nat_gateway: inEc2('delete-nat-gateway', 'NatGatewayId'),
  aws_ebs_volume: inEc2('delete-volume', 'VolumeId'),
  aws_eip: inEc2('release-address', 'AllocationId'),
  aws_instance: (arn) => ['ec2', 'terminate-instances', { InstanceIds: [ec2Id(arn)] }],
  aws_s3_bucket: ({ resource }) => ['s3api', 'delete-bucket', { Bucket: resource }],
  aws_cloudwatch_log_group: (arn) => ['logs', 'delete-log-group', { logGroupName: afterKind(arn) }],
  aws_sqs_queue: ({ partition, region, account, resource }) => {
    const host = `sqs.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}`;
    return ['sqs', 'delete-queue', { QueueUrl: resource && `https://${host}/${account}/${resource}` }];
  },
  aws_sns_topic: ({ text }) => ['sns', 'delete-topic', { TopicArn: text }],
  aws_dynamodb_table: (arn) => ['dynamodb', 'delete-table', { TableName: afterKind(arn) }],
  aws_lambda_function: ({ text }) => ['lambda', 'delete-function', { FunctionName: text }],
  aws_ecr_repository: (arn) => ['ecr', 'delete-repository', { repositoryName: afterKind(arn) }],
  aws_db_instance: (arn) => [
    'rds',
    'delete-db-instance',
    { DBInstanceIdentifier: lastPart(arn), FinalDBSnapshotIdentifier: `${lastPart(arn)}-final` },
  ],
  aws_rds_cluster: (arn) => [
    'rds',
    'delete-db-cluster',
    { DBClusterIdentifier: lastPart(arn), FinalDBSnapshotIdentifier: `${lastPart(arn)}-final` },
  ],
  aws_eks_cluster: (arn) => ['eks', 'delete-cluster', { name: lastPart(arn) }],
  aws_lb: ({ text }) => ['elbv2', 'delete-load-balancer', { LoadBalancerArn: text }],
  aws_iam_role: (arn) => ['iam', 'delete-role', { RoleName: lastPart(arn) }],
  aws_iam_user: (arn) => ['iam', 'delete-user', { UserName: lastPart(arn) }],
  aws_iam_policy: ({ text }) => ['iam', 'delete-policy', { PolicyArn: text }],
  aws_route53_zone: (arn) => ['route53', 'delete-hosted-zone', { Id: lastPart(arn) }],
};

/** These calls name a resource in the caller's own account, where another account may have one of the same name. */
const BY_NAME = ['iam', 'ecr', 'logs', 'dynamodb', 'rds', 'eks'];

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The values go in one JSON argument. In an argument of its own, the CLI reads `-x` as a flag and `file://x` from a file. */
function commandOf([service, operation, input]: Call, region: string, account: string): string | undefined {
  const isMissing = leavesOf(input).some(({ keys, value }) => value === '' && keys[0] !== 'Attributes');
  if (isMissing || (BY_NAME.includes(service) && !account)) return undefined;
  const json = JSON.stringify(input).replace(/[^ -~]/g, escapeUnit);
  const where = region ? [`--region=${region}`] : [];
  const call = shellCommand('aws', service, operation, ...where, '--cli-input-json', json);
  if (!BY_NAME.includes(service)) return call;
  const caller = shellCommand('aws', 'sts', 'get-caller-identity', ...where, '--query=Account', '--output=text');
  return `${caller} | ${shellCommand('grep', '-Fx', '--', account)} && ${call}`;
}

export function awsUndoCommand(finding: Finding): string | undefined {
  const { type, cause, identity, attributes } = finding;
  if (cause === 'unmanaged') {
    const arn = parseArn(identity.id ?? '');
    const call = DELETE_CALLS[type]?.(arn);
    // An EC2 id says nothing of its region, but the call that created the resource does.
    return call && commandOf(call, arn.region || textOf(finding.caller?.evidence, 'awsRegion'), arn.account);
  }
  const value = addedValue(finding);
  const write = MEMBER_CALLS[type.replace('_default_', '_')]?.[attributes[0]?.path ?? ''];
  if (!write || value === undefined) return undefined;
  const { region, account } = parseArn(identity.arn ?? '');
  return commandOf(write(identity, value), identity.region ?? region, account);
}
