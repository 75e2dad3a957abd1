import type { Context, MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { isLoopback } from '../../config/console.js';
import { Problem } from '../problem.js';

/** Security headers: no inline code, nothing from another host, and no framing. */
export function browserRules(url: string | undefined): MiddlewareHandler {
  const self = ["'self'"];
  const none = ["'none'"];
  return secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: none,
      baseUri: none,
      frameAncestors: none,
      formAction: self,
      scriptSrc: self,
      styleSrc: self,
      imgSrc: self,
      fontSrc: self,
      connectSrc: self,
    },
    // With "no-referrer", a browser would send "Origin: null" with the console's own forms.
    referrerPolicy: 'same-origin',
    xFrameOptions: 'DENY',
    strictTransportSecurity: url?.startsWith('https:') ? 'max-age=15552000' : false,
  });
}

/**
 * The origin that this request has to come from. It refuses any other host name that points at 127.0.0.1 (DNS
 * rebinding).
 */
function ownOrigin(c: Context, url: string | undefined, hasSignIn: boolean): string {
  const host = c.req.header('host')?.toLowerCase() ?? '';
  if (url && hasSignIn) {
    const own = new URL(url);
    // A proxy may add the port that a browser leaves out.
    if (host === own.host || (own.protocol === 'https:' && host === `${own.host}:443`)) return url;
    throw new Problem(421, `This console is at ${url}. A proxy has to pass the Host header on unchanged.`);
  }
  const isForwarded = ['forwarded', 'x-forwarded-for', 'x-forwarded-host'].some((name) => c.req.header(name));
  if (!isForwarded && isLoopback(host.replace(/:\d+$/, ''))) return `http://${host}`;
  throw new Problem(
    403,
    'Without sign-in, the console answers only at localhost or 127.0.0.1, and not through a proxy.',
  );
}

/** Another site may link to the console. Any other cross-site request is refused. */
export function requireSameSite(c: Context, url: string | undefined, hasSignIn: boolean): void {
  const own = ownOrigin(c, url, hasSignIn);
  const { origin = own, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = c.req.header();
  const isLink = c.req.method === 'GET' && destination === 'document';
  // The way back from the provider's login form is such a link, and may still carry that form's origin.
  if (!isLink && (origin !== own || !(site === 'same-origin' || site === 'none')))
    throw new Problem(403, 'This request came from another site.');
}
