import type { Environment } from '../ports/environment.js';
import { AwsClients } from './clouds/aws/clients.js';
import { awsCloud } from './clouds/aws/cloud.js';
import { azureCloud } from './clouds/azure/cloud.js';
import type { Cloud } from '../ports/cloud.js';
import { hasOwnIdentity, planVariables } from './clouds/index.js';
import { awsSettings } from './clouds/aws/settings.js';

/** Every cloud, read with the same settings as the plan. */
export function cloudsOf(environment: Environment, parentEnv: NodeJS.ProcessEnv): Cloud[] {
  const env = planVariables(environment, parentEnv);
  return [
    awsCloud(new AwsClients(awsSettings.read(environment).aws, env, hasOwnIdentity(environment))),
    azureCloud(env),
  ];
}
