import { generateKeyPairSync, randomUUID, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SignJWT } from 'jose';
import Provider, { type Configuration } from 'oidc-provider';

const AUDIENCE = 'urn:driftwarden:api';
const CLIENT = 'console';
const CLI_CLIENT = 'command-line';
const LOGIN_PAGE =
  '<!doctype html><title>Sign in</title><form><label>User <input name="user"></label><button>Continue</button></form><a href="?cancel">Cancel</a>';

/** By user name: the claims beside a verified address at example.com. */
export type Accounts = Record<string, Record<string, unknown>>;

function configurationOf(accounts: Accounts, secret: string, key: KeyObject, consoleUrl: string): Configuration {
  const hour = 3600;
  return {
    clients: [
      { client_id: CLIENT, client_secret: secret, redirect_uris: [`${consoleUrl}/auth/callback`] },
      {
        client_id: CLI_CLIENT,
        token_endpoint_auth_method: 'none',
        grant_types: ['urn:ietf:params:oauth:grant-type:device_code', 'refresh_token'],
        redirect_uris: [],
        response_types: [],
      },
      // Each account is also a program.
      ...Object.keys(accounts).map((name) => ({
        client_id: name,
        client_secret: secret,
        grant_types: ['client_credentials'],
        redirect_uris: [],
        response_types: [],
      })),
    ],
    jwks: { keys: [key.export({ format: 'jwk' })] },
    cookies: { keys: [secret] },
    claims: { email: ['email', 'email_verified'], profile: ['groups'] },
    ttl: {
      AccessToken: hour,
      ClientCredentials: hour,
      Grant: hour,
      IdToken: hour,
      Interaction: hour,
      Session: hour,
      DeviceCode: hour,
      RefreshToken: hour,
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      deviceFlow: {
        enabled: true,
        // The provider's own pages would load a font from the internet.
        userCodeInputSource: (context, form) => void (context.body = form),
        userCodeConfirmSource: (context, form) => void (context.body = form),
        successSource: (context) => void (context.body = 'Signed in.'),
      },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ scope: '', audience, accessTokenFormat: 'jwt' }),
      },
    },
    extraTokenClaims: (_, token) => accounts[token.kind === 'AccessToken' ? token.accountId : (token.clientId ?? '')],
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...accounts[sub] }),
    }),
  };
}

/** A real OpenID provider on loopback. Its login page takes a name and no password. */
export class OidcServer {
  private constructor(
    private readonly server: Server,
    private readonly provider: Provider,
    private readonly secret: string,
    private readonly key: KeyObject,
  ) {}

  static async start(accounts: Accounts, consoleUrl: string): Promise<OidcServer> {
    const server = createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const secret = randomUUID();
    const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
    const provider = new Provider(issuer, configurationOf(accounts, secret, key, consoleUrl));
    const oidc = new OidcServer(server, provider, secret, key);
    const answer = provider.callback();
    server.on('request', (request, response) => {
      void (request.url?.startsWith('/interaction/') ? oidc.logIn(request, response) : answer(request, response));
    });
    return oidc;
  }

  /** For `console.oidc`. */
  get settings(): Record<string, string> {
    return {
      issuer: this.provider.issuer,
      clientId: CLIENT,
      clientSecretEnv: 'OIDC_SECRET',
      audience: AUDIENCE,
      cliClientId: CLI_CLIENT,
    };
  }

  get env(): Record<string, string> {
    return { OIDC_SECRET: this.secret };
  }

  async tokenOf(program: string, resource = AUDIENCE): Promise<string> {
    const body = new URLSearchParams({ grant_type: 'client_credentials', resource });
    const headers = { authorization: `Basic ${btoa(`${program}:${this.secret}`)}` };
    const response = await fetch(`${this.provider.issuer}/token`, { method: 'POST', headers, body });
    if (!response.ok) throw new Error(await response.text());
    return ((await response.json()) as { access_token: string }).access_token;
  }

  /** An access token with the provider's signature, such as a person gets through a command line's own client. */
  tokenWith(claims: Record<string, unknown>): Promise<string> {
    return new SignJWT({ iss: this.provider.issuer, aud: AUDIENCE, client_id: 'cli', ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(this.key);
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async logIn(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { searchParams } = new URL(request.url ?? '', this.provider.issuer);
    if (searchParams.has('cancel')) {
      await this.provider.interactionFinished(request, response, { error: 'access_denied' });
      return;
    }
    const accountId = searchParams.get('user');
    if (!accountId) {
      response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_PAGE);
      return;
    }
    const { params } = await this.provider.interactionDetails(request, response);
    const grant = new this.provider.Grant({ accountId, clientId: String(params.client_id) });
    grant.addOIDCScope('openid email profile offline_access');
    const consent = { grantId: await grant.save() };
    await this.provider.interactionFinished(request, response, { login: { accountId }, consent });
  }
}
