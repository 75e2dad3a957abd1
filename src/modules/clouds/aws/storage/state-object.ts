import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field } from '../../../../domain/json.js';
import type { StateRequest, StateStart } from '../../../../ports/cloud.js';
import { withClient, type AwsClients } from '../clients.js';
import { describeAwsFailure } from '../failures.js';

export async function readStateObject(
  reader: AwsClients,
  { location, config, bytes }: StateRequest,
  abortSignal: AbortSignal,
): Promise<StateStart> {
  if (location.kind !== 's3') throw new UserError('the state is not in S3');
  // Such a backend may be another vendor's, which must not be sent this identity's session.
  if (textOf(config, 'access_key') || textOf(config, 'profile'))
    throw new UserError('the backend signs in with a key or profile of its own');
  const role = textOf([field(config, 'assume_role')].flat()[0], 'role_arn') || textOf(config, 'role_arn');
  const settings = reader.ofPlan(role || undefined).settingsFor('S3', location.region ?? 'us-east-1');
  const s3 = new S3Client({
    ...settings,
    endpoint: location.endpoint ?? settings.endpoint,
    forcePathStyle: field(config, 'use_path_style') === true || field(config, 'force_path_style') === true,
    useFipsEndpoint: field(config, 'use_fips_endpoint') === true,
    responseChecksumValidation: 'WHEN_REQUIRED',
    maxAttempts: 3,
  });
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
