import type { Environment } from '../ports/environment.js';
import { actionGroupNotifier } from './notifiers/action-group/notifier.js';
import { AwsClients } from './clouds/aws/clients.js';
import { awsCloud } from './clouds/aws/cloud.js';
import { azureCloud } from './clouds/azure/cloud.js';
import { BICEP } from './engines/bicep/engine.js';
import type { Cloud } from '../ports/cloud.js';
import type { Engine, EngineSession, SessionContext } from '../ports/engine.js';
import type { GitHost } from '../ports/git-host.js';
import { githubHost } from './git-hosts/github/host.js';
import { issueNotifier } from './notifiers/issue/notifier.js';
import type { Notifier, NotifierFactory } from '../ports/notifier.js';
import { hasOwnIdentity, planVariables } from './clouds/index.js';
import { slackNotifier } from './notifiers/slack/notifier.js';
import { TERRAFORM } from './engines/terraform/engine.js';
import { TERRAGRUNT } from './engines/terragrunt/engine.js';
import { webhookNotifier } from './notifiers/webhook/notifier.js';
import { awsSettings } from './clouds/aws/settings.js';
import { githubSettings } from './git-hosts/github/settings.js';

export const ENGINES: Record<Environment['engine'], Engine> = {
  terraform: TERRAFORM,
  opentofu: TERRAFORM,
  terragrunt: TERRAGRUNT,
  bicep: BICEP,
};

const NOTIFIERS: Record<string, NotifierFactory> = {
  issue: issueNotifier,
  slack: slackNotifier,
  webhook: webhookNotifier,
  actionGroup: actionGroupNotifier,
};

export function openSession(context: SessionContext): EngineSession {
  return ENGINES[context.environment.engine].openSession(context);
}

/** Every cloud, read with the same settings as the plan. */
export function cloudsOf(environment: Environment, parentEnv: NodeJS.ProcessEnv): Cloud[] {
  const env = planVariables(environment, parentEnv);
  return [
    awsCloud(new AwsClients(awsSettings.read(environment).aws, env, hasOwnIdentity(environment))),
    azureCloud(env),
  ];
}

/** The channels that it uses, by their keys in `notify`. */
export function notifiersOf(environment: Environment, parentEnv: NodeJS.ProcessEnv): Map<string, Notifier> {
  return new Map(
    Object.entries(NOTIFIERS).flatMap(([channel, make]): [string, Notifier][] => {
      const notifier = make(environment, parentEnv);
      return notifier ? [[channel, notifier]] : [];
    }),
  );
}

/** Where its pull requests go, if anywhere. */
export function gitHostOf(environment: Environment, parentEnv: NodeJS.ProcessEnv): GitHost | undefined {
  const { github } = githubSettings.read(environment);
  return github && githubHost(github, parentEnv);
}
