import type { Environment } from '../../ports/environment.js';
import type { Notifier, NotifierModule } from '../../ports/notifier.js';
import { planVariables } from '../clouds/index.js';
import { openGitHost } from '../git-hosts/index.js';
import { actionGroup } from './action-group/index.js';
import { issue } from './issue/index.js';
import { slack } from './slack/index.js';
import { webhook } from './webhook/index.js';

export const NOTIFIERS: NotifierModule[] = [issue, slack, webhook, actionGroup];

/** The channels that an environment uses, by their keys in `notify`. */
export async function openNotifiers(
  environment: Environment,
  parentEnv: NodeJS.ProcessEnv,
): Promise<Map<string, Notifier>> {
  const context = {
    environment,
    parentEnv,
    planVariables: planVariables(environment, parentEnv),
    gitHost: await openGitHost(environment, parentEnv),
  };
  const channels = new Map<string, Notifier>();
  for (const module of NOTIFIERS) {
    const notifier = await module.open(context);
    if (notifier) channels.set(module.id, notifier);
  }
  return channels;
}
