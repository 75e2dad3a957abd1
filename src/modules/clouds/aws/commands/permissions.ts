import { firstMatch, shortTag, type Denial, type PermissionRules } from '../../../../domain/denial.js';
import { shellCommand } from '../../../../domain/text.js';

const AWS_REFUSAL =
  /\b(?:AccessDenied(?:Exception)?|UnauthorizedOperation|AuthorizationError(?:Exception)?)\b|operation error S3: \w+, .*?StatusCode: 403|Forbidden: Forbidden status code: 403/;

/** IAM's prefix for a service, where that is not the SDK's name for it in lower case. */
const IAM_PREFIXES: Record<string, string> = {
  cloudwatchlogs: 'logs',
  eventbridge: 'events',
  sfn: 'states',
  efs: 'elasticfilesystem',
  s3control: 's3',
  elasticloadbalancingv2: 'elasticloadbalancing',
  opensearch: 'es',
  configservice: 'config',
  sesv2: 'ses',
  cognitoidentityprovider: 'cognito-idp',
  applicationautoscaling: 'application-autoscaling',
};

/** The permission that an S3 call needs, where it has another name. */
const S3_PERMISSIONS: Record<string, string> = {
  HeadObject: 'GetObject',
  HeadBucket: 'ListBucket',
  ListObjects: 'ListBucket',
  ListObjectsV2: 'ListBucket',
  GetBucketEncryption: 'GetEncryptionConfiguration',
  GetBucketReplication: 'GetReplicationConfiguration',
  GetBucketLifecycleConfiguration: 'GetLifecycleConfiguration',
  GetBucketCors: 'GetBucketCORS',
  GetBucketAccelerateConfiguration: 'GetAccelerateConfiguration',
  GetObjectLockConfiguration: 'GetBucketObjectLockConfiguration',
  GetPublicAccessBlock: 'GetBucketPublicAccessBlock',
};

/** Where the error does not name the permission, the SDK's preamble still names the call. */
function actionOfCall(text: string): string | null {
  // Text after the refusal is about another call, as when the engine looks for the lock that it could not take.
  const { index = 0, 0: refusal = '' } = AWS_REFUSAL.exec(text) ?? {};
  const [, name, call] =
    [...text.slice(0, index + refusal.length).matchAll(/operation error ([\w -]+): (\w+),/g)].at(-1) ?? [];
  if (!name || !call) return null;
  const service = name.toLowerCase().replace(/[ -]/g, '');
  const prefix = IAM_PREFIXES[service] ?? service;
  return `${prefix}:${(prefix === 's3' && S3_PERMISSIONS[call]) || call}`;
}

function s3Scope(text: string, action: string | null): string | null {
  const bucket = firstMatch(text, /S3 bucket ["']([^"']+)["']/, /S3 Bucket [\w ]*\(([a-z\d.-]+)\)/);
  if (!bucket || !action?.startsWith('s3:')) return null;
  const key = firstMatch(text, /access object "([^"]+)"/, /with key '([^']+)'/);
  if (!key && /Object(?:Acl|Tagging)?$/.test(action)) return null;
  return `arn:${firstMatch(text, /\barn:(aws[\w-]*):/) ?? 'aws'}:s3:::${bucket}${key ? `/${key}` : ''}`;
}

function readDenial(text: string): Denial | undefined {
  if (!AWS_REFUSAL.test(text)) return undefined;
  const action = firstMatch(text, /not authorized to perform:? ([\w-]+:\w+)/) ?? actionOfCall(text);
  const named = firstMatch(text, /on resource: "([^"]+)"/, /on resource: (arn:\S+?|\*)[.,]?(?:\s|$)/);
  const limit = firstMatch(
    text,
    /with (an explicit deny(?: in an? [\w -]+? (?:policy|boundary))?)/,
    /because (no (?!identity-based)[\w -]+? (?:policy|boundary)) allows/,
  );
  return {
    cloud: 'aws',
    principal: firstMatch(text, /User: (arn:\S+) is not authorized/),
    action,
    scope: named ?? s3Scope(text, action),
    ...(limit && { blockedBy: limit.replace(/^no /, 'the ') }),
  };
}

function grantCommands(principal: string, action: string, scope: string | null): string[] {
  const [, kind, path = ''] = /^arn:[\w-]+:(?:sts|iam)::\d+:(assumed-role|role|user)\/(.+)$/.exec(principal) ?? [];
  const name = path.split('/').at(kind === 'assumed-role' ? 0 : -1);
  // IAM Identity Center's roles cannot be edited.
  if (!kind || !name || name.startsWith('AWSReservedSSO_')) return [];
  // A grant on every resource is offered only for calls that list or describe, since many of those take no narrower one.
  if (!scope && !/:(?:Describe|List)/.test(action)) return [];
  const holder = kind === 'user' ? 'user' : 'role';
  // A refusal by S3 may name a bucket and no ARN, so the partition is the principal's.
  const resource = scope?.replace(/^arn:[\w-]+:/, /^arn:[\w-]+:/.exec(principal)?.[0] ?? '$&') ?? '*';
  const policy = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: action, Resource: resource }] };
  const policyName = `driftwarden-${action.replace(':', '-')}-${shortTag(scope ?? '*')}`;
  const options = [`--${holder}-name`, name, '--policy-name', policyName, '--policy-document', JSON.stringify(policy)];
  return [shellCommand('aws', 'iam', `put-${holder}-policy`, ...options)];
}

/** Actions that write. Some of them would let a plan make itself an administrator. */
const WRITES = /^iam:(?!Get|List)|:(?:Create|Delete|Put|Update|Modify|Attach|Authorize|Run|Terminate)/i;
/** The writes that hold the state's lock. This is tested against the action and its scope. */
const HOLDS_LOCK = /^s3:(?:Put|Delete)Object .*\.tflock$|^dynamodb:(?:Put|Delete)Item /;

export const AWS_PERMISSIONS: PermissionRules = {
  cloud: 'aws',
  badCredentials:
    /ExpiredToken|RequestExpired|InvalidClientTokenId|InvalidAccessKeyId|InvalidToken|InvalidIdentityToken|SignatureDoesNotMatch|UnrecognizedClient|AuthFailure\b|RequestTimeTooSkewed|AssumeRoleWithWebIdentity/,
  readDenial,
  isWrite: (action, scope) => WRITES.test(action) && !HOLDS_LOCK.test(`${action} ${scope ?? ''}`),
  grantCommands,
};
