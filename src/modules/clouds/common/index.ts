import { mergeRules } from '../../../domain/cloud-rules.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { OTHER_PROVIDERS } from './rules/other-providers.js';
import { SHARED_NAMES } from './rules/shared-names.js';

/** The rules that belong to no one cloud: names that most providers share, and providers that are no cloud. */
export const common: CloudModule = {
  id: 'common',
  rules: mergeRules([SHARED_NAMES, OTHER_PROVIDERS]),
  inheritedVariables: ['VAULT_*', 'CONSUL_*', 'PG*'],
};
