// Which sign-in providers let anybody have an account, so that '*' in an access list would mean the whole internet.
import type { Access } from '../ports/environment.js';
import type { Problem } from '../ports/module.js';
import type { OidcSettings } from './console.js';

export const ANYBODY = '*';

export const ENTRA_HOSTS = [
  'sts.windows.net',
  'login.windows.net',
  'login.microsoftonline.com',
  'login.microsoftonline.us',
  'sts.chinacloudapi.cn',
  'login.partner.microsoftonline.cn',
  'login.chinacloudapi.cn',
];

export const GOOGLE_HOST = 'accounts.google.com';

/** The last is the id of the tenant that holds every personal Microsoft account. */
const SHARED_TENANTS = ['common', 'organizations', 'consumers', '9188040d-6c67-4c5b-b112-36a304b66dad'];

const PUBLIC_HOSTS = [
  GOOGLE_HOST,
  'account.apple.com',
  'appleid.apple.com',
  'auth.atlassian.com',
  'codeberg.org',
  'discord.com',
  'facebook.com',
  'gitea.com',
  'github.com',
  'gitlab.com',
  'huggingface.co',
  'id.twitch.tv',
  'api.login.yahoo.com',
  'linkedin.com',
  'login.live.com',
  'login.salesforce.com',
  'oauth2.sigstore.dev',
  'orcid.org',
  'paypal.com',
  'slack.com',
  'token.actions.githubusercontent.com',
];

export const hostOf = (issuer: string): string => new URL(issuer).hostname.replace(/^www\.|\.$/g, '');

/** Whether somebody who has nothing to do with the company can sign in. */
export function admitsStrangers({ issuer, domains = [] }: Pick<OidcSettings, 'issuer' | 'domains'>): boolean {
  if (domains.length) return false;
  const host = hostOf(issuer);
  const tenant = new URL(issuer).pathname.toLowerCase().split('/').find(Boolean) ?? '';
  return PUBLIC_HOSTS.includes(host) || (ENTRA_HOSTS.includes(host) && SHARED_TENANTS.includes(tenant));
}

/** `accesses` are the variants of the `access` block at `path`. */
export function listOpenAccess(oidc: OidcSettings | undefined, accesses: Access[], path: string[]): Problem[] {
  if (!oidc || !admitsStrangers(oidc)) return [];
  const message = `has '*', but anybody can have an account at ${oidc.issuer}. Name your own domain in console.oidc.domains, or list groups`;
  return (['viewers', 'approvers'] as const)
    .filter((role) => accesses.some((access) => access[role]?.includes(ANYBODY)))
    .map((role) => ({ path: [...path, role], message }));
}
