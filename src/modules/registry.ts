import type { Environment } from '../ports/environment.js';
import { AwsClients } from './clouds/aws/clients.js';
import { awsCloud } from './clouds/aws/cloud.js';
import { azureCloud } from './clouds/azure/cloud.js';
import { BICEP } from './engines/bicep/engine.js';
import type { Cloud } from '../ports/cloud.js';
import type { Engine, EngineSession, SessionContext } from '../ports/engine.js';
import { hasOwnIdentity, planVariables } from './clouds/index.js';
import { TERRAFORM } from './engines/terraform/engine.js';
import { TERRAGRUNT } from './engines/terragrunt/engine.js';
import { awsSettings } from './clouds/aws/settings.js';

export const ENGINES: Record<Environment['engine'], Engine> = {
  terraform: TERRAFORM,
  opentofu: TERRAFORM,
  terragrunt: TERRAGRUNT,
  bicep: BICEP,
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
