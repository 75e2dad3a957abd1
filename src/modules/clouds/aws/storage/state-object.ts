import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field } from '../../../../domain/json.js';
import type { StateRequest, StateStart } from '../../../../ports/cloud.js';
import { withClient, type AwsClients, type ClientSettings } from '../clients.js';
import { describeAwsFailure } from '../failures.js';

type Backend = Omit<StateRequest, 'bytes'>;

/** A client's settings, with the identity that the backend signs in with. */
function settingsFor(service: 'S3' | 'DYNAMODB', reader: AwsClients, { location, config }: Backend): ClientSettings {
  if (location.kind !== 's3') throw new UserError('the state is not in S3');
  // Such a backend may be another vendor's, which must not be sent this identity's session.
  if (textOf(config, 'access_key') || textOf(config, 'profile'))
    throw new UserError('the backend signs in with a key or profile of its own');
  const role = textOf([field(config, 'assume_role')].flat()[0], 'role_arn') || textOf(config, 'role_arn');
  return reader.ofPlan(role || undefined).settingsFor(service, location.region ?? reader.globalRegion);
}

function openS3(reader: AwsClients, { location, config }: Backend): S3Client {
  const settings = settingsFor('S3', reader, { location, config });
  return new S3Client({
    ...settings,
    endpoint: location.endpoint ?? settings.endpoint,
    forcePathStyle: field(config, 'use_path_style') === true || field(config, 'force_path_style') === true,
    useFipsEndpoint: field(config, 'use_fips_endpoint') === true,
    responseChecksumValidation: 'WHEN_REQUIRED',
    maxAttempts: 3,
  });
}

async function readLockFile(
  reader: AwsClients,
  backend: Backend,
  abortSignal: AbortSignal,
): Promise<string | undefined> {
  const { location } = backend;
  const s3 = openS3(reader, backend);
  const command = new GetObjectCommand({
    Bucket: textOf(location, 'bucket'),
    Key: `${textOf(location, 'key')}.tflock`,
  });
  return withClient(
    s3,
    async () => (await (await s3.send(command, { abortSignal })).Body?.transformToString()) ?? '',
  ).catch((error: unknown) => {
    if ((error as Error).name === 'NoSuchKey') return undefined;
    throw new UserError(describeAwsFailure(error, "the state's .tflock object", 's3:GetObject and s3:ListBucket'));
  });
}

async function readLockItem(
  reader: AwsClients,
  backend: Backend,
  abortSignal: AbortSignal,
): Promise<string | undefined> {
  const { DynamoDBClient, GetItemCommand } = await import('@aws-sdk/client-dynamodb');
  const { location, config } = backend;
  const settings = settingsFor('DYNAMODB', reader, backend);
  const own = textOf(field(config, 'endpoints'), 'dynamodb') || textOf(config, 'dynamodb_endpoint');
  const client = new DynamoDBClient({
    ...settings,
    endpoint: own ? own.replace(/^(?!\w+:\/\/)/, 'https://') : settings.endpoint,
    useFipsEndpoint: field(config, 'use_fips_endpoint') === true,
    maxAttempts: 3,
  });
  const command = new GetItemCommand({
    TableName: textOf(config, 'dynamodb_table'),
    Key: { LockID: { S: `${textOf(location, 'bucket')}/${textOf(location, 'key')}` } },
    ConsistentRead: true,
  });
  const { Item } = await withClient(client, () => client.send(command, { abortSignal })).catch((error: unknown) => {
    throw new UserError(describeAwsFailure(error, 'the lock table', 'dynamodb:GetItem'));
  });
  return Item && (Item.Info?.S ?? '');
}

/** A backend that is moving from a table to a lock file has both. */
export async function readLockRecord(
  reader: AwsClients,
  backend: Backend,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { config } = backend;
  const inFile = field(config, 'use_lockfile') === true ? await readLockFile(reader, backend, signal) : undefined;
  return inFile ?? (textOf(config, 'dynamodb_table') ? readLockItem(reader, backend, signal) : undefined);
}

export async function readStateObject(
  reader: AwsClients,
  { location, config, bytes }: StateRequest,
  abortSignal: AbortSignal,
): Promise<StateStart> {
  const s3 = openS3(reader, { location, config });
  const command = new GetObjectCommand({
    Bucket: textOf(location, 'bucket'),
    Key: textOf(location, 'key'),
    Range: `bytes=0-${bytes - 1}`,
  });
  const found = await withClient(s3, async () => {
    const { VersionId = null, Body } = await s3.send(command, { abortSignal });
    return { version: VersionId, start: (await Body?.transformToString()) ?? '' };
  }).catch((error: unknown) => {
    if ((error as Error).name === 'NoSuchKey') throw new UserError('there is no state yet');
    throw new UserError(describeAwsFailure(error, 'the state object', 's3:GetObject'));
  });
  // S3's name for an object that was written while versioning was off. It may be on now.
  if (found.version === 'null') throw new UserError('the state was last written while versioning was off');
  return found;
}
