import { createRemoteJWKSet, customFetch, errors, jwtVerify, type JWTVerifyGetKey } from 'jose';
import * as client from 'openid-client';
import { GOOGLE_HOST, hostOf } from '../../config/access.js';
import { isPrivateRoute, type OidcSettings } from '../../config/console.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import type { Fetch } from '../../infra/http/fetch.js';
import { Problem } from '../problem.js';
import {
  audiencesOf,
  holderIn,
  idIn,
  isEntra,
  isFalse,
  nameIn,
  normaliseIssuer,
  requireDomain,
  type Claims,
  type Identity,
} from './identity.js';

export interface Person {
  name: string;
  groups: string[];
}

export type Identified = Person & { identity: Identity };

/** The values that tie the provider's answer to one sign-in. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

/** What the console tells `driftwarden login`. None of it is secret. */
export interface CliClient {
  issuer: string;
  clientId: string;
  scope: string;
  /** The request's parameters that make the access token one for the console. */
  target: { audience?: string; resource?: string };
}

export function describeCliClient({ issuer, cliClientId, cliScopes, scopes, audience }: OidcSettings): CliClient {
  if (cliClientId === undefined || audience === undefined)
    throw new Problem(404, 'This console has no client for "driftwarden login". Set console.oidc.cliClientId.');
  // Entra ID takes the audience as a scope, and refuses `resource`. Others read `resource` (RFC 8707) or `audience`.
  const usual = [...scopes.split(/\s+/), 'offline_access', ...(isEntra(issuer) ? [`${audience}/.default`] : [])];
  const target = isEntra(issuer) ? {} : { audience, ...(URL.canParse(audience) && { resource: audience }) };
  return { issuer, clientId: cliClientId, scope: cliScopes ?? unique(usual).join(' '), target };
}

export function personIn(claims: Claims, { nameClaim, groupsClaim }: OidcSettings): Person {
  const name = nameIn(claims, nameClaim);
  if (name === undefined)
    throw new Problem(
      403,
      `The provider gave no "${nameClaim}" for you. Set console.oidc.nameClaim to a claim that the provider gives.`,
    );
  // Otherwise anybody could approve under an email address that they have merely typed.
  if (nameClaim === 'email' && isFalse(claims.email_verified))
    throw new Problem(403, `The provider has not verified ${name}.`);
  const elsewhere = (claims._claim_names as Claims | undefined)?.[groupsClaim];
  if (claims[groupsClaim] === undefined && (elsewhere || (groupsClaim === 'groups' && claims.hasgroups)))
    throw new Problem(
      403,
      'You are in more groups than the provider sends. Configure the provider to send only the groups of this application.',
    );
  return { name, groups: [claims[groupsClaim]].flat().filter((group) => typeof group === 'string') };
}

export function describeOAuthError(error: unknown): string {
  const { error: code, error_description: detail, cause } = error as Claims;
  if (typeof code === 'string') return typeof detail === 'string' ? `${code} (${detail})` : code;
  return messageOf(cause instanceof Error ? cause : error);
}

/** A provider on loopback may speak plain HTTP, but no other address that its metadata names may. */
function privately(fetch: Fetch): Fetch {
  return (address, init) => {
    const url = new URL(address);
    return isPrivateRoute(url) ? fetch(url, init) : Promise.reject(new UserError(`${url.origin} is not https`));
  };
}

/** The provider did not judge anything, so whoever asked must try again, and need not sign in again. */
class ProviderOutage extends Problem {
  constructor(why: string) {
    super(503, `The sign-in provider is not available (${why}). Try again in a moment.`);
  }
}

function reportingOutages(fetch: Fetch): Fetch {
  return async (address, init) => {
    const response = await fetch(address, init).catch((error: unknown) => {
      throw new ProviderOutage(describeOAuthError(error));
    });
    if (response.status < 500 && response.status !== 429) return response;
    await response.body?.cancel();
    throw new ProviderOutage(`it answered with HTTP ${response.status}`);
  };
}

/** openid-client wraps what its `fetch` throws. */
function outageIn(error: unknown): Problem | undefined {
  if (error instanceof ProviderOutage) return error;
  return error instanceof Error ? outageIn(error.cause) : undefined;
}

/** These are the token's fault. Any other error in finding its key means that the provider's keys cannot be read. */
const FAULTS_OF_TOKEN = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

function remoteKeys(address: string, fetch: Fetch): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(address), { [customFetch]: privately(reportingOutages(fetch)) });
  return (...token) =>
    keys(...token).catch((error: unknown) => {
      if (FAULTS_OF_TOKEN.some((fault) => error instanceof fault)) throw error;
      throw outageIn(error) ?? new ProviderOutage(`its keys cannot be read: ${messageOf(error)}`);
    });
}

export function discover(
  { issuer, clientId }: Pick<OidcSettings, 'issuer' | 'clientId'>,
  authenticate: client.ClientAuth,
  fetch: Fetch,
): Promise<client.Configuration> {
  return client.discovery(new URL(issuer), clientId, undefined, authenticate, {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- `privately` allows http on loopback alone
    execute: [client.allowInsecureRequests],
    timeout: 10,
    [client.customFetch]: privately(fetch),
  });
}

/** Unless the method is configured, the secret goes in the body if the provider lists that, and else in the header. */
function authenticateWith(secret: string | undefined, method: OidcSettings['clientAuthMethod']): client.ClientAuth {
  if (secret === undefined) return client.None();
  return (server, ...request) => {
    const offered = method ? [method] : (server.token_endpoint_auth_methods_supported ?? []);
    const authenticate = offered.includes('client_secret_post') ? client.ClientSecretPost : client.ClientSecretBasic;
    authenticate(secret)(server, ...request);
  };
}

/** Okta's org authorization server, under any domain. A custom one has `/oauth2/ID` in its issuer. */
const isOktaOrg = ({ issuer, authorization_endpoint: endpoint }: client.ServerMetadata): boolean =>
  endpoint === `${issuer}/oauth2/v1/authorize`;

/** The claims to ask the userinfo endpoint for, if the ID token lacks one. Okta's has few in the code flow. */
function wantedClaims(
  { issuer, nameClaim, groupsClaim, domains }: OidcSettings,
  server: client.ServerMetadata,
): string[] {
  // Entra ID's endpoint is Microsoft Graph, which has no claim that the ID token lacks.
  if (isEntra(issuer) || !server.userinfo_endpoint) return [];
  const verifiesName = nameClaim === 'email' && server.claims_supported?.includes('email_verified');
  return [nameClaim, groupsClaim, ...((domains ?? verifiesName) ? ['email_verified'] : [])];
}

/** The OpenID provider: the code flow with PKCE for people, and its access tokens for programs. */
export class Provider {
  private discovered: Promise<client.Configuration> | undefined;
  private keys: JWTVerifyGetKey | undefined;

  constructor(
    private readonly settings: OidcSettings,
    private readonly secret: string | undefined,
    private readonly callback: string,
    private readonly fetch: Fetch,
  ) {}

  /** The provider's page for this attempt. Without `isSwitch`, it lets in whoever has a session there. */
  async begin({ state, nonce, verifier }: Attempt, isSwitch: boolean): Promise<string> {
    const configuration = await this.configuration();
    const { issuer, scopes } = this.settings;
    // Okta's org server gives groups only for this scope. A custom server refuses a scope that it does not define.
    const forGroups = isOktaOrg(configuration.serverMetadata()) ? ['groups'] : [];
    // Every provider knows `login`, but these two would only ask the same account for its password again.
    const prompt = isEntra(issuer) || hostOf(issuer) === GOOGLE_HOST ? 'select_account' : 'login';
    return client.buildAuthorizationUrl(configuration, {
      redirect_uri: this.callback,
      scope: unique([...scopes.split(/\s+/), ...forGroups]).join(' '),
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...(isSwitch && { prompt }),
    }).href;
  }

  async finish(query: string, { state, nonce, verifier }: Attempt): Promise<Identified> {
    const configuration = await this.configuration();
    const read = async (): Promise<Claims> => {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(configuration, new URL(this.callback + query), checks);
      const claims = tokens.claims();
      const wanted = wantedClaims(this.settings, configuration.serverMetadata());
      if (!claims || wanted.every((claim) => claim in claims)) return claims ?? {};
      return { ...(await client.fetchUserInfo(configuration, tokens.access_token, claims.sub)), ...claims };
    };
    const claims = await read().catch((error: unknown) => {
      throw outageIn(error) ?? new Problem(401, `The sign-in failed: ${describeOAuthError(error)}.`);
    });
    requireDomain(claims, this.settings);
    return { ...personIn(claims, this.settings), identity: { ...idIn(claims), isPerson: true } };
  }

  async verifyToken(token: string): Promise<Identified> {
    const { audience } = this.settings;
    if (audience === undefined)
      throw new Problem(401, 'This console does not accept access tokens. To allow them, set console.oidc.audience.');
    const { issuer, nameClaim } = this.settings;
    if (isOktaOrg((await this.configuration()).serverMetadata()))
      throw new Problem(
        401,
        "The access tokens of Okta's org authorization server are for Okta alone. Set console.oidc.issuer to a custom authorization server.",
      );
    const claims = await this.verify('access token', token, audiencesOf(audience, issuer));
    // Entra ID's ID tokens can have the same audience. Only an access token names the client that asked for it.
    if (isEntra(issuer) && (claims.appid ?? claims.azp) === undefined)
      throw new Problem(401, 'The access token is refused: it is an ID token.');
    requireDomain(claims, this.settings);
    // A program's token has no email address, so its `sub` serves as the name.
    const person = personIn({ ...claims, [nameClaim]: nameIn(claims, nameClaim) ?? claims.sub }, this.settings);
    return { ...person, identity: holderIn(claims) };
  }

  /**
   * The name of the person who got this ID token by device code, together with `holder`'s access token. The command
   * line's client has no secret, so no program gets an ID token from it.
   */
  async verifyDeviceSignIn(idToken: string, holder: Identity): Promise<string> {
    const { clientId } = describeCliClient(this.settings);
    const claims = await this.verify('ID token', idToken, [clientId]);
    const refusal = (why: string): Problem => new Problem(403, `The ID token is refused: ${why}.`);
    if (holder.isPerson === false) throw refusal("the access token is a program's");
    if (['scope', 'scp', 'client_id'].some((claim) => claim in claims)) throw refusal('it is an access token');
    if ((claims.azp ?? clientId) !== clientId) throw refusal('another client asked for it');
    if (idIn(claims).subject !== holder.subject) throw refusal('the access token has another subject');
    const { name } = personIn(claims, this.settings);
    // Where each client sees another subject, only the address shows that this is the person from the browser.
    const subjectTypes = (await this.configuration()).serverMetadata().subject_types_supported ?? [];
    const isOwnClient = clientId !== this.settings.clientId;
    if (isOwnClient && subjectTypes.includes('pairwise') && !claims.oid && !name.includes('@'))
      throw refusal('the provider may give you another id in the browser, and your name is not an email address');
    return name;
  }

  private async verify(kind: string, token: string, audience: string[]): Promise<Claims> {
    const { issuer, jwks_uri: keysAt = '' } = (await this.configuration()).serverMetadata();
    this.keys ??= remoteKeys(keysAt, this.fetch);
    const { payload } = await jwtVerify(token, this.keys, { audience, requiredClaims: ['exp', 'iss'] }).catch(
      (error: unknown) => {
        throw outageIn(error) ?? new Problem(401, `The ${kind} is refused: ${messageOf(error)}.`);
      },
    );
    // Entra ID signs every tenant's tokens with the same keys, so this is also what keeps other tenants out.
    // The issuer of its shared tenants stands for any tenant, which is safe only if the domain is checked.
    const wanted = this.settings.domains?.length ? issuer.replace('{tenantid}', String(payload.tid)) : issuer;
    if (normaliseIssuer(payload.iss ?? '') !== normaliseIssuer(wanted))
      throw new Problem(401, `The ${kind} is refused: it is from another issuer.`);
    return payload;
  }

  /** Discovery runs on first use, so that a provider that is down does not keep the worker from starting. */
  private configuration(): Promise<client.Configuration> {
    const { issuer, clientAuthMethod } = this.settings;
    const authenticate = authenticateWith(this.secret, clientAuthMethod);
    this.discovered ??= discover(this.settings, authenticate, reportingOutages(this.fetch)).catch((error: unknown) => {
      this.discovered = undefined;
      throw (
        outageIn(error) ??
        new Problem(503, `The sign-in provider at ${issuer} cannot be used: ${describeOAuthError(error)}.`)
      );
    });
    return this.discovered;
  }
}
