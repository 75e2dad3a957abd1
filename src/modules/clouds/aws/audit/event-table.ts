import { field, type Json } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { BUCKET_SETTINGS, type BucketSetting } from './bucket-table.js';
import {
  aclEntries,
  attachedPolicies,
  GROUPS_OF_USER,
  holdersOfPolicy,
  inlinePolicies,
  inlinePolicyNames,
  ROUTES,
  ruleIds,
  USERS_OF_GROUP,
  type MemberEvents,
} from './member-table.js';
import { narrowToAclEntry, narrowToRoute } from './network-calls.js';
import { valuesFor, type Call } from './request.js';
import { narrowToRule, narrowToRuleId, ruleEvents } from './rule-calls.js';

/** Which events write which attributes of one resource type. Parameter names ignore case, `_` and `-`. */
export interface ResourceEvents {
  service: string;
  /** Ways in which a request names the resource: each maps request parameters to attributes, and all must match. */
  namedBy: Record<string, string>[];
  deletedBy: string[];
  /** Whether a call removes the resource by writing an empty value. */
  isEmptiedBy?: (call: Call) => boolean;
  /**
   * Events that create or overwrite the resource, besides the `Create…` that matches each `Delete…`. They also set
   * attributes.
   */
  createdBy?: string[];
  /** Events whose parameters set the attributes of the same name. */
  modifiedBy?: string[];
  /** The request parameter for an attribute or a block's field, where the two names differ. */
  parameters?: Record<string, string>;
  /** Events that set an attribute to a fixed value. */
  implied?: Record<string, Record<string, Json>>;
  /** The lists whose members are written one by one. */
  members?: Record<string, MemberEvents>;
  /** The attributes that one call replaces whole, in a shape of its own. */
  settings?: Record<string, BucketSetting>;
  /** The attribute that holds a bucket's grants. */
  grants?: string;
  /** Each write sends all of the resource's blocks, with the provider's names for their fields. */
  sendsEveryBlock?: true;
  /** Narrows a request that covers many resources to the part, and the operation, that concern this one. */
  narrow?: (call: Call, identity: Record<string, string>) => Call | undefined;
  /** The events that `narrow` gives other names. `deletedBy` and `modifiedBy` then hold those names. */
  renamedFrom?: string[];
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
  createdBy: [put],
  sendsEveryBlock: true,
  ...rest,
});

/** S3 takes a flag that a request leaves out as false. */
function withEveryFlag(call: Call): Call {
  if (valuesFor(call.request, 'PublicAccessBlockConfiguration').length === 0) return call;
  const flags = ['BlockPublicAcls', 'BlockPublicPolicy', 'IgnorePublicAcls', 'RestrictPublicBuckets'];
  return {
    ...call,
    request: Object.fromEntries(flags.map((flag) => [flag, valuesFor(call.request, flag)[0] ?? false])),
  };
}

const queueAttribute = (name: string): ResourceEvents => ({
  service: 'sqs',
  namedBy: [{ queueUrl: 'queue_url' }],
  deletedBy: ['DeleteQueue'],
  isEmptiedBy: ({ request }) => valuesFor(request, name).some(isEmpty),
  createdBy: ['SetQueueAttributes'],
  narrow: (call) =>
    call.operation === 'SetQueueAttributes' && valuesFor(call.request, name).length === 0 ? undefined : call,
});

/**
 * The events of a resource that lists members of a role, user or group. `attribute` holds the name of that principal.
 */
const principal = (noun: string, attribute: string, members: Record<string, MemberEvents>): ResourceEvents => ({
  service: 'iam',
  namedBy: [{ [`${noun}Name`]: attribute }],
  deletedBy: [`Delete${noun}`],
  members,
});

const policyMembers = (noun: string): Record<string, MemberEvents> => ({
  inline_policy: inlinePolicies(noun),
  managed_policy_arns: attachedPolicies(noun),
});

const exclusivePolicies = (noun: string): ResourceEvents =>
  principal(noun, `${noun.toLowerCase()}_name`, {
    policy_names: inlinePolicyNames(noun),
    policy_arns: attachedPolicies(noun),
  });

const inlinePolicy = (noun: string): ResourceEvents => ({
  service: 'iam',
  namedBy: [{ [`${noun}Name`]: noun.toLowerCase(), policyName: 'name' }],
  deletedBy: [`Delete${noun}Policy`],
  createdBy: [`Put${noun}Policy`],
  parameters: { policy: 'policyDocument' },
});

const attachment = (noun: string): ResourceEvents => ({
  service: 'iam',
  namedBy: [{ [`${noun}Name`]: noun.toLowerCase(), policyArn: 'policy_arn' }],
  deletedBy: [`Detach${noun}Policy`],
  createdBy: [`Attach${noun}Policy`],
});

const groupNamedBy = (attribute: string): Record<string, string>[] =>
  ['groupId', 'ModifySecurityGroupRulesRequest.GroupId', 'answeredRules.items.groupId'].map((path) => ({
    [path]: attribute,
  }));

const securityGroup = ec2('SecurityGroup', '', { namedBy: groupNamedBy('id') });
const vpc = ec2('Vpc', 'vpcId', { modifiedBy: ['ModifyVpcAttribute'] });
const subnet = ec2('Subnet', 'subnetId', { modifiedBy: ['ModifySubnetAttribute'] });
const routeTable = ec2('RouteTable', 'routeTableId', { members: { route: ROUTES } });
const networkAcl = ec2('NetworkAcl', 'networkAclId', {
  members: { ingress: aclEntries('ingress'), egress: aclEntries('egress') },
});

const securityGroupRule = (direction: string): ResourceEvents => ({
  service: 'ec2',
  namedBy: [
    { 'securityGroupRuleIds.items.securityGroupRuleId': 'id' },
    { 'ModifySecurityGroupRulesRequest.SecurityGroupRule.SecurityGroupRuleId': 'id' },
    { 'answeredRules.items.securityGroupRuleId': 'id' },
  ],
  deletedBy: [`RevokeSecurityGroup${direction}`],
  modifiedBy: ['ModifySecurityGroupRules'],
  parameters: { referenced_security_group_id: 'ReferencedGroupId' },
  narrow: narrowToRuleId,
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

const DATABASE_PARAMETERS = {
  iam_database_authentication_enabled: 'enableIAMDatabaseAuthentication',
  performance_insights_enabled: 'enablePerformanceInsights',
};

function narrowToRecord(
  { request }: Call,
  { fqdn, name = '', type, set_identifier }: Record<string, string>,
): Call | undefined {
  const bare = (value: Json | undefined): string =>
    typeof value === 'string' ? value.toLowerCase().replace(/\.$/, '') : '';
  const change = [field(field(request, 'changeBatch'), 'changes') ?? []].flat().findLast((candidate) => {
    const record = field(candidate, 'resourceRecordSet');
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
  aws_security_group_rule: ec2('Rule', '', {
    namedBy: groupNamedBy('security_group_id'),
    narrow: narrowToRule,
    renamedFrom: [...ruleEvents('Ingress'), ...ruleEvents('Egress')],
  }),
  aws_vpc_security_group_ingress_rule: securityGroupRule('Ingress'),
  aws_vpc_security_group_egress_rule: securityGroupRule('Egress'),
  aws_vpc_security_group_rules_exclusive: {
    ...securityGroup,
    namedBy: groupNamedBy('security_group_id'),
    members: { ingress_rule_ids: ruleIds('Ingress'), egress_rule_ids: ruleIds('Egress') },
  },
  aws_network_acl: networkAcl,
  aws_default_network_acl: networkAcl,
  aws_network_acl_rule: ec2('NetworkAclEntry', '', {
    namedBy: [{ networkAclId: 'network_acl_id' }],
    modifiedBy: ['ReplaceNetworkAclEntry'],
    narrow: narrowToAclEntry,
  }),
  aws_vpc: vpc,
  aws_default_vpc: vpc,
  aws_subnet: subnet,
  aws_default_subnet: subnet,
  aws_flow_log: ec2('FlowLogs', 'DeleteFlowLogsRequest.FlowLogId.content'),
  aws_internet_gateway: ec2('InternetGateway', 'internetGatewayId'),
  aws_nat_gateway: ec2('NatGateway', 'DeleteNatGatewayRequest.NatGatewayId'),
  aws_eip: ec2('', 'allocationId', { deletedBy: ['ReleaseAddress'] }),
  aws_ebs_volume: ec2('Volume', 'volumeId', {
    namedBy: [{ volumeId: 'id' }, { 'ModifyVolumeRequest.VolumeId': 'id' }],
    modifiedBy: ['ModifyVolume'],
    parameters: { type: 'volumeType' },
  }),
  aws_route_table: routeTable,
  aws_default_route_table: routeTable,
  aws_route: ec2('Route', '', {
    namedBy: [{ routeTableId: 'route_table_id' }],
    modifiedBy: ['ReplaceRoute'],
    narrow: narrowToRoute,
  }),
  // A replaced association has a new id.
  aws_route_table_association: ec2('', 'associationId', {
    deletedBy: ['DisassociateRouteTable', 'ReplaceRouteTableAssociation'],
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
  aws_sqs_queue_policy: queueAttribute('Policy'),
  aws_sqs_queue_redrive_policy: queueAttribute('RedrivePolicy'),
  aws_sqs_queue_redrive_allow_policy: queueAttribute('RedriveAllowPolicy'),
  aws_sns_topic: {
    service: 'sns',
    namedBy: [{ topicArn: 'arn' }],
    deletedBy: ['DeleteTopic'],
    modifiedBy: ['SetTopicAttributes'],
  },
  aws_sns_topic_policy: {
    service: 'sns',
    namedBy: [{ topicArn: 'arn' }],
    deletedBy: ['DeleteTopic'],
    modifiedBy: ['SetTopicAttributes'],
  },
  aws_s3_bucket: {
    service: 's3',
    namedBy: [{ bucketName: 'bucket' }],
    deletedBy: ['DeleteBucket'],
    modifiedBy: ['PutBucketPolicy', 'PutAccelerateConfiguration', 'PutBucketRequestPayment'],
    parameters: {
      policy: 'bucketPolicy',
      acceleration_status: 'AccelerateConfiguration.Status',
      request_payer: 'RequestPaymentConfiguration.Payer',
    },
    implied: {
      policy: { DeleteBucketPolicy: '' },
      object_lock_enabled: { PutBucketObjectLockConfiguration: true, PutObjectLockConfiguration: true },
    },
    settings: BUCKET_SETTINGS,
    grants: 'grant',
  },
  aws_s3_bucket_acl: bucketSetting('PutBucketAcl', [], {
    parameters: { acl: 'x-amz-acl' },
    grants: 'access_control_policy',
  }),
  aws_s3_bucket_policy: bucketSetting('PutBucketPolicy', ['DeleteBucketPolicy'], {
    parameters: { policy: 'bucketPolicy' },
  }),
  aws_s3_bucket_versioning: bucketSetting('PutBucketVersioning', []),
  aws_s3_bucket_public_access_block: bucketSetting('PutBucketPublicAccessBlock', ['DeleteBucketPublicAccessBlock'], {
    narrow: withEveryFlag,
  }),
  aws_s3_bucket_server_side_encryption_configuration: bucketSetting('PutBucketEncryption', ['DeleteBucketEncryption']),
  aws_s3_bucket_lifecycle_configuration: bucketSetting('PutBucketLifecycle', ['DeleteBucketLifecycle']),
  aws_s3_bucket_cors_configuration: bucketSetting('PutBucketCors', ['DeleteBucketCors'], {
    parameters: {
      allowed_headers: 'AllowedHeader',
      allowed_methods: 'AllowedMethod',
      allowed_origins: 'AllowedOrigin',
      expose_headers: 'ExposeHeader',
    },
  }),
  aws_s3_bucket_logging: bucketSetting('PutBucketLogging', [], {
    isEmptiedBy: ({ request }) =>
      valuesFor(request, 'BucketLoggingStatus').length > valuesFor(request, 'LoggingEnabled').length,
  }),
  aws_s3_bucket_website_configuration: bucketSetting('PutBucketWebsite', ['DeleteBucketWebsite']),
  aws_s3_bucket_replication_configuration: bucketSetting('PutBucketReplication', ['DeleteBucketReplication']),
  aws_s3_bucket_ownership_controls: bucketSetting('PutBucketOwnershipControls', ['DeleteBucketOwnershipControls']),
  aws_s3_bucket_accelerate_configuration: bucketSetting('PutAccelerateConfiguration', []),
  aws_s3_bucket_request_payment_configuration: bucketSetting('PutBucketRequestPayment', []),
  aws_s3_bucket_object_lock_configuration: bucketSetting('PutBucketObjectLockConfiguration', [], {
    createdBy: ['PutBucketObjectLockConfiguration', 'PutObjectLockConfiguration'],
  }),
  aws_iam_role: {
    ...principal('Role', 'name', policyMembers('Role')),
    modifiedBy: ['UpdateAssumeRolePolicy', 'UpdateRole', 'UpdateRoleDescription', 'PutRolePermissionsBoundary'],
    parameters: { assume_role_policy: 'policyDocument' },
    implied: { permissions_boundary: { DeleteRolePermissionsBoundary: '' } },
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
  aws_iam_policy_attachment: {
    service: 'iam',
    namedBy: [{ policyArn: 'policy_arn' }],
    deletedBy: ['DeletePolicy'],
    members: { roles: holdersOfPolicy('Role'), users: holdersOfPolicy('User'), groups: holdersOfPolicy('Group') },
  },
  aws_iam_user: {
    ...principal('User', 'name', { ...policyMembers('User'), groups: GROUPS_OF_USER }),
    modifiedBy: ['PutUserPermissionsBoundary'],
    implied: { permissions_boundary: { DeleteUserPermissionsBoundary: '' } },
  },
  aws_iam_group: principal('Group', 'name', { ...policyMembers('Group'), users: USERS_OF_GROUP }),
  aws_iam_group_membership: principal('Group', 'group', { users: USERS_OF_GROUP }),
  aws_iam_user_group_membership: principal('User', 'user', { groups: GROUPS_OF_USER }),
  aws_iam_role_policies_exclusive: exclusivePolicies('Role'),
  aws_iam_user_policies_exclusive: exclusivePolicies('User'),
  aws_iam_group_policies_exclusive: exclusivePolicies('Group'),
  aws_iam_role_policy_attachments_exclusive: exclusivePolicies('Role'),
  aws_iam_user_policy_attachments_exclusive: exclusivePolicies('User'),
  aws_iam_group_policy_attachments_exclusive: exclusivePolicies('Group'),
  aws_iam_access_key: {
    service: 'iam',
    namedBy: [{ accessKeyId: 'id' }],
    deletedBy: ['DeleteAccessKey'],
    modifiedBy: ['UpdateAccessKey'],
  },
  aws_iam_instance_profile: {
    service: 'iam',
    namedBy: [{ instanceProfileName: 'name' }],
    deletedBy: ['DeleteInstanceProfile'],
    modifiedBy: ['AddRoleToInstanceProfile'],
    parameters: { role: 'roleName' },
    implied: { role: { RemoveRoleFromInstanceProfile: '' } },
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
    parameters: {
      ...DATABASE_PARAMETERS,
      instance_class: 'dBInstanceClass',
      parameter_group_name: 'dBParameterGroupName',
      port: 'dBPortNumber',
      backup_window: 'preferredBackupWindow',
      maintenance_window: 'preferredMaintenanceWindow',
      ca_cert_identifier: 'cACertificateIdentifier',
    },
  },
  aws_rds_cluster: {
    service: 'rds',
    namedBy: [{ dBClusterIdentifier: 'cluster_identifier' }],
    deletedBy: ['DeleteDBCluster'],
    modifiedBy: ['ModifyDBCluster'],
    parameters: DATABASE_PARAMETERS,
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
    modifiedBy: ['PutImageTagMutability', 'PutImageScanningConfiguration', 'SetRepositoryPolicy', 'PutLifecyclePolicy'],
    parameters: { policy: 'policyText', lifecycle_policy: 'lifecyclePolicyText' },
    implied: { policy: { DeleteRepositoryPolicy: '' }, lifecycle_policy: { DeleteLifecyclePolicy: '' } },
  },
  aws_ecr_repository_policy: {
    service: 'ecr',
    namedBy: [{ repositoryName: 'repository' }],
    deletedBy: ['DeleteRepository', 'DeleteRepositoryPolicy'],
    createdBy: ['SetRepositoryPolicy'],
    parameters: { policy: 'policyText' },
  },
  aws_ecr_lifecycle_policy: {
    service: 'ecr',
    namedBy: [{ repositoryName: 'repository' }],
    deletedBy: ['DeleteRepository', 'DeleteLifecyclePolicy'],
    createdBy: ['PutLifecyclePolicy'],
    parameters: { policy: 'lifecyclePolicyText' },
  },
  aws_kms_key_policy: {
    service: 'kms',
    namedBy: [{ keyId: 'key_id' }],
    deletedBy: ['ScheduleKeyDeletion'],
    modifiedBy: ['PutKeyPolicy'],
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
    implied: { policy: { DeleteResourcePolicy: '' } },
  },
  aws_secretsmanager_secret_policy: {
    service: 'secretsmanager',
    namedBy: [{ secretId: 'secret_arn' }],
    deletedBy: ['DeleteSecret', 'DeleteResourcePolicy'],
    createdBy: ['PutResourcePolicy'],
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
    renamedFrom: ['ChangeResourceRecordSets'],
  },
};
