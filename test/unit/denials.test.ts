import { execFileSync } from 'node:child_process';
import { denialIn } from '../../src/domain/denial.js';
import { grantSteps } from '../../src/domain/fixes/grant.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';

const ROLE = 'arn:aws:sts::123456789012:assumed-role/planner/driftwarden-prod';
const OBJECT = '11111111-2222-3333-4444-555555555555';
const GROUP = '/subscriptions/abc/resourceGroups/data';

const call = (name, rest, status = 403) =>
  `operation error ${name}, https response error StatusCode: ${status}, RequestID: R1, api error ${rest}`;
const read = (...summaries) =>
  denialIn(
    summaries.map((summary) => ({ summary, detail: '' })),
    CLOUD_RULES,
  );
const aws = (principal, action, scope, blockedBy?) => ({ cloud: 'aws', principal, action, scope, blockedBy });
const azure = (principal, action, scope) => ({ cloud: 'azure', principal, action, scope });

const named = `reading SSM Parameter (/db): ${call('SSM: GetParameter', `AccessDeniedException: User: ${ROLE} is not authorized to perform: ssm:GetParameter on resource: arn:aws:ssm:us-east-1:123456789012:parameter/db because no identity-based policy allows the ssm:GetParameter action`, 400)}`;
const bare = `Error refreshing state: Unable to access object "env:/a/x.tfstate" in S3 bucket "state": ${call('S3: HeadObject', 'Forbidden: Forbidden')}`;

test.each([
  [named, aws(ROLE, 'ssm:GetParameter', 'arn:aws:ssm:us-east-1:123456789012:parameter/db')],
  [
    `${call('S3: PutObject', 'AccessDenied: Access Denied')} unable to retrieve file from S3 bucket 'state' with key 'x.tflock': ${call('S3: GetObject', 'NoSuchKey', 404)}`,
    aws(null, 's3:PutObject', 'arn:aws:s3:::state/x.tflock'),
  ],
  [bare, aws(null, 's3:GetObject', 'arn:aws:s3:::state/env:/a/x.tfstate')],
  [
    call(
      'EC2: DescribeVpcs',
      `UnauthorizedOperation: You are not authorized to perform this operation. User: ${ROLE} is not authorized to perform: ec2:DescribeVpcs with an explicit deny in a service control policy`,
    ),
    aws(ROLE, 'ec2:DescribeVpcs', null, 'an explicit deny in a service control policy'),
  ],
  [
    call(
      'S3: ListObjectsV2',
      `AccessDenied: User: ${ROLE} is not authorized to perform: s3:ListBucket on resource: "arn:aws:s3:::state" because no permissions boundary allows the s3:ListBucket action`,
    ),
    aws(ROLE, 's3:ListBucket', 'arn:aws:s3:::state', 'the permissions boundary'),
  ],
  [
    call(
      'IAM: GetRole',
      `AccessDenied: User: ${ROLE} is not authorized to perform: iam:GetRole on resource: role app because no identity-based policy allows the iam:GetRole action`,
    ),
    aws(ROLE, 'iam:GetRole', null),
  ],
  [
    `reading S3 Bucket (my.logs) server-side encryption configuration: ${call('S3: GetBucketEncryption', 'AccessDenied: Access Denied')}`,
    aws(null, 's3:GetEncryptionConfiguration', 'arn:aws:s3:::my.logs'),
  ],
  [
    call('CloudWatch Logs: DescribeLogGroups', 'AccessDeniedException: ', 400),
    aws(null, 'logs:DescribeLogGroups', null),
  ],
  ['Error loading state: AccessDenied: Access Denied\n\tstatus code: 403, request id: R1', aws(null, null, null)],
  [
    `unexpected status 403 (403 Forbidden) with error: AuthorizationFailed: The client 'app' with object id '${OBJECT}' does not have authorization to perform action 'Microsoft.Storage/storageAccounts/read' over scope '${GROUP}' or the scope is invalid. If access was recently granted, please refresh your credentials.`,
    azure(OBJECT, 'Microsoft.Storage/storageAccounts/read', GROUP),
  ],
  [
    `Code="LinkedAuthorizationFailed" Message="The client 'app' with object id '${OBJECT}' has permission to perform action 'Microsoft.Compute/virtualMachines/write' on scope '/subscriptions/abc/resourceGroups/app'; however, it does not have permission to perform action(s) 'Microsoft.Network/virtualNetworks/subnets/join/action' on the linked scope(s) '${GROUP}' (respectively) or the linked scope(s) are invalid."`,
    azure(OBJECT, 'Microsoft.Network/virtualNetworks/subnets/join/action', GROUP),
  ],
  [
    'Failed to get existing workspaces: containers.Client#ListBlobs: Status=403 Code="AuthorizationPermissionMismatch"',
    azure(null, null, null),
  ],
])('a denial is read from its wording: %#', (text, denial) => {
  expect(read(text)).toEqual(denial);
});

test.each([
  call('STS: GetCallerIdentity', 'ExpiredToken: The security token included in the request is expired'),
  call('S3: ListObjectsV2', 'InvalidAccessKeyId: The AWS Access Key Id you provided does not exist'),
  call('S3: ListObjectsV2', 'SignatureDoesNotMatch: The request signature we calculated does not match'),
  call('STS: AssumeRoleWithWebIdentity', 'AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity'),
  call('S3: HeadObject', 'NotFound: Not Found', 404),
  'unexpected status 401 with error: ExpiredAuthenticationToken: The access token expiry UTC time is earlier',
  // A storage firewall.
  'Status=403 Code="AuthorizationFailure" Message="This request is not authorized to perform this operation."',
  'Unsupported argument',
])('what no grant mends is no denial: %#', (text) => {
  expect(read(text)).toBeUndefined();
});

test('the fullest denial is chosen, and a bare 403 beside a bad key is none', () => {
  expect(read(bare, named).action).toBe('ssm:GetParameter');
  expect(read(bare, 'InvalidClientTokenId')).toBeUndefined();
});

/** As a shell splits it. */
const wordsOf = (command) =>
  execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);

test('on AWS the grant is one action on one resource', () => {
  const scope = `arn:aws:s3:::state/it's $(odd) "key"`;
  const grant = (resource) => wordsOf(grantSteps(aws(ROLE, 's3:GetObject', resource), CLOUD_RULES).commands[0]);
  const words = grant(scope);
  expect(words.slice(0, 5)).toEqual(['aws', 'iam', 'put-role-policy', '--role-name', 'planner']);
  expect(JSON.parse(words.at(-1)).Statement).toEqual([{ Effect: 'Allow', Action: 's3:GetObject', Resource: scope }]);
  expect(grant('arn:aws:s3:::state/other')[6]).not.toBe(words[6]);
});

test("the one write that is offered is the lock's", () => {
  expect(
    grantSteps(aws(ROLE, 's3:PutObject', 'arn:aws:s3:::state/x.tfstate.tflock'), CLOUD_RULES).commands,
  ).toHaveLength(1);
});

test.each([
  ['Microsoft.Storage/storageAccounts/read', 'Actions'],
  ['Microsoft.KeyVault/vaults/secrets/getSecret/action', 'DataActions'],
])('on Azure the grant of %s is a role with that alone', (action, list) => {
  const [define, assign] = grantSteps(azure(OBJECT, action, GROUP), CLOUD_RULES).commands.map(wordsOf);
  const role = JSON.parse(define.at(-1));
  expect(role).toMatchObject({ [list]: [action], AssignableScopes: ['/subscriptions/abc'] });
  expect(assign.slice(4)).toEqual(['--assignee-object-id', OBJECT, '--role', role.Name, '--scope', GROUP]);
});

test.each([
  [aws(ROLE, 'iam:AttachRolePolicy', '*'), /Do not grant/],
  [aws(ROLE, 's3:PutObject', 'arn:aws:s3:::state/x.tfstate'), /Do not grant/],
  [azure(OBJECT, 'Microsoft.Cache/register/action', '/subscriptions/abc'), /Do not grant/],
  [aws(ROLE, 's3:*', '*'), /Do not grant/],
  [azure(OBJECT, 'Microsoft.Authorization/roleAssignments/write', GROUP), /Do not grant/],
  [aws(ROLE, 'ec2:DescribeVpcs', null, 'an explicit deny'), /No grant overrides/],
  [aws(ROLE, 'secretsmanager:GetSecretValue', null), /names no resource/],
  [aws(ROLE, 'ssm:GetParameter', 'arn:aws:ssm:::(sensitive)'), /allow .* ssm:GetParameter/],
  [aws(null, 's3:GetObject', 'arn:aws:s3:::state/x'), /the plan's identity s3:GetObject on arn/],
  [azure(null, null, null), /policies\/azure/],
])('there is no command that would grant too much, or nothing: %#', (denial, summary) => {
  expect(grantSteps(denial, CLOUD_RULES)).toEqual({ summary: expect.stringMatching(summary), commands: [] });
});
