import { posix } from 'node:path';
import { textOf } from '../../../../domain/estate/tracked.js';
import { findBackend, type BackendSettings, type StateBackend } from '../../../../domain/fixes/state-point.js';
import { CLOUD_RULES } from '../../../clouds/index.js';

export function localStatePath({ config, workspace }: Omit<BackendSettings, 'env'>): string {
  return workspace === 'default'
    ? textOf(config, 'path') || 'terraform.tfstate'
    : posix.join(textOf(config, 'workspace_dir') || 'terraform.tfstate.d', workspace, 'terraform.tfstate');
}

const LOCAL: StateBackend = {
  name: 'local',
  locks: () => true,
  versioning: 'no',
  locate: (settings) => ({ kind: 'file', path: localStatePath(settings) }),
};

export function backendNamed(name: string): StateBackend | undefined {
  return name === LOCAL.name ? LOCAL : findBackend(name, CLOUD_RULES);
}
