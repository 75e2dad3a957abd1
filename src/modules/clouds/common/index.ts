import type { CloudModule } from '../../../ports/cloud.js';
import { COMMON_RULES } from './rules/index.js';

/** The rules that belong to no one cloud: names that most providers share, and providers that are no cloud. */
export const common: CloudModule = {
  id: 'common',
  rules: COMMON_RULES,
  inheritedVariables: ['VAULT_*', 'CONSUL_*', 'PG*', 'GOOGLE_*', 'CLOUDSDK_*', 'KUBE*', 'HELM_*'],
};
