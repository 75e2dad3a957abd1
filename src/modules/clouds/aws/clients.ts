import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { fromIni, fromNodeProviderChain, fromTemporaryCredentials, fromTokenFile } from '@aws-sdk/credential-providers';
import { messageOf, UserError } from '../../../domain/errors.js';
import { MINUTE, SECOND } from '../../../domain/time.js';
import { NetworkAgent } from '../../../infra/http/agent.js';
import type { Variables } from '../../../infra/process/environment.js';
import { globalRegion } from './audit/resource-match.js';
import { keepJobTokenFresh } from './identity/job-token.js';
import type { AwsSettings } from './settings.js';

export type Credentials = Awaited<ReturnType<ReturnType<typeof fromTokenFile>>>;
type Provider = () => Promise<Credentials>;

/** A service's name as it is written in `AWS_ENDPOINT_URL_<service>`. */
type AwsService =
  | 'CLOUDTRAIL'
  | 'STS'
  | 'IAM'
  | 'DYNAMODB'
  | 'EC2'
  | 'S3'
  | 'ECR'
  | 'ROUTE_53'
  | 'PRICING'
  | 'RESOURCE_EXPLORER_2'
  | 'RESOURCE_GROUPS_TAGGING_API';

export interface ClientSettings {
  region: string;
  endpoint: string | undefined;
  credentials: Provider;
  maxAttempts: number;
  requestHandler: RequestHandler;
}

interface RequestHandler {
  httpAgent: NetworkAgent;
  httpsAgent: NetworkAgent;
  requestTimeout: number;
  throwOnRequestTimeout: boolean;
}

/** The SDK reads neither the proxy's variables nor `AWS_CA_BUNDLE`. Each client needs its own agent, which it closes. */
export function agentsFor(env: NodeJS.ProcessEnv): Pick<RequestHandler, 'httpAgent' | 'httpsAgent'> {
  // An agent that is not told its protocol takes a stack trace at every request to find it.
  const agentFor = (isSecure: boolean): NetworkAgent =>
    Object.assign(new NetworkAgent(env, 'AWS_CA_BUNDLE'), { isSecureEndpoint: () => isSecure });
  return { httpAgent: agentFor(false), httpsAgent: agentFor(true) };
}

export function requestHandlerFor(env: NodeJS.ProcessEnv, requestTimeout = 30 * SECOND): RequestHandler {
  return { ...agentsFor(env), requestTimeout, throwOnRequestTimeout: true };
}

const noCredentials: Provider = () =>
  Promise.reject(Object.assign(new Error('this environment has none'), { name: 'CredentialsProviderError' }));

/** The provider for single sign-on renames every error, so that a refusal by the network would read as "no credentials". */
function unwrapRefusal(error: unknown): never {
  const refusal = /^NetworkFailure: (.*)/.exec(messageOf(error))?.[1];
  throw refusal ? new UserError(refusal) : error;
}

/** Shares one sign-in between clients, each of which would otherwise sign in again. */
function shared(provider: Provider): Provider {
  let current: Promise<Credentials> | undefined;
  return async () => {
    const known = await current?.catch(() => undefined);
    const isFresh = known && (known.expiration?.getTime() ?? Infinity) > Date.now() + 5 * MINUTE;
    return isFresh ? known : (current = provider().catch(unwrapRefusal));
  };
}

/** Runs `work` with a client, and closes its connections. */
export async function withClient<Client extends { destroy(): void }, T>(
  client: Client,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  try {
    return await work(client);
  } finally {
    client.destroy();
  }
}

/**
 * The SDK reads only this process's variables, and an environment may set its own. These give it the identity and
 * endpoint that the plan has, unless the configuration names another for reading.
 */
export class AwsClients {
  readonly credentials: Provider;
  private identity: Promise<{ account: string; arn: string }> | undefined;

  /** `isolated` means that the environment has its own identity, so the worker's is never used as a fallback. */
  constructor(
    private readonly settings: AwsSettings,
    readonly env: Variables,
    private readonly isolated = false,
  ) {
    const masterCredentials = this.baseCredentials();
    const params = { RoleArn: settings.roleArn, RoleSessionName: 'driftwarden' };
    this.credentials = shared(
      settings.roleArn
        ? fromTemporaryCredentials({ masterCredentials, params, clientConfig: this.stsSettings() })
        : masterCredentials,
    );
  }

  /** The regions to read where a resource does not name its own. */
  get regions(): string[] {
    const usual = this.env.AWS_REGION ?? this.env.AWS_DEFAULT_REGION;
    return this.settings.regions.length ? this.settings.regions : usual ? [usual] : [];
  }

  /** The region of the global services, in the partition of the role. */
  get globalRegion(): string {
    return globalRegion(this.regions, (this.settings.roleArn ?? this.env.AWS_ROLE_ARN)?.split(':')[1]);
  }

  /** Clients that use the plan's own identity, or a role that the plan assumes. */
  ofPlan(roleArn?: string): AwsClients {
    return new AwsClients({ regions: this.settings.regions, roleArn }, this.env, this.isolated);
  }

  get trail(): AwsSettings['trail'] {
    return this.settings.trail;
  }

  /** Clients that may read the trail's bucket. Its role is assumed in place of `aws.roleArn`, and not through it. */
  ofTrail(): AwsClients {
    const roleArn = this.trail?.roleArn;
    return roleArn ? new AwsClients({ ...this.settings, roleArn }, this.env, this.isolated) : this;
  }

  caller(
    abortSignal?: AbortSignal,
    region = this.regions[0] ?? this.globalRegion,
  ): NonNullable<AwsClients['identity']> {
    this.identity ??= withClient(new STSClient(this.settingsFor('STS', region)), async (client) => {
      const { Account = '', Arn = '' } = await client.send(new GetCallerIdentityCommand(), { abortSignal });
      return { account: Account, arn: Arn };
    });
    return this.identity;
  }

  settingsFor(service: AwsService, region: string): ClientSettings {
    return {
      region,
      endpoint: this.endpointOf(service),
      credentials: this.credentials,
      maxAttempts: 6,
      requestHandler: requestHandlerFor(this.env),
    };
  }

  private endpointOf(service: string): string | undefined {
    return this.env[`AWS_ENDPOINT_URL_${service}`] ?? this.env.AWS_ENDPOINT_URL;
  }

  private stsSettings(): Pick<ClientSettings, 'region' | 'endpoint' | 'requestHandler'> {
    return {
      region: this.regions[0] ?? this.globalRegion,
      endpoint: this.endpointOf('STS'),
      requestHandler: requestHandlerFor(this.env),
    };
  }

  private baseCredentials(): Provider {
    const { env, settings } = this;
    const clientConfig = this.stsSettings();
    // `aws.profile` is for reading alone, so it is found in the worker's own files, which the plan may be denied.
    const filesOf = (from: NodeJS.ProcessEnv): object => ({
      filepath: from.AWS_SHARED_CREDENTIALS_FILE,
      configFilepath: from.AWS_CONFIG_FILE,
      clientConfig,
    });
    if (settings.profile) return fromIni({ profile: settings.profile, ...filesOf(this.isolated ? {} : env) });
    const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
    if (accessKeyId && secretAccessKey)
      return () => Promise.resolve({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN });
    if (env.AWS_ROLE_ARN && env.AWS_WEB_IDENTITY_TOKEN_FILE) {
      const signIn = fromTokenFile({
        roleArn: env.AWS_ROLE_ARN,
        roleSessionName: env.AWS_ROLE_SESSION_NAME,
        webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE,
        clientConfig,
      });
      return () => keepJobTokenFresh(env).then(() => signIn());
    }
    if (!this.isolated) return fromNodeProviderChain({ profile: env.AWS_PROFILE, ...filesOf(env) });
    return env.AWS_PROFILE ? fromIni({ profile: env.AWS_PROFILE, ...filesOf(env) }) : noCredentials;
  }
}

/** The items of every page that one of the SDK's paginators gives. */
export async function allOf<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}
