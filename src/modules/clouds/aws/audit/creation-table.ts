import { leavesOf, type Json } from '../../../../domain/json.js';
import type { CloudTrailEvent } from './cloudtrail-event.js';
import { plainName } from './request.js';
import { partitionOf } from './resource-match.js';

/** The calls that create and delete one resource type, and where each call names the resource. */
export interface Lifecycle {
  type: string;
  service: string;
  createdBy: string;
  deletedBy: string;
  /** The resources that a call made, each by its ARN or EC2 id. */
  made: (event: CloudTrailEvent) => string[];
  deleted: (event: CloudTrailEvent) => string[];
}

/** The values under a key, taken from the shallowest level that has the key. */
export function valuesAt(part: Json | undefined, name: string): string[] {
  const found = leavesOf(part).filter(({ keys }) => plainName(keys.at(-1) ?? '') === plainName(name));
  const depth = Math.min(...found.map(({ keys }) => keys.length));
  return found.filter(({ keys }) => keys.length === depth).map(({ value }) => String(value));
}

const ec2 = (type: string, noun: string, key: string, rest: Partial<Lifecycle> = {}): Lifecycle => ({
  type,
  service: 'ec2',
  createdBy: `Create${noun}`,
  deletedBy: `Delete${noun}`,
  made: ({ record }) => valuesAt(record.responseElements, key),
  deleted: ({ request }) => valuesAt(request, key),
  ...rest,
});

/** `arn` is what follows the service, with REGION, ACCOUNT and NAME to fill in. A request may give the ARN itself. */
function named(
  type: string,
  service: string,
  noun: string,
  [create, remove = create]: [string, string?],
  arn: string,
): Lifecycle {
  const arns =
    (key: string) =>
    (event: CloudTrailEvent): string[] => {
      const { request, region = '', account = '' } = event;
      const start = `arn:${partitionOf(region)}:${service}:${arn.replace('REGION', region).replace('ACCOUNT', account)}`;
      // A call with a qualifier deletes only one version. RDS stores every name in lower case.
      const names = valuesAt(request, 'qualifier').length ? [] : valuesAt(request, key);
      return names
        .map((name) => (service === 'rds' ? name.toLowerCase() : name))
        .map((name) =>
          name.startsWith('arn:') ? name : start.replace('NAME', () => name.replace(/^https?:.*\//, '')),
        );
    };
  return {
    type,
    service,
    createdBy: `Create${noun}`,
    deletedBy: `Delete${noun}`,
    made: arns(create),
    deleted: arns(remove),
  };
}

/** For a type whose ARN has a path or suffix that only the create response gives, and that a delete leaves out. */
const answered = (lifecycle: Lifecycle, key: string): Lifecycle => ({
  ...lifecycle,
  made: ({ record }) => valuesAt(record.responseElements, key),
});

const zoneArn =
  (region: string | undefined) =>
  (id: string): string =>
    `arn:${partitionOf(region)}:route53:::hostedzone/${id.replace(/^.*\//, '')}`;

export const LIFECYCLES: Lifecycle[] = [
  ec2('aws_vpc', 'Vpc', 'vpcId'),
  ec2('aws_subnet', 'Subnet', 'subnetId'),
  ec2('aws_security_group', 'SecurityGroup', 'groupId'),
  ec2('aws_route_table', 'RouteTable', 'routeTableId'),
  ec2('aws_internet_gateway', 'InternetGateway', 'internetGatewayId'),
  ec2('aws_nat_gateway', 'NatGateway', 'natGatewayId'),
  ec2('aws_ebs_volume', 'Volume', 'volumeId'),
  ec2('aws_instance', '', 'instanceId', { createdBy: 'RunInstances', deletedBy: 'TerminateInstances' }),
  ec2('aws_eip', '', 'allocationId', { createdBy: 'AllocateAddress', deletedBy: 'ReleaseAddress' }),
  named('aws_s3_bucket', 's3', 'Bucket', ['bucketName'], '::NAME'),
  named('aws_cloudwatch_log_group', 'logs', 'LogGroup', ['logGroupName'], 'REGION:ACCOUNT:log-group:NAME'),
  named('aws_sqs_queue', 'sqs', 'Queue', ['queueName', 'queueUrl'], 'REGION:ACCOUNT:NAME'),
  named('aws_sns_topic', 'sns', 'Topic', ['name', 'topicArn'], 'REGION:ACCOUNT:NAME'),
  named('aws_dynamodb_table', 'dynamodb', 'Table', ['tableName'], 'REGION:ACCOUNT:table/NAME'),
  named('aws_lambda_function', 'lambda', 'Function', ['functionName'], 'REGION:ACCOUNT:function:NAME'),
  named('aws_ecr_repository', 'ecr', 'Repository', ['repositoryName'], 'REGION:ACCOUNT:repository/NAME'),
  named('aws_db_instance', 'rds', 'DBInstance', ['dBInstanceIdentifier'], 'REGION:ACCOUNT:db:NAME'),
  named('aws_rds_cluster', 'rds', 'DBCluster', ['dBClusterIdentifier'], 'REGION:ACCOUNT:cluster:NAME'),
  named('aws_eks_cluster', 'eks', 'Cluster', ['name'], 'REGION:ACCOUNT:cluster/NAME'),
  answered(named('aws_lb', 'elasticloadbalancing', 'LoadBalancer', ['loadBalancerArn'], 'NAME'), 'loadBalancerArn'),
  answered(named('aws_iam_role', 'iam', 'Role', ['roleName'], ':ACCOUNT:role/NAME'), 'arn'),
  answered(named('aws_iam_user', 'iam', 'User', ['userName'], ':ACCOUNT:user/NAME'), 'arn'),
  answered(named('aws_iam_policy', 'iam', 'Policy', ['policyArn'], 'NAME'), 'arn'),
  {
    type: 'aws_route53_zone',
    service: 'route53',
    createdBy: 'CreateHostedZone',
    deletedBy: 'DeleteHostedZone',
    made: ({ record, region }) =>
      valuesAt(record.responseElements, 'id')
        .filter((id) => id.includes('hostedzone'))
        .map(zoneArn(region)),
    deleted: ({ request, region }) => valuesAt(request, 'id').map(zoneArn(region)),
  },
];

/** A role or a user is deleted by its name, without the path that its ARN may have. */
export function withoutPath(arn: string): string {
  return arn.replace(/^(arn:[\w-]+:iam::\d+:(?:role|user))\/.*\//, '$1/');
}

/**
 * Controllers such as Karpenter call AWS under an ordinary role, and tag what they create. The `discovery` tag does not
 * count, because people set it.
 */
export function isControllerTag(key: string): boolean {
  return /^(?:aws:(?:cloudformation|autoscaling|eks|elasticmapreduce):|kubernetes\.io\/(?:created-for\/|service-name)|karpenter\.sh\/(?!discovery)|elbv2\.k8s\.aws\/|ebs\.csi\.aws\.com\/)/.test(
    key,
  );
}
