import { ENTRA_HOSTS, GOOGLE_HOST, hostOf } from '../../config/access.js';
import type { OidcSettings } from '../../config/console.js';
import type { Decider, SignedIn } from '../../domain/cases/deciders.js';
import type { People } from '../../infra/store/access-lists.js';
import { Problem } from '../problem.js';

export type Claims = Record<string, unknown>;

/** `isPerson` is absent if the claims do not show whether this is a person or a program. */
export type Identity = Pick<SignedIn, 'issuer' | 'subject'> & { isPerson?: boolean };

const ENTRA = 'entra:';

/**
 * Normalises an issuer. Entra ID has different issuers for a tenant's v1.0 and v2.0 tokens, which count as the same
 * here.
 */
export function normaliseIssuer(iss: string): string {
  const [, host = '', tenant = ''] = /^https:\/\/([^/]+)\/([\da-f-]{36})\/(?:v2\.0)?$/.exec(iss.toLowerCase()) ?? [];
  return ENTRA_HOSTS.includes(host) ? ENTRA + tenant : iss;
}

export const isEntra = (issuer: string): boolean => ENTRA_HOSTS.includes(hostOf(issuer));

const claimText = (claim: unknown): string | undefined =>
  typeof claim === 'string' && claim !== '' ? claim : undefined;

const isTrue = (claim: unknown): boolean => claim === true || claim === 'true';

/** The claims that may hold a user's login at Entra ID. Which of them a token has depends on its version. */
const ENTRA_LOGINS = ['email', 'upn', 'preferred_username', 'unique_name'];

export const isFalse = (claim: unknown): boolean => claim === false || claim === 'false';

export function nameIn(claims: Claims, nameClaim: string): string | undefined {
  const hasLogins = normaliseIssuer(claimText(claims.iss) ?? '').startsWith(ENTRA) && ENTRA_LOGINS.includes(nameClaim);
  // Entra ID has no `email_verified`. It marks an address that may be somebody else's with `xms_edov`.
  const logins = [nameClaim, ...ENTRA_LOGINS].filter((claim) => claim !== 'email' || !isFalse(claims.xms_edov));
  return (hasLogins ? logins : [nameClaim]).map((claim) => claimText(claims[claim])).find((name) => name?.trim());
}

/** The domains that the provider vouches for. An address that its owner has merely typed gives none. */
function verifiedDomains(claims: Claims, issuer: string): string[] {
  const domainOf = (address: unknown): string[] => /^[^@]+@([^@]+)$/.exec(claimText(address) ?? '')?.slice(1) ?? [];
  // A private Google account can have a verified address at any domain, and keeps it when its owner leaves.
  if (hostOf(issuer) === GOOGLE_HOST) return [claimText(claims.hd) ?? []].flat();
  if (!isEntra(issuer)) return isTrue(claims.email_verified) ? domainOf(claims.email) : [];
  // A guest's principal name ends in the domain of the tenant that invited them.
  const isGuest = /#EXT#|_EXT_@/i.test(claimText(claims.upn) ?? '');
  return [...(isGuest ? [] : domainOf(claims.upn)), ...(isTrue(claims.xms_edov) ? domainOf(claims.email) : [])];
}

export function requireDomain(claims: Claims, { issuer, domains = [] }: OidcSettings): void {
  if (domains.length && !verifiedDomains(claims, issuer).some((domain) => domains.includes(domain.toLowerCase())))
    throw new Problem(403, 'The provider does not confirm that your account is in one of console.oidc.domains.');
}

/**
 * Entra ID names an API by its client id in a v2.0 token. A v1.0 token has that id or the API's URI, with or without a
 * final slash.
 */
export function audiencesOf(audience: string, issuer: string): string[] {
  if (!isEntra(issuer)) return [audience];
  const uri = audience.replace(/\/$/, '');
  const id = /^(?:api:\/\/)?([\da-f-]{36})$/i.exec(uri)?.[1];
  return id ? [id, `api://${id}`, `api://${id}/`] : [uri, `${uri}/`];
}

/** In Okta's access token, `sub` is the login and `uid` is what the ID token has as `sub`. */
const oktaUserIn = ({ cid, uid }: Claims): string | undefined =>
  claimText(cid) && claimText(uid)?.startsWith('00u') ? claimText(uid) : undefined;

/** Reads a stable identity from claims. Entra's `sub` differs by application, so its `oid` is used. */
export function idIn(claims: Claims): Identity {
  const issuer = normaliseIssuer(claimText(claims.iss) ?? '');
  if (issuer.startsWith(ENTRA) && !claimText(claims.oid))
    throw new Problem(403, 'The provider gave no "oid" for you. Ask for the scope "profile", in console.oidc.scopes.');
  const subject = claimText(claims.oid) ?? oktaUserIn(claims) ?? claimText(claims.sub) ?? claimText(claims.client_id);
  if (subject === undefined) throw new Problem(403, 'The provider gave no "sub" for you.');
  return { issuer, subject };
}

/**
 * The identity in an access token. Only Entra and Okta show that a token belongs to a user, together with a stable id.
 */
export function holderIn(claims: Claims): Identity {
  const id = idIn(claims);
  const clients = [claims.client_id, claims.azp, claims.cid];
  if (claims.idtyp === 'app' || claims.gty === 'client-credentials' || clients.includes(id.subject))
    return { ...id, isPerson: false };
  if (id.issuer.startsWith(ENTRA)) return { ...id, isPerson: claims.scp !== undefined };
  return oktaUserIn(claims) ? { ...id, isPerson: true } : id;
}

/**
 * A token from any other provider counts as a person's only if the same id has signed in with a browser. That excludes
 * a service account that looks like a user. It also excludes a person whose id differs by application.
 */
export async function resolveDecider(
  people: Pick<People, 'nameOf'>,
  { name, via }: { name: string; via: string },
  { issuer, subject, isPerson }: Identity,
): Promise<Decider & { signedIn: SignedIn }> {
  const known = via === 'token' && isPerson !== false ? await people.nameOf({ issuer, subject }) : undefined;
  return { actor: known ?? name, signedIn: { issuer, subject, isPerson: isPerson ?? known !== undefined } };
}
