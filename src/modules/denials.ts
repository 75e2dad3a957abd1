import type { Denial, Diagnostic } from '../domain/report.js';

/** No grant mends these: the caller is not who it says, or is not signed in at all. */
const BAD_CREDENTIALS =
  /ExpiredToken|RequestExpired|InvalidClientTokenId|InvalidAccessKeyId|InvalidToken|InvalidIdentityToken|SignatureDoesNotMatch|UnrecognizedClient|AuthFailure\b|RequestTimeTooSkewed|AssumeRoleWithWebIdentity|(?:Expired|Invalid)AuthenticationToken|AuthenticationFailed|AADSTS\d/;

const AWS_REFUSAL =
  /\b(?:AccessDenied(?:Exception)?|UnauthorizedOperation|AuthorizationError(?:Exception)?)\b|operation error S3: \w+, .*?StatusCode: 403|Forbidden: Forbidden status code: 403/;
const AZURE_REFUSAL =
  /\b(?:(?:Linked)?AuthorizationFailed|LinkedAccessCheckFailed|AuthorizationPermissionMismatch|ForbiddenByRbac|Authorization failed for template resource)\b/;

const DEPLOYMENT = /\/providers\/Microsoft\.Resources\/deployments\/.*/i;

/** IAM's prefix for a service, where that is not the SDK's name for it in lower case. */
const IAM_PREFIXES: Record<string, string> = {
  ...{ cloudwatchlogs: 'logs', eventbridge: 'events', sfn: 'states', efs: 'elasticfilesystem', s3control: 's3' },
  ...{ elasticloadbalancingv2: 'elasticloadbalancing', opensearch: 'es', configservice: 'config', sesv2: 'ses' },
  ...{ cognitoidentityprovider: 'cognito-idp', applicationautoscaling: 'application-autoscaling' },
};

/** The permission that an S3 call needs, where it has another name. */
const S3_PERMISSIONS: Record<string, string> = {
  ...{ HeadObject: 'GetObject', HeadBucket: 'ListBucket', ListObjects: 'ListBucket', ListObjectsV2: 'ListBucket' },
  ...{ GetBucketEncryption: 'GetEncryptionConfiguration', GetBucketReplication: 'GetReplicationConfiguration' },
  ...{ GetBucketLifecycleConfiguration: 'GetLifecycleConfiguration', GetBucketCors: 'GetBucketCORS' },
  GetBucketAccelerateConfiguration: 'GetAccelerateConfiguration',
  GetObjectLockConfiguration: 'GetBucketObjectLockConfiguration',
  GetPublicAccessBlock: 'GetBucketPublicAccessBlock',
};

function first(text: string, ...patterns: RegExp[]): string | null {
  return patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean) ?? null;
}

/** Where the error does not name the permission, the SDK's preamble still names the call. */
function actionOfCall(text: string): string | null {
  // What follows the refusal is another call's failure, as when a lock that was refused is then looked for.
  const { index = 0, 0: refusal = '' } = AWS_REFUSAL.exec(text) ?? {};
  const [, name, call] =
    [...text.slice(0, index + refusal.length).matchAll(/operation error ([\w -]+): (\w+),/g)].at(-1) ?? [];
  if (!name || !call) return null;
  const service = name.toLowerCase().replace(/[ -]/g, '');
  const prefix = IAM_PREFIXES[service] ?? service;
  return `${prefix}:${(prefix === 's3' && S3_PERMISSIONS[call]) || call}`;
}

function s3Scope(text: string, action: string | null): string | null {
  const bucket = first(text, /S3 bucket ["']([^"']+)["']/, /S3 Bucket [\w ]*\(([a-z\d.-]+)\)/);
  if (!bucket || !action?.startsWith('s3:')) return null;
  const key = first(text, /access object "([^"]+)"/, /with key '([^']+)'/);
  if (!key && /Object(?:Acl|Tagging)?$/.test(action)) return null;
  return `arn:${first(text, /\barn:(aws[\w-]*):/) ?? 'aws'}:s3:::${bucket}${key ? `/${key}` : ''}`;
}

function awsDenial(text: string): Denial {
  const action = first(text, /not authorized to perform:? ([\w-]+:\w+)/) ?? actionOfCall(text);
  const named = first(text, /on resource: "([^"]+)"/, /on resource: (arn:\S+?|\*)[.,]?(?:\s|$)/);
  const limit = first(
    text,
    /with (an explicit deny(?: in an? [\w -]+? (?:policy|boundary))?)/,
    /because (no (?!identity-based)[\w -]+? (?:policy|boundary)) allows/,
  );
  return {
    cloud: 'aws',
    principal: first(text, /User: (arn:\S+) is not authorized/),
    action,
    scope: named ?? s3Scope(text, action),
    ...(limit && { blockedBy: limit.replace(/^no /, 'the ') }),
  };
}

function azureDenial(text: string): Denial {
  // A linked refusal first names what the caller may do, and then what it may not.
  const refused = /does not have (?:authorization|permission) to perform action.*/.exec(text)?.[0] ?? '';
  return {
    cloud: 'azure',
    principal: first(text, /object id '([^']+)'/, /\boid=([\da-f-]{36})/),
    action: first(refused, /action(?:\(s\))? '([^',]+)/) ?? first(text, /Action: '([^']+)'/),
    // A what-if's deployment never exists, so a role goes on the scope that would hold it.
    scope: first(refused, /scope(?:\(s\))? '([^',]+)/)?.replace(DEPLOYMENT, '') ?? first(text, /Resource: '([^']+)'/),
    ...(/deny assignment/i.test(text) && { blockedBy: 'a deny assignment' }),
  };
}

function denialOf({ summary, detail }: Diagnostic): Denial | undefined {
  const text = `${summary} ${detail}`.replace(/\\u0027/g, "'").replace(/\s+/g, ' ');
  if (AZURE_REFUSAL.test(text) || text.includes('DenyAssignmentAuthorizationFailed')) return azureDenial(text);
  return AWS_REFUSAL.test(text) ? awsDenial(text) : undefined;
}

/** The refusal that says most about what to grant. Its texts are as raw as the diagnostics. */
export function denialIn(diagnostics: Diagnostic[]): Denial | undefined {
  // S3 answers a HEAD with a bare 403 for a bad key too.
  if (diagnostics.some(({ summary, detail }) => BAD_CREDENTIALS.test(`${summary} ${detail}`))) return undefined;
  const known = ({ principal, action, scope }: Denial): number => [principal, action, scope].filter(Boolean).length;
  return diagnostics.flatMap((diagnostic) => denialOf(diagnostic) ?? []).sort((a, b) => known(b) - known(a))[0];
}
