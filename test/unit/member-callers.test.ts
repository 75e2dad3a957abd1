import { attribute, findAuditEvidence } from '../../src/domain/attribution/attribute.js';
import { at, contextOf, record, role } from '../support/events.js';
import { edited, entry, findingOf, policy, rule } from '../support/plans.js';

const PIPELINE = role('ci-apply', 'run-1');

const findingWith = (type, identity, attribute) => ({
  address: `${type}.a`,
  type,
  action: 'none',
  cause: 'undeclared',
  member: { name: attribute.path },
  identity,
  attributes: [{ cause: 'undeclared', ...attribute }],
});

const elementsFor = (path, live) => [{ path, cause: 'undeclared', live }];

const member = (type, identity, path, value) =>
  findingWith(type, identity, { path, state: [], live: [value], code: [], elements: elementsFor(path, value) });

const setting = (type, identity, path, live, code = null) =>
  findingWith(type, identity, { path, state: code, live, code, elements: elementsFor(path, live) });

const change = (type, identity, state, live) =>
  findingOf(edited(`${type}.a`, { state: { ...identity, ...state }, live: { ...identity, ...live } }));

const deleted = (type, identity) =>
  findingOf({
    resource_changes: [entry(`${type}.a`, ['create'], null, {})],
    resource_drift: [entry(`${type}.a`, ['delete'], identity, null)],
  });

/** Each step is a caller and a call, a minute after the last. */
function logOf(finding, steps) {
  const context = contextOf(
    steps.map(([who, [call, request, rest]], minute) => record(minute, who, call, request, rest)),
  );
  return finding.member ? { ...context, inClear: (shown) => shown } : context;
}

const callers = (finding, ...steps) =>
  attribute(finding, logOf(finding, steps)).callers.map(({ name, confidence }) => `${name} ${confidence}`);

const failed = ([call, request, rest]) => [call, request, { ...rest, errorCode: 'AccessDenied' }];

const allow = (Action, rest = {}) => ({ Effect: 'Allow', Action, Resource: '*', ...rest });
const OPEN = policy(allow(['a:Read', 'a:Write'], { Principal: { AWS: 'arn:aws:iam::222222222222:root' } }));
/** The same policy, as somebody would type it. */
const TYPED = JSON.stringify(
  { Statement: allow(['a:Write', 'a:Read'], { Principal: { AWS: '222222222222' } }), Version: '2012-10-17' },
  null,
  2,
);
const NARROW = policy(allow('a:Read'));

const permission = (verb, port, source: object = { ipRanges: { items: [{ cidrIp: '0.0.0.0/0' }] } }, rest = {}) => [
  `ec2:${verb.replace(' ', 'SecurityGroup')}`,
  { groupId: 'sg-1', ipPermissions: { items: [{ ipProtocol: 'tcp', fromPort: port, toPort: port, ...source }] } },
  rest,
];
const answered = (id, port, list = 'securityGroupRuleSet') => ({
  responseElements: {
    [list]: {
      items: [
        {
          groupId: 'sg-1',
          securityGroupRuleId: id,
          ipProtocol: 'tcp',
          fromPort: port,
          toPort: port,
          cidrIpv4: '0.0.0.0/0',
        },
      ],
    },
  },
});
const modify = (SecurityGroupRuleId, port) => [
  'ec2:ModifySecurityGroupRules',
  {
    ModifySecurityGroupRulesRequest: {
      GroupId: 'sg-1',
      SecurityGroupRule: {
        tag: 1,
        SecurityGroupRuleId,
        SecurityGroupRule: { IpProtocol: 'tcp', FromPort: port, ToPort: port, CidrIpv4: '0.0.0.0/0' },
      },
    },
  },
];
const aclEntry = (verb, rest = {}) => [
  `ec2:${verb}NetworkAclEntry`,
  {
    networkAclId: 'acl-1',
    ruleNumber: 90,
    egress: false,
    ruleAction: 'allow',
    aclProtocol: '6',
    cidrBlock: '0.0.0.0/0',
    icmpTypeCode: {},
    portRange: { from: 22, to: 22 },
    ...rest,
  },
];
const ENTRY = { rule_no: 90, action: 'allow', protocol: 'tcp', cidr_block: '0.0.0.0/0', from_port: 22, to_port: 22 };
const route = (verb, rest) => [`ec2:${verb}Route`, { routeTableId: 'rtb-1', ...rest }];
const s3 = (name, body = {}) => [`s3:${name}`, { bucketName: 'b', ...body }];
const bucket = (path, live) => setting('aws_s3_bucket', { bucket: 'b' }, path, live);
const queue = (attributes) => ['sqs:SetQueueAttributes', { queueUrl: 'https://q', attributes }];
const xmlns = 'http://s3.amazonaws.com/doc/2006-03-01/';
const ALL_USERS = 'http://acs.amazonaws.com/groups/global/AllUsers';
const PUBLIC_GRANTS = [
  { id: 'abc', type: 'CanonicalUser', uri: '', permissions: ['FULL_CONTROL'] },
  { id: '', type: 'Group', uri: ALL_USERS, permissions: ['READ'] },
];

/** A finding; the call that made it; calls that write the same member another way or remove it; and calls beside it. */
interface Case {
  finding;
  made;
  undone: unknown[];
  beside: unknown[];
}

const groupCases = ['aws_security_group', 'aws_default_security_group'].flatMap((type) =>
  [
    ['ingress', 'Ingress', 'Egress'],
    ['egress', 'Egress', 'Ingress'],
  ].map(([path, way, other]) => ({
    finding: member(type, { id: 'sg-1' }, path, rule(22, '0.0.0.0/0')),
    made: permission(`Authorize ${way}`, 22),
    undone: [permission(`Revoke ${way}`, 22)],
    beside: [
      permission(`Authorize ${way}`, 23),
      permission(`Authorize ${other}`, 22),
      permission(`Authorize ${way}`, 22, { ipv6Ranges: { items: [{ cidrIpv6: '::/0' }] } }),
    ],
  })),
);

const aclCases = ['aws_network_acl', 'aws_default_network_acl'].flatMap((type) =>
  [false, true].map((egress) => ({
    finding: member(type, { id: 'acl-1' }, egress ? 'egress' : 'ingress', ENTRY),
    made: aclEntry('Create', { egress }),
    undone: [
      aclEntry('Replace', { egress, ruleAction: 'deny' }),
      aclEntry('Replace', { egress, portRange: { from: 22, to: 23 } }),
      ['ec2:DeleteNetworkAclEntry', { networkAclId: 'acl-1', ruleNumber: 90, egress }],
    ],
    beside: [aclEntry('Create', { egress: !egress }), aclEntry('Create', { egress, ruleNumber: 91 })],
  })),
);

const routeCases = [
  ['aws_route_table', 'Create', { cidr_block: '10.1.0.0/18' }, { destinationCidrBlock: '10.1.0.18/18' }],
  ['aws_route_table', 'Replace', { ipv6_cidr_block: '2001:db8::/32' }, { destinationIpv6CidrBlock: '2001:DB8:0::/32' }],
  ['aws_default_route_table', 'Create', { destination_prefix_list_id: 'pl-1' }, { destinationPrefixListId: 'pl-1' }],
].map(([type, verb, live, sent]: [string, string, object, object]) => ({
  finding: member(type, { id: 'rtb-1' }, 'route', { cidr_block: '', gateway_id: '', nat_gateway_id: 'nat-1', ...live }),
  made: route(verb, { ...sent, gatewayId: 'nat-1' }),
  undone: [route('Replace', { ...sent, natGatewayId: 'nat-2' }), route('Delete', sent)],
  beside: [route('Create', { destinationCidrBlock: '10.2.0.0/16', natGatewayId: 'nat-1' })],
}));

const policyCases = ['Role', 'User', 'Group'].flatMap((noun) => {
  const type = `aws_iam_${noun.toLowerCase()}`;
  const iam = (verb, rest, name = 'app') => [
    `iam:${verb}${noun}Policy`,
    { [`${noun.toLowerCase()}Name`]: name, ...rest },
  ];
  const owner = { [`${noun.toLowerCase()}_name`]: 'app' };
  const attached = {
    made: iam('Attach', { policyArn: 'arn:p' }, 'APP'),
    undone: [iam('Detach', { policyArn: 'arn:p' })],
    beside: [iam('Attach', { policyArn: 'arn:q' }), iam('Attach', { policyArn: 'arn:p' }, 'other')],
  };
  const put = iam('Put', { policyName: 'p', policyDocument: TYPED });
  const removed = iam('Delete', { policyName: 'p' });
  const other = iam('Put', { policyName: 'q', policyDocument: OPEN });
  return [
    {
      finding: member(type, { name: 'app' }, 'inline_policy', { name: 'p', policy: OPEN }),
      made: put,
      undone: [iam('Put', { policyName: 'p', policyDocument: NARROW }), removed],
      beside: [other],
    },
    { finding: member(type, { name: 'app' }, 'managed_policy_arns', 'arn:p'), ...attached },
    {
      finding: change(`${type}_policy_attachments_exclusive`, owner, { policy_arns: [] }, { policy_arns: ['arn:p'] }),
      ...attached,
    },
    {
      finding: change(`${type}_policies_exclusive`, owner, { policy_names: [] }, { policy_names: ['p'] }),
      made: put,
      undone: [removed],
      beside: [other],
    },
    {
      finding: deleted(`${type}_policy_attachment`, { [noun.toLowerCase()]: 'app', policy_arn: 'arn:p' }),
      made: attached.undone[0],
      undone: [attached.made],
      beside: attached.beside,
    },
  ];
});

const membershipCases = [
  member('aws_iam_user', { name: 'pat' }, 'groups', 'admins'),
  member('aws_iam_group', { name: 'admins' }, 'users', 'pat'),
].map((finding) => ({
  finding,
  made: ['iam:AddUserToGroup', { userName: 'pat', groupName: 'admins' }],
  undone: [['iam:RemoveUserFromGroup', { userName: 'pat', groupName: 'admins' }]],
  beside: [
    ['iam:AddUserToGroup', { userName: 'sam', groupName: 'admins' }],
    ['iam:AddUserToGroup', { userName: 'pat', groupName: 'readers' }],
  ],
}));

/** `body` gives a request with the first of `values`, which is live, or with the second. */
const bucketCase = (path, live, noun, body, [value, other], canDelete = false) => ({
  finding: bucket(path, live),
  made: s3(`Put${noun}`, body(value)),
  undone: [s3(`Put${noun}`, body(other)), ...(canDelete ? [s3(`Delete${noun}`)] : [])],
  beside: [s3('PutBucketTagging', { Tagging: {} }), [`s3:Put${noun}`, { bucketName: 'c', ...body(value) }]],
});

const NO_BLOCK = {
  block_public_acls: false,
  block_public_policy: false,
  ignore_public_acls: false,
  restrict_public_buckets: false,
};
const blocking = (flags) => s3('PutBucketPublicAccessBlock', { PublicAccessBlockConfiguration: { xmlns, ...flags } });
const corsBody = (AllowedOrigin) => ({
  CORSConfiguration: { xmlns, CORSRule: { AllowedMethod: ['PUT', 'GET'], AllowedOrigin } },
});
const CORS = { allowed_methods: ['GET', 'PUT'], allowed_origins: ['*'], allowed_headers: [], max_age_seconds: 0 };

const bucketCases = [
  bucketCase(
    'policy',
    OPEN,
    'BucketPolicy',
    (text) => ({ bucketPolicy: JSON.parse(text), policy: '' }),
    [TYPED, NARROW],
    true,
  ),
  bucketCase('grant', PUBLIC_GRANTS, 'BucketAcl', (acl) => ({ 'x-amz-acl': [acl] }), [
    'public-read',
    'public-read-write',
  ]),
  bucketCase(
    'grant',
    PUBLIC_GRANTS,
    'BucketAcl',
    (Permission) => ({
      AccessControlPolicy: {
        Owner: { ID: 'abc' },
        AccessControlList: {
          Grant: [
            { Grantee: { 'xsi:type': 'Group', URI: ALL_USERS }, Permission },
            { Grantee: { 'xsi:type': 'CanonicalUser', ID: 'abc' }, Permission: 'FULL_CONTROL' },
          ],
        },
      },
    }),
    ['READ', 'WRITE'],
  ),
  bucketCase(
    'grant',
    PUBLIC_GRANTS,
    'BucketAcl',
    (header) => ({ accessControlList: { [header]: `uri="${ALL_USERS}"`, 'x-amz-grant-full-control': 'id="abc"' } }),
    ['x-amz-grant-read', 'x-amz-grant-read-acp'],
  ),
  bucketCase(
    'versioning',
    [{ enabled: true, mfa_delete: false }],
    'BucketVersioning',
    (Status) => ({ VersioningConfiguration: { xmlns, Status } }),
    ['Enabled', 'Suspended'],
  ),
  bucketCase(
    'logging',
    [{ target_bucket: 'logs', target_prefix: '' }],
    'BucketLogging',
    (status) => ({ BucketLoggingStatus: { xmlns, ...status } }),
    [{ LoggingEnabled: { TargetBucket: 'logs', TargetPrefix: '' } }, {}],
  ),
  bucketCase(
    'website',
    [{ index_document: '', redirect_all_requests_to: 'https://example.com', routing_rules: '' }],
    'BucketWebsite',
    (Protocol) => ({ WebsiteConfiguration: { RedirectAllRequestsTo: { HostName: 'example.com', Protocol } } }),
    ['https', 'http'],
    true,
  ),
  bucketCase('cors_rule', [CORS], 'BucketCors', corsBody, ['*', 'https://example.com'], true),
  bucketCase(
    'lifecycle_rule',
    [{ id: 'generated', enabled: true, prefix: 'tmp/', tags: { a: 'b' }, expiration: [{ date: '', days: 1 }] }],
    'BucketLifecycle',
    (Days) => ({
      LifecycleConfiguration: {
        Rule: {
          Status: 'Enabled',
          Filter: { And: { Prefix: 'tmp/', Tag: { Key: 'a', Value: 'b' } } },
          Expiration: { Days },
        },
      },
    }),
    [1, 30],
    true,
  ),
  bucketCase(
    'replication_configuration',
    [{ role: 'arn:r', rules: [{ id: 'all', status: 'Enabled', priority: 0, destination: [{ bucket: 'arn:c' }] }] }],
    'BucketReplication',
    (Bucket) => ({
      ReplicationConfiguration: { Role: 'arn:r', Rule: { ID: 'all', Status: 'Enabled', Destination: { Bucket } } },
    }),
    ['arn:c', 'arn:d'],
    true,
  ),
  bucketCase(
    'server_side_encryption_configuration',
    [{ rule: [{ apply_server_side_encryption_by_default: [{ sse_algorithm: 'aws:kms', kms_master_key_id: 'k' }] }] }],
    'BucketEncryption',
    (KMSMasterKeyID) => ({
      ServerSideEncryptionConfiguration: {
        Rule: { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: 'aws:kms', KMSMasterKeyID } },
      },
    }),
    ['k', 'other'],
    true,
  ),
  bucketCase(
    'acceleration_status',
    'Enabled',
    'AccelerateConfiguration',
    (Status) => ({ AccelerateConfiguration: { Status } }),
    ['Enabled', 'Suspended'],
  ),
  bucketCase(
    'request_payer',
    'Requester',
    'BucketRequestPayment',
    (Payer) => ({ RequestPaymentConfiguration: { Payer } }),
    ['Requester', 'BucketOwner'],
  ),
  bucketCase(
    'object_lock_configuration',
    [{ object_lock_enabled: 'Enabled', rule: [{ default_retention: [{ mode: 'COMPLIANCE', days: 0, years: 5 }] }] }],
    'BucketObjectLockConfiguration',
    (period) => ({
      ObjectLockConfiguration: {
        ObjectLockEnabled: 'Enabled',
        Rule: { DefaultRetention: { Mode: 'COMPLIANCE', ...period } },
      },
    }),
    [{ Years: 5 }, { Days: 5 }],
  ),
  {
    finding: bucket('public_access_block', NO_BLOCK),
    made: s3('DeleteBucketPublicAccessBlock'),
    undone: [blocking({ BlockPublicAcls: true })],
    beside: [s3('DeleteBucketPolicy')],
  },
  {
    finding: bucket('public_access_block', { ...NO_BLOCK, block_public_acls: true }),
    made: blocking({ BlockPublicAcls: true, IgnorePublicAcls: false }),
    undone: [blocking({ BlockPublicPolicy: true }), s3('DeleteBucketPublicAccessBlock')],
    beside: [],
  },
];

/** `put` gives a call that sends a document. */
const documentCase = (finding, put, removal, beside) => ({
  finding,
  made: put(TYPED),
  undone: [put(NARROW), ...(removal ? [removal] : [])],
  beside: [beside],
});
const topic = (attributeName, attributeValue) => [
  'sns:SetTopicAttributes',
  { topicArn: 'arn:t', attributeName, attributeValue },
];
const repository = (name, rest = {}) => [`ecr:${name}`, { repositoryName: 'r', ...rest }];

const documentCases = [
  ...[
    setting('aws_sqs_queue', { url: 'https://q' }, 'policy', OPEN),
    change('aws_sqs_queue_policy', { queue_url: 'https://q' }, { policy: policy() }, { policy: OPEN }),
  ].map((finding) =>
    documentCase(finding, (Policy) => queue({ Policy }), queue({ Policy: '' }), queue({ DelaySeconds: '1' })),
  ),
  documentCase(
    setting('aws_sns_topic', { arn: 'arn:t' }, 'policy', OPEN),
    (text) => topic('Policy', text),
    undefined,
    topic('DisplayName', 'x'),
  ),
  documentCase(
    setting('aws_kms_key', { key_id: 'k' }, 'policy', OPEN),
    (text) => ['kms:PutKeyPolicy', { keyId: 'k', policyName: 'default', policy: text }],
    undefined,
    ['kms:UpdateKeyDescription', { keyId: 'k', description: 'x' }],
  ),
  documentCase(
    setting('aws_secretsmanager_secret', { name: 's' }, 'policy', OPEN),
    (resourcePolicy) => ['secretsmanager:PutResourcePolicy', { secretId: 's', resourcePolicy }],
    ['secretsmanager:DeleteResourcePolicy', { secretId: 's' }],
    ['secretsmanager:UpdateSecret', { secretId: 's', description: 'x' }],
  ),
  documentCase(
    setting('aws_ecr_repository', { name: 'r' }, 'policy', OPEN),
    (policyText) => repository('SetRepositoryPolicy', { policyText }),
    repository('DeleteRepositoryPolicy'),
    repository('DeleteLifecyclePolicy'),
  ),
  {
    finding: setting('aws_ecr_repository', { name: 'r' }, 'lifecycle_policy', '{"rules":[{"rulePriority":1}]}'),
    made: repository('PutLifecyclePolicy', { lifecyclePolicyText: '{ "rules": [ { "rulePriority": 1 } ] }' }),
    undone: [
      repository('PutLifecyclePolicy', { lifecyclePolicyText: '{"rules":[]}' }),
      repository('DeleteLifecyclePolicy'),
    ],
    beside: [repository('SetRepositoryPolicy', { policyText: OPEN })],
  },
  {
    finding: setting(
      'aws_sqs_queue',
      { url: 'https://q' },
      'redrive_policy',
      '{"deadLetterTargetArn":"arn:d","maxReceiveCount":5}',
    ),
    made: queue({ RedrivePolicy: '{"maxReceiveCount":"5","deadLetterTargetArn":"arn:d"}' }),
    undone: [
      queue({ RedrivePolicy: '{"maxReceiveCount":"6","deadLetterTargetArn":"arn:d"}' }),
      queue({ RedrivePolicy: '' }),
    ],
    beside: [queue({ RedriveAllowPolicy: '{"redrivePermission":"denyAll"}' })],
  },
  {
    finding: setting('aws_sqs_queue', { url: 'https://q' }, 'redrive_allow_policy', '{"redrivePermission":"denyAll"}'),
    made: queue({ RedriveAllowPolicy: '{"redrivePermission": "denyAll"}' }),
    undone: [queue({ RedriveAllowPolicy: '{"redrivePermission":"allowAll"}' })],
    beside: [queue({ RedrivePolicy: '' })],
  },
];

const metadata = (HttpTokens) => [
  'ec2:ModifyInstanceMetadataOptions',
  { ModifyInstanceMetadataOptionsRequest: { InstanceId: 'i-1', HttpTokens } },
];
const everywhere = { destinationCidrBlock: '0.0.0.0/0' };
const ACL_RULE = { network_acl_id: 'acl-1', rule_number: 90, egress: false, protocol: '6' };
const logging = (status) => s3('PutBucketLogging', { BucketLoggingStatus: { xmlns, ...status } });
const tagged = (type, identity, call) => ({
  finding: change(type, identity, { tags: {} }, { tags: { team: 'a' } }),
  made: call('team', 'a'),
  undone: [call('team', 'b')],
  beside: [],
});

const encryptedWith = (sse_algorithm, kms_master_key_id) => ({
  rule: [{ apply_server_side_encryption_by_default: [{ sse_algorithm, kms_master_key_id }] }],
});
const encrypt = (ApplyServerSideEncryptionByDefault) =>
  s3('PutBucketEncryption', { ServerSideEncryptionConfiguration: { Rule: { ApplyServerSideEncryptionByDefault } } });

const resourceCases = [
  {
    finding: change(
      'aws_s3_bucket_server_side_encryption_configuration',
      { bucket: 'b' },
      encryptedWith('aws:kms', 'k'),
      encryptedWith('AES256', ''),
    ),
    made: encrypt({ SSEAlgorithm: 'AES256' }),
    undone: [encrypt({ SSEAlgorithm: 'aws:kms', KMSMasterKeyID: 'k' })],
    beside: [],
  },
  {
    finding: setting(
      'aws_instance',
      { id: 'i-1' },
      'metadata_options',
      [{ http_tokens: 'optional' }],
      [{ http_tokens: 'required' }],
    ),
    made: metadata('optional'),
    undone: [metadata('required')],
    beside: [metadata(undefined)],
  },
  {
    finding: change(
      'aws_route',
      { route_table_id: 'rtb-1', destination_cidr_block: '0.0.0.0/0' },
      { gateway_id: '', nat_gateway_id: 'nat-1' },
      { gateway_id: 'igw-1', nat_gateway_id: '' },
    ),
    made: route('Replace', { ...everywhere, gatewayId: 'igw-1' }),
    undone: [route('Replace', { ...everywhere, natGatewayId: 'nat-1' })],
    beside: [route('Create', { destinationIpv6CidrBlock: '::/0', gatewayId: 'igw-1' })],
  },
  {
    finding: change('aws_network_acl_rule', ACL_RULE, { rule_action: 'deny' }, { rule_action: 'allow' }),
    made: aclEntry('Replace'),
    undone: [aclEntry('Replace', { ruleAction: 'deny' })],
    beside: [aclEntry('Replace', { egress: true }), aclEntry('Replace', { ruleNumber: 9 })],
  },
  {
    finding: deleted('aws_network_acl_rule', ACL_RULE),
    made: aclEntry('Delete'),
    undone: [aclEntry('Create')],
    beside: [aclEntry('Delete', { egress: true })],
  },
  {
    finding: deleted('aws_security_group_rule', {
      type: 'ingress',
      security_group_id: 'sg-1',
      security_group_rule_id: 'sgr-1',
      ...rule(22, '0.0.0.0/0'),
    }),
    made: modify('sgr-1', 23),
    undone: [modify('sgr-1', 22), permission('Authorize Ingress', 22)],
    beside: [modify('sgr-2', 23)],
  },
  {
    finding: deleted('aws_vpc_security_group_ingress_rule', { id: 'sgr-1' }),
    made: permission('Revoke Ingress', 22, undefined, answered('sgr-1', 22, 'revokedSecurityGroupRuleSet')),
    undone: [],
    beside: [permission('Revoke Ingress', 23, undefined, answered('sgr-2', 23, 'revokedSecurityGroupRuleSet'))],
  },
  {
    finding: change(
      'aws_vpc_security_group_rules_exclusive',
      { security_group_id: 'sg-1' },
      { ingress_rule_ids: [] },
      { ingress_rule_ids: ['sgr-1'] },
    ),
    made: permission('Authorize Ingress', 22, undefined, answered('sgr-1', 22)),
    undone: [permission('Revoke Ingress', 22, undefined, answered('sgr-1', 22, 'revokedSecurityGroupRuleSet'))],
    beside: [permission('Authorize Ingress', 23, undefined, answered('sgr-2', 23))],
  },
  {
    finding: deleted('aws_sqs_queue_policy', { queue_url: 'https://q' }),
    made: queue({ Policy: '' }),
    undone: [queue({ Policy: OPEN })],
    beside: [queue({ RedrivePolicy: '' })],
  },
  {
    finding: deleted('aws_s3_bucket_logging', { bucket: 'b' }),
    made: logging({}),
    undone: [logging({ LoggingEnabled: { TargetBucket: 'logs' } })],
    beside: [s3('DeleteBucketCors')],
  },
  {
    finding: change(
      'aws_s3_bucket_public_access_block',
      { bucket: 'b' },
      { block_public_acls: true },
      { block_public_acls: false },
    ),
    made: blocking({ BlockPublicPolicy: true }),
    undone: [blocking({ BlockPublicAcls: true })],
    beside: [],
  },
  {
    finding: change('aws_s3_bucket_cors_configuration', { bucket: 'b' }, { cors_rule: [] }, { cors_rule: [CORS] }),
    made: s3('PutBucketCors', corsBody('*')),
    undone: [s3('PutBucketCors', corsBody('https://example.com'))],
    beside: [],
  },
  tagged('aws_iam_role', { name: 'r' }, (key, value) => ['iam:TagRole', { roleName: 'r', tags: [{ key, value }] }]),
  tagged('aws_iam_user', { name: 'u' }, (key, value) => ['iam:TagUser', { userName: 'u', tags: [{ key, value }] }]),
  tagged('aws_sqs_queue', { url: 'https://q' }, (key, value) => [
    'sqs:TagQueue',
    { queueUrl: 'https://q', tags: { [key]: value } },
  ]),
  tagged('aws_s3_bucket', { bucket: 'b' }, (Key, Value) =>
    s3('PutBucketTagging', { Tagging: { TagSet: { Tag: { Key, Value } } } }),
  ),
];

const CASES: Case[] = [
  groupCases,
  aclCases,
  routeCases,
  policyCases,
  membershipCases,
  bucketCases,
  documentCases,
  resourceCases,
].flat();

describe.each(CASES.map((each) => [each.finding.type, each.finding.attributes[0]?.path ?? 'deleted', each] as const))(
  '%s, %s',
  (_type, _path, { finding, made, undone, beside }) => {
    const decoys = [...beside, failed(made)].map((call) => ['decoy', call]);

    test('is put down to the call that carries it, among decoys', () => {
      expect(callers(finding, ...decoys, ['right', made], ...decoys)).toEqual(['right high']);
      expect(attribute(finding, logOf(finding, [['right', made]])).status).toBe('named');
      expect(callers(finding, ...decoys)).toEqual([]);
    });

    test("is not excused by the pipeline's earlier write, or put down to a write that was undone", () => {
      for (const other of undone) {
        expect(callers(finding, [PIPELINE, other])).toEqual([]);
        expect(callers(finding, [PIPELINE, made], ['other', other])).toEqual([]);
        expect(callers(finding, [PIPELINE, made], ['other', other], ['right', made])).toEqual(['right high']);
      }
    });

    test('has a witness to its end', () => {
      for (const other of undone) {
        const log = logOf(finding, [['maker', made], ...decoys, ['right', other]]);
        expect(findAuditEvidence(finding, log, { from: at(1), to: at(30) }).caller?.name).toBe('right');
      }
    });
  },
);

describe('a rule that is written by its id', () => {
  const opened = member('aws_security_group', { id: 'sg-1' }, 'ingress', rule(22, '0.0.0.0/0'));
  const opens = (port, way = 'Ingress') => permission(`Authorize ${way}`, port, undefined, answered('sgr-1', port));

  test.each([
    [
      'whoever gave it those values',
      [
        [PIPELINE, opens(443)],
        ['right', modify('sgr-1', 22)],
      ],
      ['right high'],
    ],
    [
      'not whoever then described it',
      [
        ['right', opens(22)],
        ['other', modify('sgr-1', 22)],
      ],
      ['right high'],
    ],
    [
      'nobody, once it has other values',
      [
        [PIPELINE, opens(22)],
        ['other', modify('sgr-1', 23)],
      ],
      [],
    ],
    [
      'whoever put its values back',
      [
        [PIPELINE, opens(22)],
        ['other', modify('sgr-1', 23)],
        ['right', modify('sgr-1', 22)],
      ],
      ['right high'],
    ],
    [
      'nobody who edited an outbound rule',
      [
        [PIPELINE, opens(443, 'Egress')],
        ['other', modify('sgr-1', 22)],
      ],
      [],
    ],
    [
      'nobody, once it is revoked',
      [
        [PIPELINE, opens(22)],
        [
          'other',
          [
            'ec2:RevokeSecurityGroupIngress',
            { groupId: 'sg-1', securityGroupRuleIds: { items: [{ securityGroupRuleId: 'sgr-1' }] } },
          ],
        ],
      ],
      [],
    ],
    [
      'whoever added it to a group that was given by name',
      [['right', ['ec2:AuthorizeSecurityGroupIngress', { groupName: 'web' }, answered('sgr-1', 22)]]],
      ['right high'],
    ],
  ])('is put down to %s', (_, steps, expected) => {
    expect(callers(opened, ...steps)).toEqual(expected);
  });
});

test('whoever attaches a policy that is attached already is not named', () => {
  const attach = ['iam:AttachRolePolicy', { roleName: 'r', policyArn: 'arn:p' }];
  const finding = member('aws_iam_role', { name: 'r' }, 'managed_policy_arns', 'arn:p');
  expect(callers(finding, ['right', attach], [PIPELINE, attach])).toEqual(['right high']);
});

test('a call that does not carry the value has medium confidence', () => {
  const shared = setting('aws_sqs_queue', { url: 'https://q' }, 'policy', policy(allow('a', { Sid: 'partner' })));
  const add = (label) => ['sqs:AddPermission', { queueUrl: 'https://q', label }];
  expect(callers(shared, ['right', add('partner')])).toEqual(['right medium']);
  expect(callers(shared, ['other', add('gone')])).toEqual([]);
  expect(callers(bucket('cors_rule', [CORS]), ['right', s3('PutBucketCors')])).toEqual(['right medium']);
});

test('an entry that differs from its code only by zeros needs no caller', () => {
  const declared = { ...ENTRY, rule_no: 100, protocol: '-1', from_port: 0, to_port: 0 };
  const [read, written] = [0, null].map((icmp_code) => ({ ...declared, icmp_code }));
  const sides = { state: { id: 'acl-1', ingress: [read] }, live: { id: 'acl-1', ingress: [read, ENTRY] } };
  const plan = edited('aws_default_network_acl.a', { ...sides, code: { id: 'acl-1', ingress: [written] } });
  const finding = findingOf(plan, { codeUnchanged: true });
  expect(attribute(finding, logOf(finding, [['right', aclEntry('Create')]])).status).toBe('named');
});
