import { mergeRules } from '../../../domain/cloud-rules.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { GOOGLE_CHANGES } from './rules/changes.js';
import { GOOGLE_RISK } from './rules/risk.js';

/** Both providers name their types `google_*`. */
export const google: CloudModule = {
  id: 'google',
  providers: ['google', 'google-beta'],
  rules: mergeRules([GOOGLE_RISK, GOOGLE_CHANGES]),
  inheritedVariables: ['GOOGLE_*', 'CLOUDSDK_*'],
};
