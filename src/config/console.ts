import { z } from 'zod';
import { DAY, MINUTE } from '../domain/time.js';
import { duration, flag, oneLine, oneOrMany, section, tokenVariable, webUrl } from '../infra/settings/values.js';

/** `host` is a URL's host name, or an address to listen on. */
export const isLoopback = (host: string): boolean => /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

/** Whether a token may be sent to this address. */
export const isPrivateRoute = ({ protocol, hostname }: URL): boolean =>
  protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname));

const safeUrl = webUrl.pipe(
  z.string().refine((text) => isPrivateRoute(new URL(text)), 'must be an https URL, unless it is on loopback'),
);

const origin = safeUrl
  .refine((text) => !URL.canParse(text) || new URL(text).href === `${new URL(text).origin}/`, 'must have no path')
  .transform((text) => new URL(text).origin);

export const Roles = z.strictObject({
  viewers: oneOrMany(oneLine).optional(),
  approvers: oneOrMany(oneLine).optional(),
  requireSignIn: flag.optional(),
});

export const NEEDS_OIDC = 'needs console.oidc, or nobody could approve';

const domain = oneLine.toLowerCase().regex(/^[a-z\d-]+(?:\.[a-z\d-]+)+$/, 'must be a domain, such as example.com');

const OidcSettings = z.strictObject({
  issuer: safeUrl,
  clientId: oneLine,
  clientSecretEnv: tokenVariable.optional(),
  clientAuthMethod: z.enum(['client_secret_basic', 'client_secret_post']).optional(),
  scopes: oneLine.default('openid email profile'),
  nameClaim: oneLine.default('email'),
  groupsClaim: oneLine.default('groups'),
  audience: oneLine.optional(),
  domains: oneOrMany(domain).optional(),
  cliClientId: oneLine.optional(),
  cliScopes: oneLine.optional(),
  sessionLength: duration('8h', 7 * DAY, MINUTE),
});
export type OidcSettings = z.output<typeof OidcSettings>;

export const ConsoleSettings = z
  .strictObject({
    url: origin.optional(),
    oidc: OidcSettings.optional(),
    access: section(Roles),
    metricsTokenEnv: tokenVariable.optional(),
    temporalUi: webUrl.optional(),
  })
  .refine(({ url, oidc }) => !oidc || url !== undefined, {
    path: ['oidc'],
    error: 'needs console.url, to which the provider sends people back',
  })
  .refine(({ oidc }) => oidc?.cliClientId === undefined || oidc.audience !== undefined, {
    path: ['oidc', 'cliClientId'],
    error: 'needs console.oidc.audience, for which the command line asks for its access tokens',
  })
  .refine(({ access, oidc }) => !access.requireSignIn || oidc !== undefined, {
    path: ['access', 'requireSignIn'],
    error: NEEDS_OIDC,
  });
