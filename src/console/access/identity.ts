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

export function nameIn(claims: Claims, nameClaim: string): string | undefined {
  const hasLogins = normaliseIssuer(claimText(claims.iss) ?? '').startsWith(ENTRA) && ENTRA_LOGINS.includes(nameClaim);
  return [nameClaim, ...(hasLogins ? ENTRA_LOGINS : [])]
    .map((claim) => claimText(claims[claim]))
    .find((name) => name?.trim());
}

/** The domains that the provider vouches for. An address that its owner has merely typed gives none. */
function verifiedDomains(claims: Claims, issuer: string): string[] {
  const domainOf = (address: unknown): string[] => /^[^@]+@([^@]+)$/.exec(claimText(address) ?? '')?.slice(1) ?? [];
  // A private Google account can have a verified address at any domain, and keeps it when its owner leaves.
  if (hostOf(issuer) === GOOGLE_HOST) return [claimText(claims.hd) ?? []].flat();
  if (!isEntra(issuer)) return isTrue(claims.email_verified) ? domainOf(claims.email) : [];
  // A guest's principal name ends in the domain of the tenant that invited them.
  const isGuest = /#EXT#/i.test(claimText(claims.upn) ?? '');
  return [...(isGuest ? [] : domainOf(claims.upn)), ...(isTrue(claims.xms_edov) ? domainOf(claims.email) : [])];
}

export function requireDomain(claims: Claims, { issuer, domains = [] }: OidcSettings): void {
  if (domains.length && !verifiedDomains(claims, issuer).some((domain) => domains.includes(domain.toLowerCase())))
    throw new Problem(403, 'The provider does not confirm that your account is in one of console.oidc.domains.');
}

/** Entra ID names an API by its client id in a v2.0 token, and by that or by `api://` and the id in a v1.0 token. */
export function audiencesOf(audience: string, issuer: string): string[] {
  const id = isEntra(issuer) ? /^(?:api:\/\/)?([\da-f-]{36})$/i.exec(audience)?.[1] : undefined;
  return id ? [id, `api://${id}`] : [audience];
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
