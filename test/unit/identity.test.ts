import { parseConfig } from '../../src/config/load.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { describeSignIn, examineAwsIdentity } from '../../src/modules/clouds/aws/identity/identity.js';
import { allowsEverything } from '../../src/modules/clouds/aws/identity/broad-writes.js';
import { AzureClients } from '../../src/modules/clouds/azure/clients.js';
import { examineAzureIdentity } from '../../src/modules/clouds/azure/identity/identity.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import { signInSettings } from '../../src/modules/engines/terraform/run/sign-in.js';
import { scratchFolder } from '../support/cli.js';
import { policy } from '../support/plans.js';

const scratch = scratchFolder();
const GUID = '11111111-1111-4111-8111-111111111111';

const environmentWith = (settings) =>
  parseConfig(
    `environments:\n  a: { engine: terraform, repo: r, schedule: "@daily", owner: o, ${settings} }`,
    '/c/c.yaml',
  ).environments.get('a');

const WORKER = Object.fromEntries(
  [
    'AWS_ACCESS_KEY_ID',
    'AWS_SECRET_ACCESS_KEY',
    'AWS_SESSION_TOKEN',
    'AWS_PROFILE',
    'AWS_ROLE_ARN',
    'AWS_CONFIG_FILE',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_CONTAINER_CREDENTIALS_FULL_URI',
    'AWS_SHARED_CREDENTIALS_FILE',
    'ARM_CLIENT_ID',
    'ARM_CLIENT_SECRET',
    'ARM_OIDC_TOKEN',
    'ARM_ACCESS_KEY',
    'ARM_USE_CLI',
    'ARM_USE_MSI',
    'AZURE_FEDERATED_TOKEN_FILE',
    'AZURE_CLIENT_SECRET',
    'ACTIONS_ID_TOKEN_REQUEST_TOKEN',
    'IDENTITY_HEADER',
  ].map((name) => [name, 'of-the-worker']),
);

test.each([
  [
    'aws: { roleArn: "arn:aws:iam::111111111111:role/a", tokenFile: a.token }',
    { AWS_WEB_IDENTITY_TOKEN_FILE: '/c/a.token' },
  ],
  [`azure: { tenantId: ${GUID}, clientId: ${GUID}, tokenFile: a.token }`, { ARM_OIDC_TOKEN_FILE_PATH: '/c/a.token' }],
])("a plan with %s gets none of the worker's credentials, for either cloud", (identity, own) => {
  const environment = environmentWith(`passEnv: "A*", identity: { ${identity} }`);
  const variables = planVariables(environment, { ...WORKER, AWS_REGION: 'eu-west-1' });
  expect(Object.values(variables)).not.toContain('of-the-worker');
  expect(variables).toMatchObject({
    ...own,
    AWS_REGION: 'eu-west-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    ARM_USE_CLI: 'false',
  });
});

test("the cloud's name and the subscription reach the provider", () => {
  expect(planVariables(environmentWith(`azure: { cloud: USGovernment, subscriptionId: ${GUID} }`), {})).toMatchObject({
    ARM_ENVIRONMENT: 'usgovernment',
    ARM_SUBSCRIPTION_ID: GUID,
  });
});

test.each(['true', 'yes', '""'])('the waiver %s is no reason', (reason) => {
  expect(() => environmentWith(`identity: { waiver: ${reason} }`)).toThrow(/identity\.waiver must/);
});

async function settingsOf(code) {
  scratch.write('main.tf', code);
  const { folder } = scratch;
  return (await signInSettings({ checkout: folder, root: folder, data: folder }, [{ prefix: '', folder }])).slice(1);
}

const aws = (env, settings) => examineAwsIdentity(new AwsClients({ regions: [] }, env, true), settings);
const azure = (env, settings) => examineAzureIdentity(new AzureClients(env), settings);

// Each of these is refused before anything is called.
test.each([
  [aws, { AWS_ACCESS_KEY_ID: 'ASIA', AWS_SESSION_TOKEN: 't' }, '', 'does not show where it came from'],
  [aws, {}, 'provider "aws" {\n access_key = var.key\n}', 'provider "aws" sets access_key'],
  [aws, { AWS_ACCESS_KEY: 'AKIA' }, '', 'AWS_ACCESS_KEY holds a static key'],
  [aws, {}, 'provider "aws" {\n profile = "admin"\n}', 'sets profile'],
  [aws, {}, 'provider "aws" {\n access_key = null\n}', 'it has no AWS identity'],
  [azure, { ARM_CLIENT_CERTIFICATE_PATH: 'c.pfx' }, '', 'ARM_CLIENT_CERTIFICATE_PATH is a static secret'],
  [azure, { ARM_USE_OIDC: 'true', ARM_ACCESS_KEY: 'k' }, '', 'ARM_ACCESS_KEY is a static secret'],
  [azure, { ARM_USE_OIDC: 'true' }, 'provider "azurerm" {\n client_secret = "canary"\n}', 'sets client_secret'],
  [azure, {}, '', 'whoever is logged in to the Azure CLI'],
])('an identity that is not federated is refused: %#', async (examine, env, code, problem) => {
  const error = await examine(env, await settingsOf(code)).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'identity', message: expect.stringContaining(problem) });
  expect(error.message).not.toContain('canary');
});

test('a static key in a profile is refused', async () => {
  const AWS_SHARED_CREDENTIALS_FILE = scratch.write(
    'credentials',
    '[a]\naws_access_key_id=AKIA\naws_secret_access_key=s\n',
  );
  await expect(aws({ AWS_PROFILE: 'a', AWS_SHARED_CREDENTIALS_FILE }, [])).rejects.toThrow(
    'signs in with a static key',
  );
});

test("an instance role's credentials, which the SDK leaves unmarked, pass", () => {
  expect(describeSignIn({ accessKeyId: 'ASIA', secretAccessKey: 's', expiration: new Date() })).toBe('instance role');
});

test.each([
  [{ Action: '*', Resource: '*' }, true],
  [{ Action: '*', NotResource: 'arn:aws:s3:::audit/*' }, true],
  [{ Action: ['s3:Get*', 'iam:*'], Resource: 'arn:aws:iam::*:role/*' }, true],
  [{ NotAction: 'iam:*', Resource: '*' }, true],
  [{ Action: '*', Resource: 'arn:aws:s3:::state/*' }, false],
  [{ Action: 'iam:Get*', Resource: '*' }, false],
  [{ Effect: 'Deny', Action: '*', Resource: '*' }, false],
])('whether %j makes an administrator', (statement, expected) => {
  expect(allowsEverything(encodeURIComponent(policy({ Effect: 'Allow', ...statement })))).toBe(expected);
});
