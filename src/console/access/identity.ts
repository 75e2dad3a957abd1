import type { Decider, SignedIn } from '../../domain/cases/deciders.js';
import type { People } from '../../infra/store/access-lists.js';
import { Problem } from '../problem.js';

export type Claims = Record<string, unknown>;

/** `isPerson` is absent if the claims do not show whether this is a person or a program. */
export type Identity = Pick<SignedIn, 'issuer' | 'subject'> & { isPerson?: boolean };

const ENTRA_HOSTS = [
  'sts.windows.net',
  'login.microsoftonline.com',
  'login.microsoftonline.us',
  'sts.chinacloudapi.cn',
  'login.partner.microsoftonline.cn',
  'login.chinacloudapi.cn',
];
const ENTRA = 'entra:';

/**
 * Normalises an issuer. Entra ID has different issuers for a tenant's v1.0 and v2.0 tokens, which count as the same
 * here.
 */
export function normaliseIssuer(iss: string): string {
  const [, host = '', tenant = ''] = /^https:\/\/([^/]+)\/([\da-f-]{36})\/(?:v2\.0)?$/.exec(iss.toLowerCase()) ?? [];
  return ENTRA_HOSTS.includes(host) ? ENTRA + tenant : iss;
}

const claimText = (claim: unknown): string | undefined =>
  typeof claim === 'string' && claim !== '' ? claim : undefined;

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
