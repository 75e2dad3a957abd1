import type { People } from '../../infra/store/people.js';
import type { Decider, SignedIn } from '../../domain/cases/deciders.js';
import { Problem } from '../problem.js';

export type Claims = Record<string, unknown>;

/** `isPerson` is absent where the claims do not say. */
export type Identity = Pick<SignedIn, 'issuer' | 'subject'> & { isPerson?: boolean };

const ENTRA_HOSTS = [
  ...['sts.windows.net', 'login.microsoftonline.com', 'login.microsoftonline.us'],
  ...['sts.chinacloudapi.cn', 'login.partner.microsoftonline.cn', 'login.chinacloudapi.cn'],
];
const ENTRA = 'entra:';

/** Entra ID has one issuer for a tenant's v1.0 tokens and another for its v2.0 tokens. They are one here. */
export function issuerOf(iss: string): string {
  const [, host = '', tenant = ''] = /^https:\/\/([^/]+)\/([\da-f-]{36})\/(?:v2\.0)?$/.exec(iss.toLowerCase()) ?? [];
  return ENTRA_HOSTS.includes(host) ? ENTRA + tenant : iss;
}

const textOf = (claim: unknown): string | undefined => (typeof claim === 'string' && claim !== '' ? claim : undefined);

/** In Okta's access token, `sub` is the login and `uid` is what the ID token has as `sub`. */
const oktaUserIn = ({ cid, uid }: Claims): string | undefined =>
  textOf(cid) && textOf(uid)?.startsWith('00u') ? textOf(uid) : undefined;

/** Entra's `sub` differs by application, and its `oid` does not. */
export function idIn(claims: Claims): Identity {
  const issuer = issuerOf(textOf(claims.iss) ?? '');
  if (issuer.startsWith(ENTRA) && !textOf(claims.oid))
    throw new Problem(403, 'The provider gave no "oid" for you. Ask for the scope "profile", in console.oidc.scopes.');
  const subject = textOf(claims.oid) ?? oktaUserIn(claims) ?? textOf(claims.sub) ?? textOf(claims.client_id);
  if (subject === undefined) throw new Problem(403, 'The provider gave no "sub" for you.');
  return { issuer, subject };
}

/** Of an access token. Only Entra and Okta say that one has a user, in a way that goes with a stable id. */
export function holderIn(claims: Claims): Identity {
  const id = idIn(claims);
  const clients = [claims.client_id, claims.azp, claims.cid];
  if (claims.idtyp === 'app' || claims.gty === 'client-credentials' || clients.includes(id.subject))
    return { ...id, isPerson: false };
  if (id.issuer.startsWith(ENTRA)) return { ...id, isPerson: claims.scp !== undefined };
  return oktaUserIn(claims) ? { ...id, isPerson: true } : id;
}

/**
 * Any other token stands for a person only if its id has signed in with a browser. That leaves out a service account
 * that looks like a user, and a person whom the provider gives another id for each application.
 */
export async function deciderOf(
  people: Pick<People, 'nameOf'>,
  { name, via }: { name: string; via: string },
  { issuer, subject, isPerson }: Identity,
): Promise<Decider & { signedIn: SignedIn }> {
  const known = via === 'token' && isPerson !== false ? await people.nameOf({ issuer, subject }) : undefined;
  return { actor: known ?? name, signedIn: { issuer, subject, isPerson: isPerson ?? known !== undefined } };
}
