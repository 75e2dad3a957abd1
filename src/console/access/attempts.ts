// The sign-ins that a browser has begun. Each tab has its own, so that it comes back to its own page.
import { randomBytes } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getCookie } from 'hono/cookie';
import { MINUTE } from '../../domain/time.js';
import type { Attempt } from './provider.js';
import { derive, SignedCookie } from './secrets.js';

const TIME_TO_SIGN_IN = 15 * MINUTE;
const LONGEST_RETURN = 1000;
const COOKIE = 'driftwarden-attempt-';
/** Their cookies go with every request, and a proxy refuses a header that is too long. */
const MOST_ATTEMPTS = 20;

/** What a person signs in for. */
export interface Errand {
  /** The page to come back to, as a path of the console. */
  next: string;
  /** Whether they asked to sign in as somebody else. */
  isSwitch: boolean;
}

export const pathOrHome = (asked = '/'): string =>
  asked.startsWith('/') && !asked.startsWith('/auth/') && Buffer.byteLength(asked) < LONGEST_RETURN ? asked : '/';

/** The errand travels in `state`, so that it is known even when the attempt has expired or began in another browser. */
export function errandIn(state: string): Errand {
  const [, kind, next = ''] = state.split('.');
  return { next: pathOrHome(Buffer.from(next, 'base64url').toString()), isSwitch: kind === 'switch' };
}

/** An attempt's cookie proves that this browser began it. Its secrets are derived, which keeps the cookie small. */
export class Attempts {
  constructor(
    private readonly key: Buffer,
    private readonly isSecure: boolean,
  ) {}

  create({ next, isSwitch }: Errand): Attempt {
    const parts = [randomBytes(16).toString('base64url'), isSwitch ? 'switch' : 'any'];
    return this.attemptOf([...parts, Buffer.from(next).toString('base64url')].join('.'));
  }

  async keep(c: Context, { state }: Attempt): Promise<void> {
    // A browser lists its oldest cookies first.
    const earlier = Object.keys(getCookie(c)).filter((name) => name.includes(COOKIE));
    for (const name of earlier.slice(0, 1 - MOST_ATTEMPTS))
      deleteCookie(c, name, { path: '/', secure: name.startsWith('__Host-') });
    await this.cookieOf(state).write(c, true);
  }

  /** An attempt can be taken once. */
  async take(c: Context, state: string): Promise<Attempt | undefined> {
    const cookie = this.cookieOf(state);
    if (!(await cookie.read(c))) return undefined;
    cookie.clear(c);
    return this.attemptOf(state);
  }

  private attemptOf(state: string): Attempt {
    return { state, nonce: derive(this.key, 'nonce', state), verifier: derive(this.key, 'verifier', state) };
  }

  private cookieOf(state: string): SignedCookie<true> {
    const name = COOKIE + derive(this.key, 'name', state).slice(0, 8);
    return new SignedCookie(name, derive(this.key, 'attempt', state), TIME_TO_SIGN_IN, this.isSecure);
  }
}
