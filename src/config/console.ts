import { z } from 'zod';
import { DAY, MINUTE } from '../domain/time.js';
import { duration, flag, oneLine, oneOrMany, section, tokenVariable, webUrl } from '../infra/settings/values.js';

/** `host` is a URL's host name, or an address to listen on. */
export const isLoopback = (host: string): boolean => /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

const safeUrl = webUrl.pipe(
  z.string().refine((text) => {
    const { protocol, hostname } = new URL(text);
    return protocol === 'https:' || isLoopback(hostname);
  }, 'must be an https URL, unless it is on loopback'),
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

const OidcSettings = z.strictObject({
  issuer: safeUrl,
  clientId: oneLine,
  clientSecretEnv: tokenVariable.optional(),
  scopes: oneLine.default('openid email profile'),
  nameClaim: oneLine.default('email'),
  groupsClaim: oneLine.default('groups'),
  audience: oneLine.optional(),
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
  .refine(({ access, oidc }) => !access.requireSignIn || oidc !== undefined, {
    path: ['access', 'requireSignIn'],
    error: NEEDS_OIDC,
  });
