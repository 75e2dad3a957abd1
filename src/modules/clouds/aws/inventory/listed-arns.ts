// What an ARN and its tags' keys say of a resource that an inventory lists.
import type { Inventoried, SetApart } from '../../../../domain/estate/scope-listing.js';
import { isControllerTag } from '../audit/creation-table.js';
import { arnOf } from '../imports/ids.js';
import { inventoryKey, mentionKey } from './names.js';

/** Terraform's types, by an ARN's service and kind. */
const TYPES = new Map(
  Object.entries({
    'acm:certificate': 'aws_acm_certificate',
    'autoscaling:autoScalingGroup': 'aws_autoscaling_group',
    'cloudfront:distribution': 'aws_cloudfront_distribution',
    'cloudtrail:trail': 'aws_cloudtrail',
    'cloudwatch:alarm': 'aws_cloudwatch_metric_alarm',
    'cognito-idp:userpool': 'aws_cognito_user_pool',
    'dynamodb:table': 'aws_dynamodb_table',
    'ec2:dhcp-options': 'aws_vpc_dhcp_options',
    'ec2:egress-only-internet-gateway': 'aws_egress_only_internet_gateway',
    'ec2:elastic-ip': 'aws_eip',
    'ec2:image': 'aws_ami',
    'ec2:instance': 'aws_instance',
    'ec2:internet-gateway': 'aws_internet_gateway',
    'ec2:launch-template': 'aws_launch_template',
    'ec2:natgateway': 'aws_nat_gateway',
    'ec2:network-acl': 'aws_network_acl',
    'ec2:network-interface': 'aws_network_interface',
    'ec2:route-table': 'aws_route_table',
    'ec2:security-group': 'aws_security_group',
    'ec2:snapshot': 'aws_ebs_snapshot',
    'ec2:subnet': 'aws_subnet',
    'ec2:transit-gateway': 'aws_ec2_transit_gateway',
    'ec2:volume': 'aws_ebs_volume',
    'ec2:vpc': 'aws_vpc',
    'ec2:vpc-endpoint': 'aws_vpc_endpoint',
    'ec2:vpc-flow-log': 'aws_flow_log',
    'ec2:vpc-peering-connection': 'aws_vpc_peering_connection',
    'ecr:repository': 'aws_ecr_repository',
    'ecs:cluster': 'aws_ecs_cluster',
    'ecs:service': 'aws_ecs_service',
    'ecs:task-definition': 'aws_ecs_task_definition',
    'eks:cluster': 'aws_eks_cluster',
    'elasticfilesystem:file-system': 'aws_efs_file_system',
    'elasticloadbalancing:listener': 'aws_lb_listener',
    'elasticloadbalancing:listener-rule': 'aws_lb_listener_rule',
    'elasticloadbalancing:loadbalancer': 'aws_lb',
    'elasticloadbalancing:targetgroup': 'aws_lb_target_group',
    'events:rule': 'aws_cloudwatch_event_rule',
    'iam:group': 'aws_iam_group',
    'iam:instance-profile': 'aws_iam_instance_profile',
    'iam:oidc-provider': 'aws_iam_openid_connect_provider',
    'iam:policy': 'aws_iam_policy',
    'iam:role': 'aws_iam_role',
    'iam:user': 'aws_iam_user',
    'kinesis:stream': 'aws_kinesis_stream',
    'kms:key': 'aws_kms_key',
    'lambda:function': 'aws_lambda_function',
    'logs:log-group': 'aws_cloudwatch_log_group',
    'rds:cluster': 'aws_rds_cluster',
    'rds:db': 'aws_db_instance',
    'rds:pg': 'aws_db_parameter_group',
    'rds:subgrp': 'aws_db_subnet_group',
    'route53:hostedzone': 'aws_route53_zone',
    's3:': 'aws_s3_bucket',
    'secretsmanager:secret': 'aws_secretsmanager_secret',
    'sns:': 'aws_sns_topic',
    'sqs:': 'aws_sqs_queue',
    'ssm:parameter': 'aws_ssm_parameter',
    'states:stateMachine': 'aws_sfn_state_machine',
  }),
);

const DEFAULT = 'AWS gives every account this default';

/** Each is tested against `SERVICE:RESOURCE`, which is an ARN without its partition, region and account. */
const MADE_BY_AWS: [RegExp, why: string][] = [
  [/^iam:(?:role|policy)\/aws-service-role\//, 'it is a service-linked role, which its service makes'],
  [/^iam:(?:role\/aws-reserved\/|saml-provider\/AWSSSO_)/, 'IAM Identity Center made it'],
  [/^iam:(?:role|policy)\/service-role\//, "a service's console made it as that service was set up"],
  [/^iam:role\/OrganizationAccountAccessRole$/, 'AWS Organizations made it with the account'],
  [/^logs:log-group:(?:\/aws\/|RDSOSMetrics$)/, 'a service makes this log group when it first logs'],
  [/^cloudformation:stack(?:set)?\//, 'it is a CloudFormation stack'],
  [/^cloudwatch:alarm:TargetTracking-/, 'a scaling policy made it'],
  [/^ecs:(?:task|container-instance)\//, 'ECS starts and stops these'],
  [
    /^(?:rds:(?:(?:cluster-)?snapshot:(?:rds|awsbackup):|(?:cluster-)?auto-backup:)|backup:recovery-point:)/,
    'it is an automatic backup',
  ],
  [/^secretsmanager:secret:[a-z-]+!/, 'another service keeps this secret'],
  [/^ssm:(?:session|automation-execution|managed-instance)\//, 'it is a record that Systems Manager keeps'],
  [/^events:rule\/(?:AutoScalingManagedRule$|DO-NOT-DELETE-)/, 'another service keeps this rule'],
  [/^resource-explorer-2:/, 'it is part of Resource Explorer'],
  [
    /^(?:rds:(?:pg|og|cluster-pg|secgrp|subgrp)|elasticache:(?:parametergroup|subnetgroup|user)):default(?:[.:]|-vpc-|$)/,
    DEFAULT,
  ],
  [/^memorydb:(?:parametergroup\/default\.|user\/default$|acl\/open-access$)/, DEFAULT],
  [
    /^(?:events:event-bus|scheduler:schedule-group|xray:(?:sampling-rule|group)|backup:backup-vault)[/:]default$/i,
    DEFAULT,
  ],
  [/^athena:(?:workgroup\/primary|datacatalog\/AwsDataCatalog)$/, DEFAULT],
  [/^apprunner:\w+\/DefaultConfiguration\/|^s3:storage-lens\/default-account-dashboard$/, DEFAULT],
  [/^ecs:capacity-provider\/FARGATE(?:_SPOT)?$/, DEFAULT],
];

const MADE_BY_TAG: [RegExp, why: string][] = [
  [/^aws:cloudformation:/, 'CloudFormation made it'],
  [/^aws:(?:autoscaling:|ec2(?:spot)?:fleet)/, 'an Auto Scaling group or a fleet launched it'],
  [/^(?:aws:)?eks:/, 'EKS made it'],
  [/^(?:aws:backup:|aws:dlm:|dlm:managed$)/, 'it is an automatic backup'],
  [/^aws:secretsmanager:owningService$/, 'another service keeps this secret'],
  [/^elasticbeanstalk:/, 'Elastic Beanstalk made it'],
  [/^(?:AmazonECSManaged|GuardDutyManaged|AWSNetworkFirewallManaged)$/, 'its tags say that a service made it'],
];

/** An ARN of one of these forms is part of the resource whose ARN is the first group. */
const PARTS = [
  /^(.*:lambda:.*:function:[^:]+):.+$/,
  /^(.*:dynamodb:.*:table\/[^/]+)\/(?:stream|index)\/.+$/,
  /^(.*:apigateway:.*:\/(?:rest)?apis\/[^/]+)\/.+$/,
  /^(.*:logs:.*:log-group:[^:]+):log-stream:.+$/,
  /^(.*:(?:ecs:.*:task-definition\/|batch:.*:job-definition\/|lambda:.*:layer:)[^:]+):\d+$/,
];

function whyMadeByAws(path: string, tagKeys: string[]): string | undefined {
  return (
    MADE_BY_AWS.find(([pattern]) => pattern.test(path))?.[1] ??
    MADE_BY_TAG.find(([pattern]) => tagKeys.some((key) => pattern.test(key)))?.[1] ??
    (tagKeys.some(isControllerTag) ? 'its tags say that a controller or a service made it' : undefined)
  );
}

/** An entry of Resource Explorer or of the tagging API. Its tags' values are never read. */
export interface ListedArn {
  arn: string;
  tagKeys: string[];
}

/** `kind` is the ARN's service and kind, such as `ec2:volume`. */
export type AwsInventoried = Inventoried & { kind: string };

export function fromArn({ arn: listed, tagKeys }: ListedArn, place: string): AwsInventoried {
  const arn = listed.replace(/:\*$/, '');
  const service = arn.split(':')[2] ?? '';
  const { resource = '' } = arnOf(arn) ?? {};
  const [, noun = '', rest = resource] = /^\/?([^:/]+)[:/](.*)$/s.exec(resource) ?? [];
  const kind = `${service}:${noun}`;
  const canonical = inventoryKey(arn);
  // The watch knows an EC2 resource by its id, and any other by its ARN.
  const id = service === 'ec2' ? canonical : arn;
  const isClassicBalancer = kind === 'elasticloadbalancing:loadbalancer' && !rest.includes('/');
  const whole = PARTS.map((pattern) => pattern.exec(arn)?.[1]).find(Boolean);
  const why = whyMadeByAws(`${service}:${resource}`, tagKeys);
  const mayBeOfAws = kind === 'kms:key' && tagKeys.length === 0;
  const apart: SetApart | undefined = why
    ? { as: 'made-by-cloud', why }
    : mayBeOfAws
      ? { as: 'not-checked', why: 'a key with no tags may be one that AWS manages' }
      : undefined;
  return {
    kind,
    id,
    key: id,
    aliases: [canonical],
    type: isClassicBalancer ? 'aws_elb' : (TYPES.get(kind) ?? kind.replace(/:$/, '')),
    name: service === 'iam' || service === 'autoscaling' ? rest.replace(/^.*\//, '') : rest,
    place: { list: 'regions', name: place },
    target: mentionKey(service, id),
    ...(whole && { partOf: inventoryKey(whole) }),
    ...(whole && /definition$|layer$/.test(kind) && { isRevision: true }),
    ...(apart && { apart }),
  };
}
