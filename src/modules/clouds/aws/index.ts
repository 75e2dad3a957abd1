import { placeInBucket, STORE_PATH } from '../../../infra/store/cloud-store.js';
import type { CloudModule } from '../../../ports/cloud.js';
import { AWS_VARIABLES } from './identity/variables.js';
import { AWS_RULES } from './rules/index.js';
import { awsIdentity, awsScope, awsSettings } from './settings.js';

const STORE_URL = new RegExp(String.raw`^s3://([a-z\d][a-z\d.-]{1,61}[a-z\d])${STORE_PATH}(?:\?region=([a-z\d-]+))?$`);

export const aws: CloudModule = {
  id: 'aws',
  rules: AWS_RULES,
  providers: ['aws', 'awscc'],
  proposeScope(contents) {
    const regions = ['aws', 'awscc'].flatMap((name) => contents.valuesOf('provider', name, 'region'));
    return regions.length ? { regions } : undefined;
  },
  schema: { environment: awsSettings.keys, identity: awsIdentity.keys, scope: awsScope.keys },
  localFiles: ['identity.aws.tokenFile'],
  target: ({ identity }) => [awsIdentity.read(identity).aws?.roleArn],
  account(environment) {
    const role = awsSettings.read(environment).aws.roleArn ?? awsIdentity.read(environment.identity).aws?.roleArn;
    return role?.split(':')[4];
  },
  identityExample: '{ roleArn: "arn:aws:iam::ACCOUNT:role/driftwarden-plan", tokenFile: /var/run/secrets/oidc/aws }',
  inheritedVariables: ['AWS_*'],
  variables: AWS_VARIABLES,
  async load(turns, logs) {
    const [{ awsCloud }, { AwsClients }] = await Promise.all([import('./cloud.js'), import('./clients.js')]);
    return (environment, variables, isolated) =>
      awsCloud(
        new AwsClients(awsSettings.read(environment).aws, variables, isolated),
        turns,
        environment.logDelay,
        logs,
      );
  },
  eventQueues: (environment) =>
    (awsSettings.read(environment).aws.eventQueue ?? []).map((address) => ({
      address,
      open: async (parentEnv) => (await import('./audit/event-queue.js')).sqsQueue(address, parentEnv),
    })),
  loadPolicyWriter: async () => (await import('./policy/index.js')).AWS_POLICY,
  loadSavedLog: async () => (await import('./audit/reading.js')).SAVED_CLOUDTRAIL,
  async loadPriceList({ types, variables, cache }) {
    if (!types.some((type) => type.startsWith('aws_'))) return undefined;
    const [{ AwsClients }, { AwsPriceList }] = await Promise.all([import('./clients.js'), import('./prices/list.js')]);
    return new AwsPriceList(new AwsClients({ regions: [] }, variables), cache);
  },
  store: {
    form: 's3://BUCKET/PREFIX',
    parse(url) {
      const [, bucket, path = '', region] = STORE_URL.exec(url) ?? [];
      if (!bucket) return undefined;
      return {
        ...placeInBucket(`s3://${bucket}`, path),
        bucket,
        region,
        openBucket: async (env) => (await import('./storage/store-bucket.js')).s3Bucket(bucket, region, env),
      };
    },
  },
};
