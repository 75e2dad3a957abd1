import type { CloudModule } from '../../../ports/cloud.js';
import { GOOGLE_RULES } from './rules/index.js';

/** Both providers name their types `google_*`. */
export const google: CloudModule = { id: 'google', providers: ['google', 'google-beta'], rules: GOOGLE_RULES };
