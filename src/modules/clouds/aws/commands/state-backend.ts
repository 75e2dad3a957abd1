import { posix } from 'node:path';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { BackendSettings, StateBackend, StateLocation } from '../../../../domain/fixes/state-point.js';
import { field } from '../../../../domain/json.js';
import { shellCommand } from '../../../../domain/text.js';

function locate({ config, workspace, env }: BackendSettings): StateLocation {
  const prefix = field(config, 'workspace_key_prefix');
  const key = textOf(config, 'key');
  const endpoint = textOf(field(config, 'endpoints'), 's3') || textOf(config, 'endpoint') || env.AWS_S3_ENDPOINT;
  return {
    kind: 's3',
    bucket: textOf(config, 'bucket'),
    key: workspace === 'default' ? key : posix.join(typeof prefix === 'string' ? prefix : 'env:', workspace, key),
    region: textOf(config, 'region') || env.AWS_REGION || env.AWS_DEFAULT_REGION || null,
    endpoint: endpoint ? endpoint.replace(/^(?!\w+:\/\/)/, 'https://').replace(/(?<=\/\/)[^/]*@/, '') : null,
  };
}

function downloadCommand(location: StateLocation, version: string, file: string): string {
  const { bucket, key, region, endpoint } = location;
  // Each option is joined to its value by "=", since a version id may start with a dash.
  const options = Object.entries({ bucket, key, 'version-id': version, region, 'endpoint-url': endpoint }).flatMap(
    ([name, value]) => (value ? `--${name}=${value}` : []),
  );
  return shellCommand('aws', 's3api', 'get-object', ...options, file);
}

const locks = ({ config }: BackendSettings): boolean =>
  field(config, 'use_lockfile') === true || textOf(config, 'dynamodb_table') !== '';

export const S3_BACKEND: StateBackend = {
  name: 's3',
  locks,
  showsLock: (settings) => locks(settings) && !['access_key', 'profile'].some((name) => textOf(settings.config, name)),
  toLock: 'Set use_lockfile = true.',
  toKeepVersions: "Turn on the bucket's versioning.",
  locate,
  describe: (location) => `s3://${textOf(location, 'bucket')}/${textOf(location, 'key')}`,
  downloadCommand,
};
