import { embeddedJson, field, leavesOf, type Json } from '../../../../domain/json.js';

/** How the names of reads start. An action with any other verb counts as a write, so a new verb is not trusted. */
const READ =
  /^(?:(?:Batch|Admin|Bulk)?(?:Get|List|Describe|Read|Check|Query|Retrieve|Detect|Fetch)|Search|Lookup|View|Scan|Select|Head|Filter|Download|Validate|Verify|Estimate|Preview|Simulate|Evaluate|Discover|Resolve|Compare|Count|Test|IsAuthorized|IsVpcPeered|ESHttp(?:Get|Head)|PartiQLSelect|ConditionCheck|GitPull|Export|Generate|Synthesize|Classify|Contains|Recognize|Calculate|Sample)/i;

/** These change nothing that a plan compares: signing in, using a key, querying, and what a machine's agents send. */
const HARMLESS =
  /^(?:sts:(?:AssumeRole\w*\*?|TagSession|SetSourceIdentity)|kms:(?:Decrypt|Encrypt|ReEncrypt\w*\*?)|logs:(?:CreateLog(?:Group|Stream)|PutLogEvents|(?:Start|Stop)(?:Query|LiveTail))|cloudwatch:PutMetricData|xray:Put(?:TraceSegments|TelemetryRecords)|(?:ssm|ec2)messages:\w+|ssm:(?:Put(?:Inventory|ComplianceItems|ConfigurePackageResult)|Update(?:InstanceInformation|\w*AssociationStatus))|sqs:Receive\w*\*?)$/i;

/** Every resource, or every resource of one type. In S3, what follows the first slash is inside one bucket. */
const EVERY_RESOURCE = /^(?:\*|arn:[^:]*:s3:::\*(?:\/\*)?|arn:[^:]*:(?!s3:::)(?:[^:]*:){0,3}(?:[\w-]+[/:])?\*)$/;

const textsOf = (statement: Json, key: string): string[] =>
  leavesOf(field(statement, key)).map(({ value }) => String(value));

/** IAM returns a document URL-encoded. */
function allowsIn(encoded: string): Json[] {
  const statements = field(embeddedJson(encoded) ?? embeddedJson(decodeURIComponent(encoded)), 'Statement');
  if (statements === undefined) throw new Error('IAM returned a policy that has no statements');
  return [statements].flat().filter((statement) => field(statement, 'Effect') === 'Allow');
}

/** Whether an action, which may have wildcards, can stand for a write. */
export function mayWrite(action: string): boolean {
  return !READ.test(action.split(':')[1] ?? '') && !HARMLESS.test(action);
}

export function allowsEverything(encoded = ''): boolean {
  const has = (statement: Json, key: string, pattern: RegExp): boolean =>
    textsOf(statement, key).some((text) => pattern.test(text));
  return allowsIn(encoded)
    .filter(
      (statement) =>
        has(statement, 'Resource', /^(?:\*|arn:[^:]+:(?:\*|iam):(?:.*:)?(?:role\/)?\*)$/) ||
        has(statement, 'NotResource', /./),
    )
    .some((statement) => has(statement, 'Action', /^(?:\*|\*:\*|iam:\*)$/i) || has(statement, 'NotAction', /./));
}

function broadWritesOf(statement: Json): string[] {
  const resources = field(statement, 'NotResource') === undefined ? textsOf(statement, 'Resource') : ['*'];
  if (resources.every((resource) => /^arn:[^:]*:s3:::.+\.tflock$/.test(resource))) return [];
  if (field(statement, 'NotAction') !== undefined) return ['every action that its NotAction does not name'];
  const isEverywhere = resources.some((resource) => EVERY_RESOURCE.test(resource));
  const isLock = (action: string): boolean =>
    /^dynamodb:(?:Put|Delete)Item$/i.test(action) &&
    leavesOf(field(statement, 'Condition')).some(({ keys }) => keys.includes('dynamodb:LeadingKeys'));
  // One write in IAM can give the role every other right, whichever role or policy it is limited to.
  return textsOf(statement, 'Action')
    .filter(mayWrite)
    .filter((action) => /[*?]|^iam:/i.test(action) || (isEverywhere && !isLock(action)));
}

/**
 * The writes of a policy that a plan must not have: those with a wildcard, those on every resource, and any in IAM.
 * A named write on a named resource passes, which is how a lock is allowed. A `Deny` is not subtracted.
 */
export function broadWritesIn(encoded = ''): string[] {
  return allowsIn(encoded).flatMap(broadWritesOf);
}
