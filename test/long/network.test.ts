// Every client against a real proxy that asks for a password and inspects TLS. Only the proxy knows the `.test` names.
import { createHash, randomBytes } from 'node:crypto';
import dns from 'node:dns';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { jest } from '@jest/globals';
import getPort from 'get-port';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { STORE } from '../../sandbox/aws/roles.js';
import { createCertificate } from '../../sandbox/azure/certificate.js';
import { AzureCloud, SUBSCRIPTION } from '../../sandbox/azure/cloud.js';
import { accessToken } from '../../sandbox/azure/entra.js';
import { startAzurite } from '../../sandbox/azurite.js';
import { GitHubServer } from '../../sandbox/github/server.js';
import { HookServer } from '../../sandbox/hooks/server.js';
import { serve } from '../../sandbox/loopback.js';
import { OidcServer } from '../../sandbox/oidc.js';
import { PriceServer } from '../../sandbox/prices/server.js';
import { CompanyProxy } from '../../sandbox/proxy.js';
import { startTemporalFront } from '../../sandbox/temporal-front.js';
import { Provider } from '../../src/console/access/provider.js';
import { gitRunner } from '../../src/infra/git/git.js';
import { fetchWith } from '../../src/infra/http/fetch.js';
import { SecretUrl } from '../../src/infra/http/secret-url.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { AwsPriceList } from '../../src/modules/clouds/aws/prices/list.js';
import { s3Bucket } from '../../src/modules/clouds/aws/storage/store-bucket.js';
import { AzureClients } from '../../src/modules/clouds/azure/clients.js';
import { AzurePriceList } from '../../src/modules/clouds/azure/prices/list.js';
import { blobContainer } from '../../src/modules/clouds/azure/storage/store-container.js';
import { githubHost } from '../../src/modules/git-hosts/github/host.js';
import { actionGroupNotifier } from '../../src/modules/notifiers/action-group/notifier.js';
import { slackNotifier } from '../../src/modules/notifiers/slack/notifier.js';
import { webhookNotifier } from '../../src/modules/notifiers/webhook/notifier.js';
import { driftwarden } from '../support/cli.js';
import { startGitServer } from '../support/git-server.js';
import { journey } from '../support/journey.js';
import { data, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/ops`;
const ACTION_GROUP = `${GROUP}/providers/Microsoft.Insights/actionGroups/oncall`;
const API_KEY = 'temporal-key';
const GIT_TOKEN = 'git-token';
const { signal } = new AbortController();

let proxy: CompanyProxy;
let aws, azure, github, hooks, oidc, prices, portal, gitServer, front, repository;
/** The names that a client in this process tried to resolve itself. No lookup leaves the process. */
const lookups = [];

afterAll(() => {
  for (const server of [github, hooks, oidc, prices, portal, front]) server?.stop();
  gitServer?.close();
});

const stack = useStack(async () => {
  const { folder, env } = stack.machine;
  [aws, azure, github, hooks, prices, oidc] = await Promise.all([
    AwsCloud.start(folder),
    AzureCloud.start(folder),
    GitHubServer.start(),
    HookServer.start(),
    PriceServer.start(),
    OidcServer.start({}, 'http://127.0.0.1'),
    stack.startTemporal(),
  ]);
  stack.cloud = aws;
  stack.azure = azure;
  aws.exceptions.set('sts:AssumeRole', true);
  front = await startTemporalFront(env.TEMPORAL_ADDRESS, await createCertificate(folder, '127.0.0.1'), API_KEY);
  // AWS's sign-on portal, and the metadata of an Azure cloud whose sign-in host the proxy forbids.
  portal = await serve(async ({ url }, response) => {
    const metadata = { resourceManager: 'https://azure.test', authentication: { loginEndpoint: 'https://other.test' } };
    const roleCredentials = { accessKeyId: 'sso', secretAccessKey: 'a', sessionToken: 'b', expiration: 4e12 };
    const body = url.startsWith('/metadata') ? metadata : { roleCredentials };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  repository = stack.repository('prod', { 'main.tf': s3Backend('prod') + data('a', 1) });
  await repository.apply({ env: aws.variables('pipeline') });
  repository.commit({ 'main.tf': s3Backend('prod') + data('a', 2) });
  gitServer = await startGitServer(repository, GIT_TOKEN);
  await azure.put('pipeline', GROUP, { location: 'westeurope' });
  const properties = { enabled: true, emailReceivers: [{ name: 'lee', emailAddress: 'lee@example.com' }] };
  await azure.put('pipeline', ACTION_GROUP, { location: 'global', properties });
  const account = await startAzurite(folder, azure.certificateFile);

  proxy = await CompanyProxy.start(folder, {
    'aws.test': aws.endpoint,
    [`${STORE.BUCKET}.aws.test`]: `${aws.endpoint}/${STORE.BUCKET}`,
    'sso.test': portal.origin,
    'azure.test': `https://${azure.host}`,
    'account.blob.test': account,
    'github.test': new URL(github.settings.apiUrl).origin,
    'git.test': new URL(gitServer.url).origin,
    'hooks.test': new URL(hooks.env.SLACK_WEBHOOK_URL).origin,
    'oidc.test': oidc.settings.issuer,
    'prices.test': prices.endpoint,
    'temporal.test': `https://${front.address}`,
  });

  const { lookup } = dns;
  jest.spyOn(dns, 'lookup').mockImplementation((name, ...rest) => {
    if (name === '127.0.0.1') return lookup(name, ...rest);
    lookups.push(name);
    process.nextTick(rest.at(-1), Object.assign(new Error(`${name} is unknown`), { code: 'ERR_NO_SUCH_NAME' }));
  });

  const authorization = `Bearer ${accessToken('pipeline', 'https://storage.azure.com')}`;
  const headers = { authorization, 'x-ms-version': '2023-11-03' };
  await fetchWith(azure.settings())(`${account}/records?restype=container`, { method: 'PUT', headers });
});

const network = (more = {}) => ({
  HTTPS_PROXY: proxy.url(),
  http_proxy: proxy.url(),
  NODE_EXTRA_CA_CERTS: proxy.authorityFile,
  ...more,
});

const renamed = (url, name) => url.replace(/^http:\/\/[\d.:]+/, name);

function awsVariables(env, endpoint = 'https://aws.test') {
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION } = aws.variables('planner');
  return { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL: endpoint, ...env };
}

function azureVariables(env) {
  const identity = { ...azure.variables('contributor'), SSL_CERT_FILE: '', NODE_EXTRA_CA_CERTS: '' };
  return { ...identity, ARM_METADATA_HOSTNAME: 'azure.test', ...env };
}

const provider = (env) => {
  const settings = {
    ...oidc.settings,
    issuer: 'https://oidc.test',
    scopes: 'openid',
    nameClaim: 'email',
    groupsClaim: 'groups',
  };
  return new Provider(settings, oidc.env.OIDC_SECRET, 'http://127.0.0.1/auth/callback', fetchWith(env));
};

/** Each client: what it is, the requests that the proxy must see, and a use of it that checks its answer. */
const CLIENTS = [
  [
    'the AWS SDK',
    ['POST aws.test/'],
    async (env) => {
      const caller = await new AwsClients({ regions: [] }, awsVariables(env), true).caller();
      expect(caller.arn).toContain('assumed-role');
    },
  ],
  [
    "AWS's sign-in with a token, then a role",
    ['POST aws.test/', 'POST aws.test/'],
    async (env) => {
      const { roleArn, tokenFile } = aws.federation('planner');
      const identity = { AWS_ACCESS_KEY_ID: '', AWS_ROLE_ARN: roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile };
      const clients = new AwsClients({ regions: [], roleArn }, awsVariables({ ...env, ...identity }), true);
      expect(await clients.credentials()).toHaveProperty('sessionToken');
    },
  ],
  [
    "AWS's single sign-on",
    ['GET sso.test/federation/credentials'],
    async (env) => {
      const start = 'https://sso.test/start';
      const cache = join(stack.folder, '.aws/sso/cache');
      mkdirSync(cache, { recursive: true });
      const token = JSON.stringify({ accessToken: 'token', expiresAt: '2100-01-01T00:00:00Z' });
      writeFileSync(join(cache, `${createHash('sha1').update(start).digest('hex')}.json`), token);
      const profile = `[profile sso]\nsso_start_url=${start}\nsso_region=us-east-1\nsso_account_id=1\nsso_role_name=r\n`;
      const identity = { AWS_ACCESS_KEY_ID: '', AWS_PROFILE: 'sso', AWS_CONFIG_FILE: join(stack.folder, 'sso') };
      writeFileSync(identity.AWS_CONFIG_FILE, profile);
      Object.assign(process.env, { HOME: stack.folder, AWS_CONFIG_FILE: identity.AWS_CONFIG_FILE });
      const clients = new AwsClients({ regions: [] }, awsVariables({ ...env, ...identity }, 'https://sso.test'), true);
      expect((await clients.credentials()).accessKeyId).toBe('sso');
    },
  ],
  [
    'the S3 store, with an object so large that the SDK asks before it sends',
    ['POST aws.test/', `PUT ${STORE.BUCKET}.aws.test/${STORE.PREFIX}/large`],
    async (env) => {
      const { roleArn, tokenFile } = aws.federation('worker');
      const identity = { AWS_ROLE_ARN: roleArn, AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile };
      Object.assign(process.env, { AWS_ENDPOINT_URL: 'https://aws.test', AWS_REGION: 'us-east-1', ...identity });
      const bucket = s3Bucket(STORE.BUCKET, undefined, env);
      const content = randomBytes(2_200_000);
      await bucket.put(`${STORE.PREFIX}/large`, content);
      expect((await bucket.get(`${STORE.PREFIX}/large`)).content.equals(content)).toBe(true);
    },
  ],
  [
    "AWS's prices",
    ['POST prices.test/'],
    async (env) => {
      const list = new AwsPriceList(new AwsClients({ regions: [] }, awsVariables(env, 'https://prices.test'), true));
      expect(
        await list.fetch({ ServiceCode: 'AmazonEC2', regionCode: 'us-east-1', instanceType: 't3.micro' }, signal),
      ).not.toEqual([]);
    },
  ],
  [
    "Azure's sign-in and SDK",
    [expect.stringMatching(/^POST azure.test\/.*\/token$/), `GET azure.test${GROUP}`],
    async (env) => {
      const group = await new AzureClients(azureVariables(env)).get(GROUP, { 'api-version': '2024-01-01' });
      expect(group.location).toBe('westeurope');
    },
  ],
  [
    'the Blob store',
    ['PUT account.blob.test/records/a', 'GET account.blob.test/records/a'],
    async (env) => {
      const container = blobContainer('https://account.blob.test/records', azureVariables(env));
      await container.put('a', Buffer.from('kept'));
      expect(String((await container.get('a')).content)).toBe('kept');
    },
  ],
  [
    "Azure's prices",
    ['GET prices.test/api/retail/prices'],
    async (env) => {
      const list = new AzurePriceList({ url: renamed(prices.azureUrl, 'https://prices.test') }, undefined, env);
      expect(await list.fetch({ serviceName: 'Virtual Machines' }, signal)).not.toEqual([]);
    },
  ],
  [
    'the action group',
    [`GET azure.test${ACTION_GROUP}`],
    async (env) => {
      const notifier = actionGroupNotifier({ id: ACTION_GROUP }, { planVariables: azureVariables(env) });
      expect((await notifier.examine([], signal)).found).toContain('1 receiver');
    },
  ],
  [
    'GitHub',
    [expect.stringMatching(/^GET github.test.*\/repos\//)],
    async (env) => {
      const settings = { ...github.settings, apiUrl: renamed(github.settings.apiUrl, 'https://github.test') };
      const host = githubHost(settings, { ...github.env, ...env }, { request: 60_000, step: 60_000, backOff: 1 });
      expect(await host.issues({}).examine([], signal)).toHaveProperty('found');
    },
  ],
  [
    'Slack',
    [expect.stringMatching(/^POST hooks.test/)],
    async (env) => {
      const parentEnv = { ...env, URL: renamed(hooks.env.SLACK_WEBHOOK_URL, 'https://hooks.test') };
      expect(await slackNotifier({ urlEnv: 'URL' }, { parentEnv }).examine([], signal)).toHaveProperty('found');
    },
  ],
  [
    'a webhook',
    ['HEAD hooks.test/'],
    async (env) => {
      const parentEnv = { ...hooks.env, ...env, URL: 'https://hooks.test/webhook' };
      const notifier = webhookNotifier({ urlEnv: 'URL', secretEnv: 'DRIFTWARDEN_WEBHOOK_SECRET' }, { parentEnv });
      expect(await notifier.examine([], signal)).toHaveProperty('found');
    },
  ],
  [
    "the console's sign-in",
    ['GET oidc.test/.well-known/openid-configuration', 'GET oidc.test/jwks', 'POST oidc.test/token'],
    async (env) => {
      const client = provider(env);
      const token = await oidc.tokenWith({ iss: 'https://oidc.test', sub: 'lee' });
      expect((await client.verifyToken(token)).name).toBe('lee');
      const attempt = { state: 'state', nonce: 'nonce', verifier: 'v'.repeat(43) };
      await client.begin(attempt, false);
      const query = `?code=unknown&state=${attempt.state}&iss=https://oidc.test`;
      await expect(client.finish(query, attempt)).rejects.toThrow('invalid_grant');
    },
  ],
];

async function seenDuring(work) {
  const before = proxy.seen.length;
  lookups.length = 0;
  await work();
  return proxy.seen.slice(before);
}

async function failureOf(work) {
  const error = await work.then(
    () => new Error('It worked.'),
    (thrown) => thrown,
  );
  expect(inspect(error, { depth: 20 })).not.toMatch(/canary/);
  // A refusal under this name would be reported as a missing identity.
  expect(error.name === 'CredentialsProviderError' && /proxy/.test(error.message)).toBe(false);
  return error.message;
}

describe.each(CLIENTS)('%s', (_, requests, use) => {
  test('goes through the proxy', async () => {
    expect(await seenDuring(() => use(network()))).toEqual(expect.arrayContaining(requests));
    expect(lookups).toEqual([]);
  });

  test('goes direct under no_proxy', async () => {
    expect(await seenDuring(() => failureOf(use(network({ no_proxy: '.test' }))))).toEqual([]);
    expect(lookups[0]).toMatch(/\.test$/);
  });

  test('names a wrong password, and an authority that is not trusted', async () => {
    const messages = await Promise.all([
      failureOf(use(network({ HTTPS_PROXY: proxy.url('canary-wrong') }))),
      failureOf(use(network({ NODE_EXTRA_CA_CERTS: undefined }))),
    ]);
    expect(messages).toEqual([
      expect.stringContaining('The proxy in HTTPS_PROXY refused the user and password (407)'),
      expect.stringMatching(/certificate of .* is not trusted .* NODE_EXTRA_CA_CERTS or SSL_CERT_FILE/),
    ]);
  });
});

const callerAt = (endpoint, env) => new AwsClients({ regions: [] }, awsVariables(env, endpoint), true).caller();

test.each(['SSL_CERT_FILE', 'AWS_CA_BUNDLE'])('%s names the authority too', async (variable) => {
  const env = { HTTPS_PROXY: proxy.url(), [variable]: proxy.authorityFile };
  expect(await callerAt('https://aws.test', env)).toHaveProperty('arn');
  expect(await failureOf(callerAt('https://aws.test', { ...env, [variable]: '/nowhere' }))).toContain(
    `${variable} names /nowhere`,
  );
});

test("a host that the proxy forbids is not taken for the host's own refusal", async () => {
  expect(await failureOf(callerAt('https://other.test', network()))).toBe(
    'The proxy in HTTPS_PROXY does not allow other.test (403). Have it allowed, or add it to NO_PROXY.',
  );
  const message = await failureOf(new SecretUrl('URL', network({ URL: 'https://canary.test/a' })).reach(signal));
  expect(message).toContain('does not allow its host (403)');
});

test("Azure's sign-in and the Blob store name a host that the proxy forbids", async () => {
  const clients = new AzureClients(azureVariables(network({ ARM_METADATA_HOSTNAME: 'sso.test' })));
  expect(await failureOf(clients.claims())).toContain('does not allow other.test (403)');
  const container = blobContainer('https://other.blob.test/records', azureVariables(network()));
  expect(await failureOf(container.get('a'))).toContain('does not allow other.blob.test (403)');
});

test('a proxy that is down is named', async () => {
  const url = `http://worker:canary@127.0.0.1:${await getPort()}`;
  for (const target of ['https://hooks.test', 'http://hooks.test'])
    expect(await failureOf(fetchWith({ https_proxy: url, http_proxy: url })(target))).toMatch(
      /^Could not connect to the proxy in https?_proxy \(ECONNREFUSED\)/,
    );
});

test('plain http goes through the proxy for http', async () => {
  const both = (env) => [callerAt('http://aws.test', env), fetchWith(env)('http://oidc.test/jwks')];
  const seen = await seenDuring(() => Promise.all(both({ HTTP_PROXY: proxy.url() })));
  expect(seen.sort()).toEqual(['GET oidc.test/jwks', 'POST aws.test/']);
  const refusal = expect.stringContaining('The proxy in HTTP_PROXY refused the user and password (407)');
  expect(await Promise.all(both({ HTTP_PROXY: proxy.url('canary-wrong') }).map(failureOf))).toEqual([refusal, refusal]);
});

/** A program's lookups cannot be caught. To a proxy's rules this address is not loopback, yet it reaches this machine. */
const unproxied = (address) => address.replace('127.0.0.1', '0.0.0.0');

describe('git', () => {
  const list = (url, env) => {
    const git = gitRunner({ PATH: process.env.PATH, HOME: stack.folder, ...env }, signal, {
      url,
      token: () => Promise.resolve(GIT_TOKEN),
    });
    return git('ls-remote', { operands: [url] });
  };

  test('goes direct to loopback, and under NO_PROXY', async () => {
    const seen = await seenDuring(async () => {
      expect(await list(gitServer.url, network())).toContain('refs/heads/main');
      expect(await list(unproxied(gitServer.url), network({ NO_PROXY: '0.0.0.0' }))).toContain('refs/heads/main');
    });
    expect(seen).toEqual([]);
  });

  test.each([
    ['a wrong password', 'git.test', () => ({ HTTPS_PROXY: proxy.url('canary-wrong') }), /407.*HTTPS_PROXY/],
    ['a forbidden host', 'other.test', () => ({}), /403.*NO_PROXY/],
    ['an untrusted authority', 'git.test', () => ({ NODE_EXTRA_CA_CERTS: undefined }), /certificate.*NODE_EXTRA_CA/],
  ])('names %s', async (_, host, settings, message) => {
    expect(await failureOf(list(`https://${host}/.git`, network(settings())))).toMatch(message);
  });
});

describe('the product', () => {
  const step = journey();
  const temporal = { TEMPORAL_ADDRESS: 'temporal.test:7233', TEMPORAL_API_KEY: API_KEY };
  const run = (more, ...args) => driftwarden(args, { cwd: stack.folder, env: { ...stack.machine.env, ...more } });
  let direct;

  step(
    'a worker and the CLI check a root with Temporal, git, the state and the identity behind the proxy',
    async () => {
      direct = stack.machine.env.TEMPORAL_ADDRESS;
      // The stack's own client keeps the server's address, which starting a worker replaces.
      stack.client();
      Object.assign(stack.workerEnv, network(temporal), { GIT_TOKEN });
      stack.environment('prod', {
        repo: 'https://git.test/.git',
        repoTokenEnv: 'GIT_TOKEN',
        identity: { aws: aws.federation('planner') },
        env: {
          AWS_ENDPOINT_URL: 'https://aws.test',
          AWS_ENDPOINT_URL_STS: 'https://aws.test',
          AWS_REGION: 'us-east-1',
        },
      });
      const seen = await seenDuring(async () => {
        await stack.start();
        const result = await run(network(temporal), 'check', 'prod', '--wait', '--json');
        expect(result.json()).toMatchObject({ verdict: 'drift', findings: [{ address: 'terraform_data.a' }] });
        stack.printed += result.all;
      });
      const calls = ['PollActivityTaskQueue', 'ExecuteMultiOperation'].map((name) =>
        expect.stringMatching(`temporal.test/.*${name}`),
      );
      expect(seen).toEqual(
        expect.arrayContaining([...calls, 'GET git.test/.git/info/refs', 'GET aws.test/state/prod.tfstate']),
      );
    },
  );

  step("an environment's own proxy is used, and its refusal is named without the password", async () => {
    const { env } = stack.config.environments.prod;
    stack.environment('prod', { env: { ...env, https_proxy: proxy.url('canary-wrong') } });
    const report = await stack.check('prod');
    expect(report).toMatchObject({ verdict: 'unknown', error: { message: expect.stringMatching(/407.*HTTPS_PROXY/) } });
    expect((await stack.historyText()) + stack.printed + stack.storedText()).not.toContain('canary');
  });

  step.each([
    ['a wrong password', () => ({ HTTPS_PROXY: proxy.url('canary-wrong') }), 'refused the user and password (407)'],
    ['a forbidden host', () => ({ TEMPORAL_ADDRESS: 'other.test' }), 'does not allow other.test:7233 (403)'],
    ['an untrusted authority', () => ({ NODE_EXTRA_CA_CERTS: undefined }), 'NODE_EXTRA_CA_CERTS or SSL_CERT_FILE'],
  ])("Temporal's client names %s", async (_, settings, message) => {
    const result = await run(network({ ...temporal, ...settings() }), 'status');
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(result.all).not.toContain('canary');
  });

  step('NO_PROXY keeps a worker out of the proxy, and up needs none for its own server', async () => {
    const seen = async (command, env) => {
      await stack.stopWorker();
      stack.workerEnv = { https_proxy: proxy.url(), http_proxy: proxy.url(), ...env };
      return seenDuring(() => stack.start(command));
    };
    expect(await seen('worker', { TEMPORAL_ADDRESS: unproxied(direct), no_proxy: '0.0.0.0' })).toEqual([]);
    expect(await seen('up', { TEMPORAL_ADDRESS: undefined })).toEqual([]);
  });
});
