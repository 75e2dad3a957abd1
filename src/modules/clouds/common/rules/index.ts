import { mergeRules } from '../../../../domain/cloud-rules.js';
import { GOOGLE_CHANGES } from './google.js';
import { KUBERNETES_CHANGES } from './kubernetes.js';
import { OTHER_PROVIDERS } from './other-providers.js';
import { SHARED_NAMES } from './shared-names.js';

export const COMMON_RULES = mergeRules([SHARED_NAMES, OTHER_PROVIDERS, GOOGLE_CHANGES, KUBERNETES_CHANGES]);
