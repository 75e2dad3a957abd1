import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { jest } from '@jest/globals';
import { until } from '../../sandbox/processes.js';
import { parseConfig } from '../../src/config/load.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { describeSignIn, examineAwsIdentity } from '../../src/modules/clouds/aws/identity/identity.js';
import { allowsEverything, broadWritesIn } from '../../src/modules/clouds/aws/identity/broad-writes.js';
import { AzureClients } from '../../src/modules/clouds/azure/clients.js';
import { broadWritesIn as azureWritesIn } from '../../src/modules/clouds/azure/identity/roles.js';
import { examineAzureIdentity } from '../../src/modules/clouds/azure/identity/identity.js';
import { keepSignInFresh, planVariables } from '../../src/modules/clouds/index.js';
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

test.each([
  [{ Action: ['ec2:Describe*', 'ec2:*'], Resource: '*' }, ['ec2:*']],
  [{ Action: '*:Delete*', Resource: '*' }, ['*:Delete*']],
  [{ Action: 'S3:*object', Resource: 'arn:aws:s3:::state/*' }, ['S3:*object']],
  [{ Action: 'iam:PassRole', Resource: 'arn:aws:iam::111111111111:role/a' }, ['iam:PassRole']],
  [{ Action: 'iam:Put*Policy', Resource: 'arn:aws:iam::111111111111:role/a' }, ['iam:Put*Policy']],
  [{ Action: 'ec2:TerminateInstances', Resource: 'arn:aws:ec2:*:*:instance/*' }, ['ec2:TerminateInstances']],
  [{ Action: 's3:PutObject', Resource: 'arn:aws:s3:::*/*' }, ['s3:PutObject']],
  [{ Action: 's3:PutObject', NotResource: 'arn:aws:s3:::audit/*' }, ['s3:PutObject']],
  [{ NotAction: 'iam:*', Resource: 'arn:aws:s3:::a' }, ['every action that its NotAction does not name']],
  [{ Action: ['s3:PutObject', 's3:DeleteObject'], Resource: 'arn:aws:s3:::state/*' }, []],
  [{ Action: 's3:*Object', Resource: 'arn:aws:s3:::state/*.tflock' }, []],
  [{ Action: 'dynamodb:PutItem', Resource: 'arn:aws:dynamodb:*:*:table/locks' }, []],
  [{ Action: ['sts:AssumeRole', 'kms:Decrypt', 'kms:GenerateDataKey*', 'apigateway:GET'], Resource: '*' }, []],
  [{ Effect: 'Deny', Action: 'ec2:*', Resource: '*' }, []],
])('the broad writes of %j are %j', (statement, expected) => {
  expect(broadWritesIn(encodeURIComponent(policy({ Effect: 'Allow', ...statement })))).toEqual(expected);
});

const GROUP = `/subscriptions/${GUID}/resourceGroups/a`;
const ACCOUNT = `${GROUP}/providers/Microsoft.Storage/storageAccounts/a`;
const BLOB_WRITE = 'Microsoft.Storage/storageAccounts/blobServices/containers/blobs/write';

test.each([
  [{ actions: ['*/read', 'Microsoft.Network/*'] }, GROUP, true],
  [{ actions: ['Microsoft.Search/searchServices/*'] }, GROUP, true],
  [{ actions: ['Microsoft.Compute/virtualMachines/runCommand/action'] }, GROUP, true],
  [{ actions: ['*'], notActions: ['*/write', '*/delete'] }, GROUP, true],
  [{ actions: ['Microsoft.Storage/storageAccounts/*'] }, ACCOUNT, true],
  [{ actions: ['Microsoft.Authorization/roleAssignments/write'] }, ACCOUNT, true],
  [{ dataActions: [BLOB_WRITE] }, GROUP, true],
  [{ dataActions: [BLOB_WRITE] }, ACCOUNT, false],
  [{ actions: ['*'], notActions: ['*/Write', '*/Delete', '*/Action'] }, GROUP, false],
  [{ actions: ['*/read', 'Microsoft.Support/*', 'Microsoft.Storage/storageAccounts/listKeys/action'] }, GROUP, false],
])("whether Azure's %j at %s writes broadly", (permission, scope, expected) => {
  expect(azureWritesIn([permission], scope).length > 0).toBe(expected);
});

test("without a region, sign-in goes to the partition of the role's ARN", () => {
  const env = { AWS_ROLE_ARN: 'arn:aws-us-gov:iam::111111111111:role/a' };
  expect(new AwsClients({ regions: [] }, env, true).globalRegion).toBe('us-gov-west-1');
});

describe('in a GitHub Actions job', () => {
  let issued = 0;
  const service = createServer(({ url }, response) => {
    if (url.startsWith('/refusing')) response.writeHead(403).end('{}');
    else response.end(JSON.stringify({ value: `token-${++issued}` }));
  });
  beforeAll(() => once(service.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => service.close().closeAllConnections());
  afterEach(() => jest.restoreAllMocks());

  const variablesFrom = (path) =>
    planVariables(environmentWith('identity: { aws: { roleArn: "arn:aws:iam::111111111111:role/a" } }'), {
      ACTIONS_ID_TOKEN_REQUEST_URL: `http://127.0.0.1:${(service.address() as AddressInfo).port}${path}`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'of-the-job',
    });

  test("AWS's token is in a private file that is renewed long before it expires", async () => {
    const timer = jest.spyOn(globalThis, 'setInterval');
    const variables = variablesFrom('/token');
    expect(Object.values(variables)).not.toContain('of-the-job');
    await keepSignInFresh(variables);
    const file = variables.AWS_WEB_IDENTITY_TOKEN_FILE;
    expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual(['token-1', 0o600]);
    const [renew] = timer.mock.calls.find(([, delay]) => delay === 60_000);
    renew();
    await until('the next token', () => readFileSync(file, 'utf8') === 'token-2');
  });

  test('a refusal by the token service is named', async () => {
    await expect(keepSignInFresh(variablesFrom('/refusing'))).rejects.toThrow(
      'token service gave no token, with status 403',
    );
  });
});
