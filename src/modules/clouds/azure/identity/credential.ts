import { readFile } from 'node:fs/promises';
import type { HttpClient } from '@azure/core-rest-pipeline';
import type { TokenCredential } from '@azure/identity';
import { messageOf, UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { embeddedJson, field, type Json } from '../../../../domain/json.js';
import { cutText } from '../../../../domain/text.js';
import { MINUTE, SECOND } from '../../../../domain/time.js';
import { decode } from '../../../../infra/files/read.js';
import type { Program } from '../../../../infra/process/allowlist.js';
import type { Variables } from '../../../../infra/process/environment.js';
import { run } from '../../../../infra/process/run.js';
import type { Endpoints } from '../endpoints.js';

const AZURE_CLI: Program = {
  name: 'az',
  subcommands: {
    'account get-access-token': { flags: ['--output=json', '--scope=', '--subscription='] },
  },
};

export type SignInMethod = 'client certificate' | 'client secret' | 'OIDC' | 'managed identity' | 'Azure CLI' | 'none';

export interface SignInContext {
  env: Variables;
  endpoints: Endpoints;
  httpClient: HttpClient;
  getJson: (url: string, bearer?: string) => Promise<Json>;
}

const isOn = (value: string | undefined): boolean => /^(?:1|t|true)$/i.test(value ?? '');

/** Picks the sign-in method in the same order as the azurerm provider. */
export function pickSignInMethod(env: Variables): SignInMethod {
  if (env.ARM_CLIENT_CERTIFICATE || env.ARM_CLIENT_CERTIFICATE_PATH) return 'client certificate';
  if (env.ARM_CLIENT_SECRET || env.ARM_CLIENT_SECRET_FILE_PATH) return 'client secret';
  if (isOn(env.ARM_USE_OIDC) || isOn(env.ARM_USE_AKS_WORKLOAD_IDENTITY)) return 'OIDC';
  if (isOn(env.ARM_USE_MSI)) return 'managed identity';
  return isOn(env.ARM_USE_CLI ?? 'true') ? 'Azure CLI' : 'none';
}

async function givenOrInFile(value: string | undefined, file: string | undefined): Promise<string | undefined> {
  return value ?? (file && decode(await readFile(file)).trim());
}

/** The token is read again each time, because its issuer rotates it. */
async function federatedToken({ env, getJson }: SignInContext): Promise<string> {
  const token = await givenOrInFile(env.ARM_OIDC_TOKEN, env.ARM_OIDC_TOKEN_FILE_PATH ?? env.AZURE_FEDERATED_TOKEN_FILE);
  if (token) return token;
  const issuer = env.ARM_OIDC_REQUEST_URL ?? env.ACTIONS_ID_TOKEN_REQUEST_URL;
  if (!issuer) throw new UserError('there is no OIDC token; set identity.azure.tokenFile');
  const url = new URL(issuer);
  if (!url.searchParams.has('audience')) url.searchParams.set('audience', 'api://AzureADTokenExchange');
  return textOf(await getJson(url.href, env.ARM_OIDC_REQUEST_TOKEN ?? env.ACTIONS_ID_TOKEN_REQUEST_TOKEN), 'value');
}

/** The SDK's `AzureCliCredential` would start `az` outside the allowlist, and with the worker's whole environment. */
function cliCredential({ env }: SignInContext): TokenCredential {
  const subscription = env.ARM_SUBSCRIPTION_ID ? [`--subscription=${env.ARM_SUBSCRIPTION_ID}`] : [];
  return {
    async getToken(scopes) {
      const flags = ['--output=json', `--scope=${[scopes].flat().join(' ')}`, ...subscription];
      const command = { program: AZURE_CLI, binary: 'az', subcommand: 'account get-access-token', flags };
      const { stdout, stderr } = await run(command, { env, signal: AbortSignal.timeout(MINUTE) });
      const reply = embeddedJson(stdout);
      const token = textOf(reply, 'accessToken');
      if (!token) throw new UserError(`the Azure CLI gave no token: ${cutText(stderr.trim(), 200)}`);
      const expires = Number(field(reply, 'expires_on')) * SECOND;
      return { token, expiresOnTimestamp: expires || Date.now() + 5 * MINUTE };
    },
  };
}

/** The SDK reports a request that got no answer as "network_error", and drops the reason, such as a proxy's refusal. */
function withReasons(httpClient: HttpClient, create: (httpClient: HttpClient) => TokenCredential): TokenCredential {
  let reason: string | undefined;
  const credential = create({
    sendRequest(request) {
      reason = undefined;
      return httpClient.sendRequest(request).catch((error: unknown) => {
        if ((error as Error).name === 'RestError') reason = messageOf(error);
        throw error;
      });
    },
  });
  return {
    getToken: (...request) =>
      credential.getToken(...request).catch((error: unknown) => {
        throw reason ? new UserError(`the sign-in failed: ${reason}`) : error;
      }),
  };
}

/**
 * The identity that the provider would use with the same variables. No method is tried that the variables do not name.
 */
export async function credentialFor(context: SignInContext): Promise<TokenCredential> {
  const { env, endpoints, httpClient } = context;
  const method = pickSignInMethod(env);
  if (method === 'Azure CLI') return cliCredential(context);
  if (method === 'none') throw new UserError('the worker has no Azure credentials');
  if (method === 'client certificate') throw new UserError('driftwarden does not sign in with a client certificate');

  const { ClientAssertionCredential, ClientSecretCredential, ManagedIdentityCredential } =
    await import('@azure/identity');
  const clientId = (await givenOrInFile(env.ARM_CLIENT_ID, env.ARM_CLIENT_ID_FILE_PATH)) ?? env.AZURE_CLIENT_ID;
  if (method === 'managed identity') return new ManagedIdentityCredential({ clientId, httpClient });
  const tenantId = env.ARM_TENANT_ID ?? env.AZURE_TENANT_ID;
  if (!tenantId || !clientId) throw new UserError('the tenant or client id is missing; set identity.azure');
  // Discovery would ask the public cloud about every other cloud's authority.
  const authority = { authorityHost: endpoints.authority, disableInstanceDiscovery: true };
  const secret = await givenOrInFile(env.ARM_CLIENT_SECRET || undefined, env.ARM_CLIENT_SECRET_FILE_PATH);
  return withReasons(httpClient, (watched) => {
    const options = { ...authority, httpClient: watched };
    return secret
      ? new ClientSecretCredential(tenantId, clientId, secret, options)
      : new ClientAssertionCredential(tenantId, clientId, () => federatedToken(context), options);
  });
}
