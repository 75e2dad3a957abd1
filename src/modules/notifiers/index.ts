import { listChannels } from '../../domain/notify/routes.js';
import type { Environment } from '../../ports/environment.js';
import type { Notifier, NotifierModule } from '../../ports/notifier.js';
import { planVariables } from '../clouds/index.js';
import { openGitHost } from '../git-hosts/index.js';
import { actionGroup } from './action-group/index.js';
import { issue } from './issue/index.js';
import { pagerDuty } from './pager-duty/index.js';
import { slack } from './slack/index.js';
import { teams } from './teams/index.js';
import { webhook } from './webhook/index.js';

export const NOTIFIERS: NotifierModule[] = [issue, slack, webhook, actionGroup, teams, pagerDuty];

/** The channels that an environment uses, by their keys below `notify`. */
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
  for (const { name, kind, settings } of listChannels(environment.notify)) {
    const module = NOTIFIERS.find(({ id }) => id === kind);
    if (module) channels.set(name, await module.open(settings, context));
  }
  return channels;
}
