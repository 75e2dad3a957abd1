import { createRemoteJWKSet, jwtVerify, type JWTVerifyGetKey } from 'jose';
import * as client from 'openid-client';
import type { OidcSettings } from '../../config/console.js';
import { messageOf } from '../../domain/errors.js';
import { Problem } from '../problem.js';
import { holderIn, idIn, normaliseIssuer, type Claims, type Identity } from './identity.js';

export interface Person {
  name: string;
  groups: string[];
}

export type Identified = Person & { identity: Identity };

/** The values that a browser keeps in a cookie while it signs in at the provider. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

export function personIn(claims: Claims, { nameClaim, groupsClaim }: OidcSettings): Person {
  const name = claims[nameClaim];
  if (typeof name !== 'string' || name.trim() === '')
    throw new Problem(
      403,
      `The provider gave no "${nameClaim}" for you. Set console.oidc.nameClaim to a claim that the provider gives.`,
    );
  // Otherwise anybody could approve under an email address that they have merely typed.
  if (nameClaim === 'email' && [false, 'false'].includes(claims.email_verified as boolean))
    throw new Problem(403, `The provider has not verified ${name}.`);
  if (claims[groupsClaim] === undefined && (claims._claim_names as Claims | undefined)?.[groupsClaim])
    throw new Problem(
      403,
      'You are in more groups than the provider sends. Configure the provider to send only the groups of this application.',
    );
  return { name, groups: [claims[groupsClaim]].flat().filter((group) => typeof group === 'string') };
}

function describe(error: unknown): string {
  const { error: code, error_description: detail, cause } = error as Claims;
  if (typeof code === 'string') return typeof detail === 'string' ? `${code} (${detail})` : code;
  return messageOf(cause instanceof Error ? cause : error);
}

/** The OpenID provider: the code flow with PKCE for people, and its access tokens for programs. */
export class Provider {
  private discovered: Promise<client.Configuration> | undefined;
  private keys: JWTVerifyGetKey | undefined;

  constructor(
    private readonly settings: OidcSettings,
    private readonly secret: string | undefined,
    private readonly callback: string,
  ) {}

  async begin(): Promise<{ attempt: Attempt; url: string }> {
    const state = client.randomState();
    const nonce = client.randomNonce();
    const verifier = client.randomPKCECodeVerifier();
    const url = client.buildAuthorizationUrl(await this.configuration(), {
      redirect_uri: this.callback,
      scope: this.settings.scopes,
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { attempt: { state, nonce, verifier }, url: url.href };
  }

  async finish(query: string, { state, nonce, verifier }: Attempt): Promise<Identified> {
    const configuration = await this.configuration();
    const { nameClaim, groupsClaim } = this.settings;
    const read = async (): Promise<Claims> => {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(configuration, new URL(this.callback + query), checks);
      const claims = tokens.claims();
      // Some providers give the name and groups only at their userinfo endpoint.
      if (
        !claims ||
        (nameClaim in claims && groupsClaim in claims) ||
        !configuration.serverMetadata().userinfo_endpoint
      )
        return claims ?? {};
      return { ...(await client.fetchUserInfo(configuration, tokens.access_token, claims.sub)), ...claims };
    };
    const claims = await read().catch((error: unknown) => {
      throw new Problem(401, `The sign-in failed: ${describe(error)}.`);
    });
    return { ...personIn(claims, this.settings), identity: { ...idIn(claims), isPerson: true } };
  }

  async verifyToken(token: string): Promise<Identified> {
    const { audience } = this.settings;
    if (audience === undefined)
      throw new Problem(401, 'This console does not accept access tokens. To allow them, set console.oidc.audience.');
    const { issuer, jwks_uri: keysAt = '' } = (await this.configuration()).serverMetadata();
    this.keys ??= createRemoteJWKSet(new URL(keysAt));
    const { payload } = await jwtVerify(token, this.keys, { audience, requiredClaims: ['exp', 'iss'] }).catch(
      (error: unknown) => {
        throw new Problem(401, `The access token is refused: ${messageOf(error)}.`);
      },
    );
    if (normaliseIssuer(payload.iss ?? '') !== normaliseIssuer(issuer))
      throw new Problem(401, 'The access token is refused: it is from another issuer.');
    // A program's token has no email address, so its `sub` serves as the name.
    const person = personIn({ [this.settings.nameClaim]: payload.sub, ...payload }, this.settings);
    return { ...person, identity: holderIn(payload) };
  }

  /** Discovery runs on first use, so that a provider that is down does not keep the worker from starting. */
  private configuration(): Promise<client.Configuration> {
    const issuer = new URL(this.settings.issuer);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- the configuration allows http on loopback alone
    const execute = issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [];
    this.discovered ??= client
      .discovery(issuer, this.settings.clientId, this.secret, undefined, { execute, timeout: 10 })
      .catch((error: unknown) => {
        this.discovered = undefined;
        throw new Problem(503, `The sign-in provider at ${issuer.href} cannot be used: ${describe(error)}.`);
      });
    return this.discovered;
  }
}
