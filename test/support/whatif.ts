import { createHash } from 'node:crypto';
import { parseAllowlist } from '../../src/modules/engines/bicep/allowlist-file.js';
import { analyseWhatIf } from '../../src/modules/engines/bicep/rules/analyse.js';
import { readWhatIf } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { inGroup } from './activity.js';

export const STORAGE_TYPE = 'Microsoft.Storage/storageAccounts';
export const storage = (name = 'a') => inGroup(`Storage/storageAccounts/${name}`);

export const deleted = (path, before) => ({ path, propertyChangeType: 'Delete', before });
export const added = (path, after) => ({ path, propertyChangeType: 'Create', after });
export const modified = (path, before, after) => ({ path, propertyChangeType: 'Modify', before, after });
export const nested = (path, ...children) => ({ path, propertyChangeType: 'Array', children });

export const change = (changeType, resourceId, rest = {}) => ({ changeType, resourceId, ...rest });
export const modify = (resourceId, ...delta) => change('Modify', resourceId, { delta });
export const whatIf = (changes, rest = {}) => ({ status: 'Succeeded', changes, ...rest });

export const allowlistOf = (rules, type = STORAGE_TYPE) =>
  JSON.stringify({ resourceTypes: { [type]: rules.map((rule) => ({ reason: 'a default', ...rule })) } }, null, 2);

export function analysed(result, { rules, secrets }: { rules?: object[]; secrets?: string[] } = {}) {
  return analyseWhatIf(readWhatIf(Array.isArray(result) ? whatIf(result) : result, 'whatif.json'), {
    keyedHash: (text) => createHash('sha256').update(text).digest('hex'),
    now: '2030-01-31T12:00:00.000Z',
    allowlist: rules && parseAllowlist(allowlistOf(rules), 'allowlist.json'),
    secrets,
  });
}
