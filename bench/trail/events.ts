// The events of a busy organisation, in the form in which CloudTrail writes them, and the files that deliver them.
import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../src/domain/json.js';
import { HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { editOf, REGION, storyOf, type Edit } from '../attribution/edits.js';

export const ACCOUNTS = Array.from({ length: 20 }, (_, index) => String(100000000001 + index));
export const EDITS_IN_AN_ACCOUNT = 10;
export const DELIVERY = 5 * MINUTE;
export const SPAN = 4 * HOUR;

const GLOBAL_REGION = 'us-east-1';
const SIGN_ON = 'AWSReservedSSO_Operator_0123456789abcdef';
const AGENT =
  'aws-sdk-go-v2/1.36.3 ua/2.1 os/linux lang/go#1.24.2 md/GOOS#linux md/GOARCH#amd64 api/ssm#1.58.0 m/E,g exec-env/EC2';

/** Each account has the next ten edits, so its resources share their names with those of its neighbours. */
export const editsOf = (account: string): Edit[] =>
  Array.from({ length: EDITS_IN_AN_ACCOUNT }, (_, index) => editOf(ACCOUNTS.indexOf(account) + index, account));

export const editorOf = (account: string, index: number): string => `person-${account.slice(-2)}-${index}@example.com`;

interface Call {
  service: string;
  name: string;
  parameters: JsonObject | null;
  response?: JsonObject;
  errorCode?: string;
  role: string;
  session: string;
}

function recordOf(account: string, time: number, call: Call): JsonObject {
  const { service, name, parameters, response = null, errorCode, role, session } = call;
  const region = service === 'iam' ? GLOBAL_REGION : REGION;
  const eventTime = instant(time).replace(/\.\d+/, '');
  const principalId = `AROA${account}EXMPL`;
  return {
    eventVersion: '1.10',
    userIdentity: {
      type: 'AssumedRole',
      principalId: `${principalId}:${session}`,
      arn: `arn:aws:sts::${account}:assumed-role/${role}/${session}`,
      accountId: account,
      accessKeyId: `ASIA${session.replace(/\W/g, '').toUpperCase().padEnd(16, '0').slice(-16)}`,
      sessionContext: {
        sessionIssuer: {
          type: 'Role',
          principalId,
          arn: `arn:aws:iam::${account}:role/${role}`,
          accountId: account,
          userName: role,
        },
        attributes: { creationDate: `${eventTime.slice(0, 13)}:00:00Z`, mfaAuthenticated: 'false' },
      },
    },
    eventTime,
    eventSource: `${service}.amazonaws.com`,
    eventName: name,
    awsRegion: region,
    sourceIPAddress: `192.0.2.${time % 251}`,
    userAgent: AGENT,
    ...(errorCode && { errorCode, errorMessage: `The call to ${name} was refused.` }),
    requestParameters: parameters,
    responseElements: response,
    requestID: randomUUID(),
    eventID: randomUUID(),
    readOnly: /^(?:Describe|Get|List|Decrypt|AssumeRole)/.test(name),
    eventType: 'AwsApiCall',
    managementEvent: true,
    recipientAccountId: account,
    eventCategory: 'Management',
    tlsDetails: {
      tlsVersion: 'TLSv1.3',
      cipherSuite: 'TLS_AES_128_GCM_SHA256',
      clientProvidedHostHeader: `${service}.${region}.amazonaws.com`,
    },
  };
}

type Noise = [share: number, service: string, name: string, parameters: (id: string, app: string) => JsonObject];

/** In parts of a hundred: 65 reads, 22 reports of SSM's agent, and 13 other writes, many to the edited resources. */
const NOISE: Noise[] = [
  [
    18,
    'kms',
    'Decrypt',
    (id) => ({ encryptionContext: { PARAMETER_ARN: id }, encryptionAlgorithm: 'SYMMETRIC_DEFAULT' }),
  ],
  [12, 'sts', 'AssumeRole', (id, app) => ({ roleArn: `role/${app}`, roleSessionName: id, durationSeconds: 3600 })],
  [14, 'ec2', 'DescribeInstances', (id) => ({ instancesSet: { items: [{ instanceId: id }] }, filterSet: {} })],
  [5, 'ssm', 'GetParameter', (_id, name) => ({ name, withDecryption: true })],
  [4, 's3', 'GetBucketAcl', (_id, bucketName) => ({ bucketName, acl: '' })],
  [2, 'lambda', 'GetFunction20150331v2', (_id, functionName) => ({ functionName })],
  [2, 'rds', 'DescribeDBInstances', (_id, dBInstanceIdentifier) => ({ dBInstanceIdentifier })],
  [2, 'dynamodb', 'DescribeTable', (_id, tableName) => ({ tableName })],
  [6, 'iam', 'GetRole', (_id, roleName) => ({ roleName })],
  [
    19,
    'ssm',
    'UpdateInstanceInformation',
    (instanceId) => ({
      instanceId,
      agentVersion: '3.3.1957.0',
      agentStatus: 'Active',
      platformType: 'Linux',
      platformName: 'Amazon Linux',
      iPAddress: '10.0.1.17',
    }),
  ],
  [
    3,
    'ssm',
    'PutInventory',
    (instanceId) => ({ instanceId, items: [{ typeName: 'AWS:InstanceInformation', schemaVersion: '1.0' }] }),
  ],
  [6, 'logs', 'CreateLogStream', (id, logGroupName) => ({ logGroupName, logStreamName: `web/${id}` })],
  [
    2,
    'ec2',
    'CreateTags',
    (id) => ({ resourcesSet: { items: [{ resourceId: id }] }, tagSet: { items: [{ key: 'team', value: 'data' }] } }),
  ],
  [
    2,
    'ec2',
    'CreateNetworkInterface',
    (id, description) => ({ subnetId: `subnet-${id.slice(2)}`, description, groupSet: {} }),
  ],
  [2, 'kms', 'CreateGrant', (id) => ({ keyId: id, operations: ['Decrypt'], granteePrincipal: 'ec2.amazonaws.com' })],
  [
    1,
    'iam',
    'TagInstanceProfile',
    (_id, instanceProfileName) => ({ instanceProfileName, tags: [{ key: 'seen', value: 'yes' }] }),
  ],
];
const DECK = NOISE.flatMap((noise) => Array.from({ length: noise[0] }, () => noise));

function noiseOf(account: string, time: number, count: number): JsonObject[] {
  return Array.from({ length: count }, (_, index) => {
    const turn = time / MINUTE + index * 37;
    const [, service = '', name = '', parameters] = DECK[turn % DECK.length] ?? [];
    const session = `i-0f${(turn % 499).toString(16).padStart(3, '0')}${account}`;
    const call = { service, name, parameters: parameters?.(session, `app-${turn % 61}`) ?? null, role: 'app', session };
    return recordOf(account, time + Math.floor((index * 7919) % DELIVERY), call);
  });
}

/** The calls of each story are 15 minutes apart, from half an hour after `start`. */
function storiesOf(account: string, start: number): { time: number; isLate: boolean; record: JsonObject }[] {
  return editsOf(account).flatMap((edit, index) =>
    storyOf(edit).map(({ by, call: [name, parameters], errorCode }, step) => {
      const time = start + (30 + index + step * 15) * MINUTE;
      const session = { editor: editorOf(account, index), colleague: 'colleague@example.com', job: 'job-7' }[by];
      const role = by === 'job' ? 'cleanup' : SIGN_ON;
      const call = { service: edit.service, name, parameters, errorCode, role, session };
      return { time, isLate: by === 'editor' && index % 3 === 0, record: recordOf(account, time, call) };
    }),
  );
}

export interface TrailFile {
  region: string;
  at: number;
  records: JsonObject[];
}

/** One delivery of an account's everyday events: a file for each of its two regions. */
export function deliveryOf(account: string, at: number, count: number, more: JsonObject[] = []): TrailFile[] {
  const records = [...more, ...noiseOf(account, at - DELIVERY, count)];
  return [REGION, GLOBAL_REGION].map((region) => ({
    region,
    at,
    records: records.filter(({ awsRegion }) => awsRegion === region),
  }));
}

/**
 * An account's `count` events, delivered every five minutes for four hours. A third of the edits come an hour late, and
 * every twelfth delivery is repeated under other names.
 */
export function* filesOf(account: string, start: number, count: number): Generator<TrailFile> {
  const stories = storiesOf(account, start);
  const deliveries = SPAN / DELIVERY;
  const noise = count - stories.length;
  for (let number = 1; number <= deliveries; number++) {
    const at = start + number * DELIVERY;
    const due = stories.filter(
      ({ time, isLate }) => Math.ceil((time + (isLate ? HOUR : 0) + 1 - start) / DELIVERY) === number,
    );
    const share = Math.floor((noise * number) / deliveries) - Math.floor((noise * (number - 1)) / deliveries);
    const files = deliveryOf(
      account,
      at,
      share,
      due.map(({ record }) => record),
    );
    yield* files;
    if (number % 12 === 9) yield* files.map((file) => ({ ...file, at: at + DELIVERY }));
  }
}
