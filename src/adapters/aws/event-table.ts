import { field, type Json } from '../../domain/json.js';
import type { Call } from './resource-match.js';
import { narrowToRule } from './rule-claims.js';

/** Which events write which attributes of one resource type. Parameter names ignore case, `_` and `-`. */
export interface ResourceEvents {
  service: string;
  /** Ways in which a request names the resource: each maps request parameters to attributes, and all must match. */
  namedBy: Record<string, string>[];
  deletedBy: string[];
  /** Events whose parameters set the attributes of the same name. */
  modifiedBy?: string[];
  /** The parameter for an attribute, where its name differs. */
  parameters?: Record<string, string>;
  /** Events that set an attribute to a fixed value. */
  implied?: Record<string, Record<string, Json>>;
  /** Events that add or remove one member of a list; `member` is the field of it that the parameter gives. */
  members?: Record<string, { add: string[]; remove: string[]; parameter: string; member?: string }>;
  /** Narrows a request that covers many resources to the part, and the operation, that concern this one. */
  narrow?: (call: Call, identity: Record<string, string>) => Call | undefined;
  /** Events that change attributes without saying to what, so that no earlier write can be trusted. */
  obscuredBy?: string[];
}

const ec2 = (noun: string, parameter: string, rest: Partial<ResourceEvents> = {}): ResourceEvents => ({
  service: 'ec2',
  namedBy: [{ [parameter]: 'id' }],
  deletedBy: [`Delete${noun}`],
  ...rest,
});

const bucketSetting = (put: string, remove: string[], rest: Partial<ResourceEvents> = {}): ResourceEvents => ({
  service: 's3',
  namedBy: [{ bucketName: 'bucket' }],
  deletedBy: ['DeleteBucket', ...remove],
  modifiedBy: [put],
  ...rest,
});

const inlinePolicy = (noun: string): ResourceEvents => ({
  service: 'iam',
  namedBy: [{ [`${noun}Name`]: noun.toLowerCase(), policyName: 'name' }],
  deletedBy: [`Delete${noun}Policy`],
  modifiedBy: [`Put${noun}Policy`],
  parameters: { policy: 'policyDocument' },
});

const attachment = (noun: string): ResourceEvents => ({
  service: 'iam',
  namedBy: [{ [`${noun}Name`]: noun.toLowerCase(), policyArn: 'policy_arn' }],
  deletedBy: [`Detach${noun}Policy`],
});

const securityGroup = ec2('SecurityGroup', 'groupId', {
  namedBy: [{ groupId: 'id' }, { 'ModifySecurityGroupRulesRequest.GroupId': 'id' }],
});

const securityGroupRule = (direction: string): ResourceEvents => ({
  service: 'ec2',
  namedBy: [
    { 'securityGroupRuleIds.items.securityGroupRuleId': 'id' },
    { 'ModifySecurityGroupRulesRequest.SecurityGroupRule.SecurityGroupRuleId': 'id' },
  ],
  deletedBy: [`RevokeSecurityGroup${direction}`],
  modifiedBy: ['ModifySecurityGroupRules'],
});

const loadBalancer: ResourceEvents = {
  service: 'elasticloadbalancing',
  namedBy: [{ loadBalancerArn: 'arn' }],
  deletedBy: ['DeleteLoadBalancer'],
  modifiedBy: ['ModifyLoadBalancerAttributes', 'SetSecurityGroups', 'SetSubnets', 'SetIpAddressType'],
  parameters: {
    idle_timeout: 'idle_timeout.timeout_seconds',
    enable_deletion_protection: 'deletion_protection.enabled',
    enable_http2: 'routing.http2.enabled',
    drop_invalid_header_fields: 'routing.http.drop_invalid_header_fields.enabled',
  },
};

function narrowToRecord(
  { request }: Call,
  { fqdn, name = '', type, set_identifier }: Record<string, string>,
): Call | undefined {
  const bare = (value: Json | undefined): string =>
    typeof value === 'string' ? value.toLowerCase().replace(/\.$/, '') : '';
  const change = [field(field(request, 'changeBatch'), 'changes') ?? []].flat().findLast((one) => {
    const record = field(one, 'resourceRecordSet');
    const same = bare(field(record, 'name')) === bare(fqdn ?? name) && field(record, 'type') === type;
    return same && (field(record, 'setIdentifier') ?? undefined) === set_identifier;
  });
  if (!change) return undefined;
  const operation = field(change, 'action') === 'DELETE' ? 'DeleteRecord' : 'ChangeRecord';
  return { operation, request: field(change, 'resourceRecordSet') ?? null };
}

export const RESOURCE_EVENTS: Record<string, ResourceEvents> = {
  aws_instance: {
    service: 'ec2',
    namedBy: [
      { instanceId: 'id' },
      { 'instancesSet.items.instanceId': 'id' },
      { 'ModifyInstanceMetadataOptionsRequest.InstanceId': 'id' },
    ],
    deletedBy: ['TerminateInstances'],
    modifiedBy: ['ModifyInstanceAttribute', 'ModifyInstanceMetadataOptions'],
    parameters: { vpc_security_group_ids: 'groupSet' },
    implied: { monitoring: { MonitorInstances: true, UnmonitorInstances: false } },
  },
  aws_security_group: securityGroup,
  aws_default_security_group: securityGroup,
  aws_security_group_rule: ec2('Rule', '', { namedBy: [{ groupId: 'security_group_id' }], narrow: narrowToRule }),
  aws_vpc_security_group_ingress_rule: securityGroupRule('Ingress'),
  aws_vpc_security_group_egress_rule: securityGroupRule('Egress'),
  aws_vpc: ec2('Vpc', 'vpcId', { modifiedBy: ['ModifyVpcAttribute'] }),
  aws_subnet: ec2('Subnet', 'subnetId', { modifiedBy: ['ModifySubnetAttribute'] }),
  aws_internet_gateway: ec2('InternetGateway', 'internetGatewayId'),
  aws_nat_gateway: ec2('NatGateway', 'DeleteNatGatewayRequest.NatGatewayId'),
  aws_eip: ec2('', 'allocationId', { deletedBy: ['ReleaseAddress'] }),
  aws_ebs_volume: ec2('Volume', 'volumeId', {
    namedBy: [{ volumeId: 'id' }, { 'ModifyVolumeRequest.VolumeId': 'id' }],
    modifiedBy: ['ModifyVolume'],
    parameters: { type: 'volumeType' },
  }),
  aws_route_table: ec2('RouteTable', 'routeTableId', {
    members: {
      route: {
        add: ['CreateRoute', 'ReplaceRoute'],
        remove: ['DeleteRoute'],
        parameter: 'destinationCidrBlock',
        member: 'cidr_block',
      },
    },
  }),
  aws_route: ec2('Route', '', {
    namedBy: [{ routeTableId: 'route_table_id', destinationCidrBlock: 'destination_cidr_block' }],
    modifiedBy: ['ReplaceRoute'],
  }),
  aws_cloudwatch_log_group: {
    service: 'logs',
    namedBy: [{ logGroupName: 'name' }],
    deletedBy: ['DeleteLogGroup'],
    modifiedBy: ['PutRetentionPolicy', 'AssociateKmsKey'],
    implied: { retention_in_days: { DeleteRetentionPolicy: 0 }, kms_key_id: { DisassociateKmsKey: '' } },
  },
  aws_cloudwatch_metric_alarm: {
    service: 'monitoring',
    namedBy: [{ alarmName: 'alarm_name' }, { alarmNames: 'alarm_name' }],
    deletedBy: ['DeleteAlarms'],
    modifiedBy: ['PutMetricAlarm'],
    implied: { actions_enabled: { EnableAlarmActions: true, DisableAlarmActions: false } },
  },
  aws_ssm_parameter: {
    service: 'ssm',
    namedBy: [{ name: 'name' }, { names: 'name' }],
    deletedBy: ['DeleteParameter', 'DeleteParameters'],
    modifiedBy: ['PutParameter'],
    parameters: { insecure_value: 'value' },
  },
  aws_sqs_queue: {
    service: 'sqs',
    namedBy: [{ queueUrl: 'url' }, { queueUrl: 'id' }],
    deletedBy: ['DeleteQueue'],
    modifiedBy: ['SetQueueAttributes'],
    parameters: {
      visibility_timeout_seconds: 'VisibilityTimeout',
      message_retention_seconds: 'MessageRetentionPeriod',
      max_message_size: 'MaximumMessageSize',
      receive_wait_time_seconds: 'ReceiveMessageWaitTimeSeconds',
    },
  },
  aws_sns_topic: {
    service: 'sns',
    namedBy: [{ topicArn: 'arn' }],
    deletedBy: ['DeleteTopic'],
    modifiedBy: ['SetTopicAttributes'],
  },
  aws_s3_bucket: { service: 's3', namedBy: [{ bucketName: 'bucket' }], deletedBy: ['DeleteBucket'] },
  aws_s3_bucket_policy: bucketSetting('PutBucketPolicy', ['DeleteBucketPolicy'], {
    parameters: { policy: 'bucketPolicy' },
  }),
  aws_s3_bucket_versioning: bucketSetting('PutBucketVersioning', []),
  aws_s3_bucket_public_access_block: bucketSetting('PutBucketPublicAccessBlock', ['DeleteBucketPublicAccessBlock']),
  aws_s3_bucket_server_side_encryption_configuration: bucketSetting('PutBucketEncryption', ['DeleteBucketEncryption']),
  aws_s3_bucket_lifecycle_configuration: bucketSetting('PutBucketLifecycle', ['DeleteBucketLifecycle']),
  aws_iam_role: {
    service: 'iam',
    namedBy: [{ roleName: 'name' }],
    deletedBy: ['DeleteRole'],
    modifiedBy: ['UpdateAssumeRolePolicy', 'UpdateRole', 'UpdateRoleDescription', 'PutRolePermissionsBoundary'],
    parameters: { assume_role_policy: 'policyDocument' },
    implied: { permissions_boundary: { DeleteRolePermissionsBoundary: '' } },
    members: {
      managed_policy_arns: { add: ['AttachRolePolicy'], remove: ['DetachRolePolicy'], parameter: 'policyArn' },
      inline_policy: { add: ['PutRolePolicy'], remove: ['DeleteRolePolicy'], parameter: 'policyName', member: 'name' },
    },
  },
  aws_iam_policy: {
    service: 'iam',
    namedBy: [{ policyArn: 'arn' }],
    deletedBy: ['DeletePolicy'],
    modifiedBy: ['CreatePolicyVersion'],
    parameters: { policy: 'policyDocument' },
    narrow: (call) => (field(call.request, 'setAsDefault') === false ? undefined : call),
    obscuredBy: ['SetDefaultPolicyVersion'],
  },
  aws_iam_user: { service: 'iam', namedBy: [{ userName: 'name' }], deletedBy: ['DeleteUser'] },
  aws_iam_group_membership: {
    service: 'iam',
    namedBy: [{ groupName: 'group' }],
    deletedBy: ['DeleteGroup'],
    members: { users: { add: ['AddUserToGroup'], remove: ['RemoveUserFromGroup'], parameter: 'userName' } },
  },
  aws_iam_role_policy: inlinePolicy('Role'),
  aws_iam_user_policy: inlinePolicy('User'),
  aws_iam_group_policy: inlinePolicy('Group'),
  aws_iam_role_policy_attachment: attachment('Role'),
  aws_iam_user_policy_attachment: attachment('User'),
  aws_iam_group_policy_attachment: attachment('Group'),
  aws_lambda_function: {
    service: 'lambda',
    namedBy: [{ functionName: 'function_name' }, { functionName: 'arn' }],
    deletedBy: ['DeleteFunction'],
    modifiedBy: ['UpdateFunctionConfiguration', 'UpdateFunctionCode', 'PutFunctionConcurrency'],
    implied: { reserved_concurrent_executions: { DeleteFunctionConcurrency: -1 } },
  },
  aws_db_instance: {
    service: 'rds',
    namedBy: [{ dBInstanceIdentifier: 'identifier' }],
    deletedBy: ['DeleteDBInstance'],
    modifiedBy: ['ModifyDBInstance'],
    parameters: { instance_class: 'dBInstanceClass', parameter_group_name: 'dBParameterGroupName' },
  },
  aws_rds_cluster: {
    service: 'rds',
    namedBy: [{ dBClusterIdentifier: 'cluster_identifier' }],
    deletedBy: ['DeleteDBCluster'],
    modifiedBy: ['ModifyDBCluster'],
  },
  aws_dynamodb_table: {
    service: 'dynamodb',
    namedBy: [{ tableName: 'name' }, { tableName: 'arn' }],
    deletedBy: ['DeleteTable'],
    modifiedBy: ['UpdateTable'],
    parameters: {
      read_capacity: 'provisionedThroughput.readCapacityUnits',
      write_capacity: 'provisionedThroughput.writeCapacityUnits',
    },
  },
  aws_autoscaling_group: {
    service: 'autoscaling',
    namedBy: [{ autoScalingGroupName: 'name' }],
    deletedBy: ['DeleteAutoScalingGroup'],
    modifiedBy: ['UpdateAutoScalingGroup', 'SetDesiredCapacity'],
  },
  aws_ecr_repository: {
    service: 'ecr',
    namedBy: [{ repositoryName: 'name' }],
    deletedBy: ['DeleteRepository'],
    modifiedBy: ['PutImageTagMutability', 'PutImageScanningConfiguration'],
  },
  aws_kms_key: {
    service: 'kms',
    namedBy: [{ keyId: 'key_id' }, { keyId: 'arn' }],
    deletedBy: ['ScheduleKeyDeletion'],
    modifiedBy: ['PutKeyPolicy', 'UpdateKeyDescription'],
    implied: {
      is_enabled: { EnableKey: true, DisableKey: false },
      enable_key_rotation: { EnableKeyRotation: true, DisableKeyRotation: false },
    },
  },
  aws_secretsmanager_secret: {
    service: 'secretsmanager',
    namedBy: [{ secretId: 'arn' }, { secretId: 'name' }],
    deletedBy: ['DeleteSecret'],
    modifiedBy: ['UpdateSecret', 'PutResourcePolicy'],
    parameters: { policy: 'resourcePolicy' },
  },
  aws_efs_mount_target: {
    service: 'elasticfilesystem',
    namedBy: [{ mountTargetId: 'id' }],
    deletedBy: ['DeleteMountTarget'],
    modifiedBy: ['ModifyMountTargetSecurityGroups'],
  },
  aws_lb: loadBalancer,
  aws_alb: loadBalancer,
  aws_route53_zone: {
    service: 'route53',
    namedBy: [{ id: 'zone_id' }],
    deletedBy: ['DeleteHostedZone'],
    modifiedBy: ['UpdateHostedZoneComment'],
  },
  aws_route53_record: {
    service: 'route53',
    namedBy: [{ hostedZoneId: 'zone_id' }],
    deletedBy: ['DeleteRecord'],
    modifiedBy: ['ChangeRecord'],
    parameters: { records: 'resourceRecords' },
    narrow: narrowToRecord,
  },
};
