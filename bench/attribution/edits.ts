// Twelve kinds of hand edit, each with the calls around it that could be mistaken for it.
import { attribute } from '../../src/domain/attribution/attribute.js';
import { NO_KNOWN_PRINCIPALS, type AuditLog, type ReadingWindow } from '../../src/domain/attribution/audit-log.js';
import type { Finding } from '../../src/domain/findings/finding.js';
import type { JsonObject } from '../../src/domain/json.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';

export const REGION = 'eu-west-1';

type Call = [name: string, parameters: JsonObject];

export interface Edit {
  type: string;
  service: string;
  /** The resource's values that the edit leaves alone. */
  identity: JsonObject;
  declared: JsonObject;
  /** Null if the edit deleted the resource. */
  live: JsonObject | null;
  make: Call;
  undo: Call;
  /** A write to the same resource that has nothing to do with the edit. */
  beside: Call;
  /** Whether sending the edit a second time succeeds. */
  repeats: boolean;
}

interface Names {
  /** It is the same in every account. */
  name: string;
  hex: string;
  account: string;
  arn: (service: string, rest: string) => string;
}

const tagging = (id: string, key: string): JsonObject => ({
  resourcesSet: { items: [{ resourceId: id }] },
  tagSet: { items: [{ key, value: 'data' }] },
});

/** An edit of one value, which the same call undoes. */
function setting<Value extends string | number | boolean>(
  [attribute, declared, live]: [string, Value, Value],
  call: (value: Value) => Call,
): Pick<Edit, 'declared' | 'live' | 'make' | 'undo' | 'repeats'> {
  return {
    declared: { [attribute]: declared },
    live: { [attribute]: live },
    make: call(live),
    undo: call(declared),
    repeats: true,
  };
}

function groupRule({ name, hex, arn }: Names, isAdded: boolean): Edit {
  const id = `sg-${hex}`;
  const rule = (port: number): JsonObject => ({
    protocol: 'tcp',
    from_port: port,
    to_port: port,
    cidr_blocks: ['0.0.0.0/0'],
  });
  const call = (verb: string, port: number): Call => [
    `${verb}SecurityGroupIngress`,
    {
      groupId: id,
      ipPermissions: {
        items: [{ ipProtocol: 'tcp', fromPort: port, toPort: port, ipRanges: { items: [{ cidrIp: '0.0.0.0/0' }] } }],
      },
    },
  ];
  const closed = { ingress: [rule(443)] };
  const open = { ingress: [rule(443), rule(22)] };
  return {
    type: 'aws_security_group',
    service: 'ec2',
    identity: { id, name, arn: arn('ec2', `security-group/${id}`) },
    declared: isAdded ? closed : open,
    live: isAdded ? open : closed,
    make: call(isAdded ? 'Authorize' : 'Revoke', 22),
    undo: call(isAdded ? 'Revoke' : 'Authorize', 22),
    beside: ['CreateTags', tagging(id, 'scanned')],
    repeats: false,
  };
}

const KINDS: ((names: Names) => Edit)[] = [
  ({ hex, arn }) => ({
    type: 'aws_ebs_volume',
    service: 'ec2',
    identity: { id: `vol-${hex}`, arn: arn('ec2', `volume/vol-${hex}`) },
    declared: { tags: {} },
    live: { tags: { team: 'data' } },
    make: ['CreateTags', tagging(`vol-${hex}`, 'team')],
    undo: ['DeleteTags', tagging(`vol-${hex}`, 'team')],
    beside: ['CreateTags', tagging(`vol-${hex}`, 'scanned')],
    repeats: true,
  }),
  (names) => groupRule(names, true),
  (names) => groupRule(names, false),
  ({ hex, arn }) => ({
    type: 'aws_instance',
    service: 'ec2',
    identity: { id: `i-${hex}`, arn: arn('ec2', `instance/i-${hex}`) },
    ...setting(['instance_type', 't3.small', 'm5.large'], (value) => [
      'ModifyInstanceAttribute',
      { instanceId: `i-${hex}`, instanceType: { value } },
    ]),
    beside: ['RebootInstances', { instancesSet: { items: [{ instanceId: `i-${hex}` }] } }],
  }),
  ({ name, arn }) => ({
    type: 'aws_cloudwatch_log_group',
    service: 'logs',
    identity: { id: name, name, arn: arn('logs', `log-group:${name}`) },
    ...setting(['retention_in_days', 90, 1], (retentionInDays) => [
      'PutRetentionPolicy',
      { logGroupName: name, retentionInDays },
    ]),
    beside: ['CreateLogStream', { logGroupName: name, logStreamName: 'web/1' }],
  }),
  ({ name, account, arn }) => {
    const queueUrl = `https://sqs.${REGION}.amazonaws.com/${account}/${name}`;
    return {
      type: 'aws_sqs_queue',
      service: 'sqs',
      identity: { id: queueUrl, url: queueUrl, name, arn: arn('sqs', name) },
      ...setting(['visibility_timeout_seconds', 30, 600], (value) => [
        'SetQueueAttributes',
        { queueUrl, attributes: { VisibilityTimeout: String(value) } },
      ]),
      beside: ['PurgeQueue', { queueUrl }],
    };
  },
  ({ name, arn }) => ({
    type: 'aws_ssm_parameter',
    service: 'ssm',
    identity: { id: name, name, arn: arn('ssm', `parameter/${name}`) },
    ...setting(['tier', 'Standard', 'Intelligent-Tiering'], (tier) => [
      'PutParameter',
      { name, tier, value: 'HIDDEN_DUE_TO_SECURITY_REASONS', overwrite: true },
    ]),
    beside: ['LabelParameterVersion', { name, labels: ['seen'] }],
  }),
  ({ name, account }) => ({
    type: 'aws_iam_role',
    service: 'iam',
    identity: { id: name, name, arn: `arn:aws:iam::${account}:role/${name}` },
    ...setting(['max_session_duration', 3600, 43200], (maxSessionDuration) => [
      'UpdateRole',
      { roleName: name, maxSessionDuration },
    ]),
    beside: ['UpdateRoleDescription', { roleName: name, description: '' }],
  }),
  ({ name, arn }) => ({
    type: 'aws_lambda_function',
    service: 'lambda',
    identity: { id: name, function_name: name, arn: arn('lambda', `function:${name}`) },
    ...setting(['memory_size', 128, 2048], (memorySize) => [
      'UpdateFunctionConfiguration20150331v2',
      { functionName: name, memorySize },
    ]),
    beside: ['PublishVersion20150331', { functionName: name }],
  }),
  ({ name, hex, arn }) => ({
    type: 'aws_db_instance',
    service: 'rds',
    identity: { id: `db-${hex}`, identifier: name, arn: arn('rds', `db:${name}`) },
    ...setting(['deletion_protection', true, false], (deletionProtection) => [
      'ModifyDBInstance',
      { dBInstanceIdentifier: name, deletionProtection, applyImmediately: true },
    ]),
    beside: ['CreateDBSnapshot', { dBInstanceIdentifier: name, dBSnapshotIdentifier: 'nightly' }],
  }),
  ({ name, account }) => {
    const bucketName = `${name}-${account}`;
    const versioning = (Status: string): Call => [
      'PutBucketVersioning',
      { bucketName, versioning: '', VersioningConfiguration: { Status } },
    ];
    return {
      type: 'aws_s3_bucket_versioning',
      service: 's3',
      identity: { id: bucketName, bucket: bucketName },
      declared: { versioning_configuration: [{ status: 'Enabled' }] },
      live: { versioning_configuration: [{ status: 'Suspended' }] },
      make: versioning('Suspended'),
      undo: versioning('Enabled'),
      beside: ['DeleteBucketCors', { bucketName, cors: '' }],
      repeats: true,
    };
  },
  ({ name, arn }) => ({
    type: 'aws_dynamodb_table',
    service: 'dynamodb',
    identity: { id: name, name, arn: arn('dynamodb', `table/${name}`) },
    declared: {},
    live: null,
    make: ['DeleteTable', { tableName: name }],
    undo: ['CreateTable', { tableName: name }],
    beside: ['DeleteBackup', { backupArn: arn('dynamodb', `table/${name}/backup/1`) }],
    repeats: false,
  }),
];

export const KINDS_OF_EDIT = KINDS.length;

/** The edit of a resource. The same number gives the same name in every account. */
export function editOf(number: number, account: string): Edit {
  const kind = KINDS[number % KINDS.length];
  if (!kind) throw new Error(`there is no edit ${number}`);
  const edit = kind({
    name: `app-${number}`,
    hex: number.toString(16).padStart(5, '0') + account,
    account,
    arn: (service, rest) => `arn:aws:${service}:${REGION}:${account}:${rest}`,
  });
  return edit.service === 'iam' ? edit : { ...edit, identity: { ...edit.identity, region: REGION } };
}

export interface Step {
  by: 'editor' | 'colleague' | 'job';
  call: Call;
  errorCode?: string;
}

/** Ten calls to one resource, in order. Only the editor's made what is live. */
export function storyOf({ make, undo, beside, repeats }: Edit): Step[] {
  return [
    { by: 'job', call: beside },
    { by: 'colleague', call: make },
    { by: 'colleague', call: undo },
    { by: 'colleague', call: make, errorCode: 'AccessDenied' },
    { by: 'job', call: beside },
    { by: 'editor', call: make },
    { by: 'colleague', call: undo, errorCode: 'AccessDenied' },
    { by: 'colleague', call: make, errorCode: repeats ? undefined : 'InvalidRequest' },
    { by: 'job', call: beside },
    { by: 'job', call: make, errorCode: 'AccessDenied' },
  ];
}

function planOf(edits: Edit[]): Buffer {
  const entry = ({ type }: Edit, index: number, change: object): object => ({
    address: `${type}.a[${index}]`,
    mode: 'managed',
    type,
    change,
  });
  const changeOf = ({ identity }: Edit, from: JsonObject | null, to: JsonObject | null): object => ({
    actions: [from ? (to ? 'update' : 'delete') : 'create'],
    before: from && { ...identity, ...from },
    after: to && { ...identity, ...to },
  });
  return Buffer.from(
    JSON.stringify({
      format_version: '1.2',
      resource_changes: edits.map((edit, index) => entry(edit, index, changeOf(edit, edit.live, edit.declared))),
      resource_drift: edits.map((edit, index) => entry(edit, index, changeOf(edit, edit.declared, edit.live))),
    }),
  );
}

/** Plans the edits as one environment's drift, and gives the names that the log yields for each, or why it yields none. */
export async function nameCallers(edits: Edit[], log: AuditLog, window: ReadingWindow): Promise<string[]> {
  const { report, index, redactor } = analyse(readPlan(planOf(edits), 'plan'), { keyedHash: String }, CLOUD_RULES);
  const inClear = (finding: Finding): Finding => index.inClear(finding);
  const reading = await log.read(report.findings.map(inClear), window);
  const context = { reading, known: NO_KNOWN_PRINCIPALS, redactor, inClear };
  return edits.map(({ type }, position) => {
    const finding = report.findings.find(({ address }) => address === `${type}.a[${position}]`);
    const found = finding && attribute(finding, context, { from: window.from, to: window.seenBy ?? window.to });
    return found?.status === 'named' ? found.callers.map(({ name }) => name).join() : `(${type}: ${found?.note})`;
  });
}
