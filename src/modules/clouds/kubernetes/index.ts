import type { CloudModule } from '../../../ports/cloud.js';
import { KUBERNETES_RULES } from './rules/index.js';

export const kubernetes: CloudModule = {
  id: 'kubernetes',
  providers: ['kubernetes'],
  rules: KUBERNETES_RULES,
  inheritedVariables: ['KUBE*', 'HELM_*'],
};
