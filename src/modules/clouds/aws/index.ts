import { AWS_RULES } from './rules/index.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { AWS_VARIABLES } from './identity/variables.js';
import { awsIdentity, awsScope, awsSettings } from './settings.js';

export const aws: CloudModule = {
  id: 'aws',
  rules: AWS_RULES,
  schema: { environment: awsSettings.keys, identity: awsIdentity.keys, scope: awsScope.keys },
  localFiles: ['identity.aws.tokenFile'],
  target: ({ identity }) => [awsIdentity.read(identity).aws?.roleArn],
  account(environment) {
    const role = awsSettings.read(environment).aws.roleArn ?? awsIdentity.read(environment.identity).aws?.roleArn;
    return role?.split(':')[4];
  },
  variables: AWS_VARIABLES,
  async load() {
    const [{ awsCloud }, { AwsClients }] = await Promise.all([import('./cloud.js'), import('./clients.js')]);
    return (environment, variables, isolated) =>
      awsCloud(new AwsClients(awsSettings.read(environment).aws, variables, isolated));
  },
};
