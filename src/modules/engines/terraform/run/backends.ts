import { posix } from 'node:path';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Answer, StateLocation } from '../../../../domain/fixes/state-point.js';
import { field, type Json } from '../../../../domain/json.js';
import type { Variables } from '../../../../infra/process/environment.js';

export interface Backend {
  config: Json | undefined;
  workspace: string;
  env: Variables;
}

interface BackendKind {
  locks: (backend: Backend) => boolean;
  /** None where that is a setting of the bucket or account. */
  versioning?: Answer;
  locate?: (backend: Backend) => StateLocation;
}

const always = (): boolean => true;

function s3Location({ config, workspace, env }: Backend): StateLocation {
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

function blobLocation({ config, workspace }: Backend): StateLocation {
  return {
    kind: 'blob',
    account: textOf(config, 'storage_account_name'),
    container: textOf(config, 'container_name'),
    blob: textOf(config, 'key') + (workspace === 'default' ? '' : `env:${workspace}`),
  };
}

export function localStatePath({ config, workspace }: Omit<Backend, 'env'>): string {
  return workspace === 'default'
    ? textOf(config, 'path') || 'terraform.tfstate'
    : posix.join(textOf(config, 'workspace_dir') || 'terraform.tfstate.d', workspace, 'terraform.tfstate');
}

export const BACKENDS: Partial<Record<string, BackendKind>> = {
  s3: {
    locks: ({ config }) => field(config, 'use_lockfile') === true || textOf(config, 'dynamodb_table') !== '',
    locate: s3Location,
  },
  azurerm: { locks: always, locate: blobLocation },
  local: { locks: always, versioning: 'no', locate: (backend) => ({ kind: 'file', path: localStatePath(backend) }) },
  remote: { locks: always, versioning: 'yes' },
  cloud: { locks: always, versioning: 'yes' },
  gcs: { locks: always },
  pg: { locks: always, versioning: 'no' },
  kubernetes: { locks: always, versioning: 'no' },
  consul: { locks: ({ config }) => field(config, 'lock') !== false, versioning: 'no' },
  http: { locks: ({ config, env }) => Boolean(textOf(config, 'lock_address') || env.TF_HTTP_LOCK_ADDRESS) },
};
