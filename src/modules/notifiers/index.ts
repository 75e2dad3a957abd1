import type { NotifierModule } from '../../ports/notifier.js';
import { actionGroup } from './action-group/index.js';
import { issue } from './issue/index.js';
import { slack } from './slack/index.js';
import { webhook } from './webhook/index.js';

export const NOTIFIERS: NotifierModule[] = [issue, slack, webhook, actionGroup];
