import { mergeRules } from '../../../domain/cloud-rules.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { KUBERNETES_CHANGES } from './rules/changes.js';
import { KUBERNETES_RISK } from './rules/risk.js';

export const kubernetes: CloudModule = {
  id: 'kubernetes',
  providers: ['kubernetes'],
  rules: mergeRules([KUBERNETES_RISK, KUBERNETES_CHANGES]),
  inheritedVariables: ['KUBE*', 'HELM_*'],
};
