import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getSignedCookie, setSignedCookie } from 'hono/cookie';
import type { Config } from '../../config/schema.js';
import { UserError } from '../../domain/errors.js';
import { SECOND } from '../../domain/time.js';
import { Problem } from '../problem.js';

export interface Secrets {
  clientSecret: string | undefined;
  metricsToken: string | undefined;
}

export function readSecrets({ console: { oidc, metricsTokenEnv } }: Config, env: NodeJS.ProcessEnv): Secrets {
  const read = (key: string, name: string | undefined): string | undefined => {
    const value = name && env[name]?.trim();
    if (name && !value) throw new UserError(`${name}, which console.${key} names, is not set.`);
    return value;
  };
  return {
    clientSecret: read('oidc.clientSecretEnv', oidc?.clientSecretEnv),
    metricsToken: read('metricsTokenEnv', metricsTokenEnv),
  };
}

/** Derives a separate key for each purpose, so that a value signed for one purpose is invalid for another. */
export function derive(key: Buffer, ...purpose: string[]): string {
  return createHmac('sha256', key).update(JSON.stringify(purpose)).digest('base64url');
}

export function isSameSecret(given: string, wanted: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(wanted));
}

/** By default, nginx answers 502 if a response's headers together pass 4,096 bytes. */
const LONGEST_VALUE = 2700;

/** A signed cookie that contains its own expiry. Scripts cannot read it, and other sites' forms do not send it. */
export class SignedCookie<T> {
  private readonly prefix: 'host' | undefined;

  constructor(
    private readonly name: string,
    private readonly secret: string,
    private readonly lifetime: number,
    isSecure: boolean,
  ) {
    this.prefix = isSecure ? 'host' : undefined;
  }

  async read(c: Context): Promise<T | undefined> {
    const text = await (this.prefix
      ? getSignedCookie(c, this.secret, this.name, this.prefix)
      : getSignedCookie(c, this.secret, this.name));
    if (!text) return undefined;
    const { until, content } = JSON.parse(Buffer.from(text, 'base64url').toString()) as { until: number; content: T };
    return Date.now() < until ? content : undefined;
  }

  async write(c: Context, content: T): Promise<void> {
    const text = Buffer.from(JSON.stringify({ until: Date.now() + this.lifetime, content })).toString('base64url');
    if (text.length > LONGEST_VALUE)
      throw new Problem(
        403,
        'You are in too many of the groups that the configuration names: they do not fit in a session cookie.',
      );
    const maxAge = Math.floor(this.lifetime / SECOND);
    const options = { prefix: this.prefix, path: '/', httpOnly: true, sameSite: 'Lax', maxAge } as const;
    await setSignedCookie(c, this.name, text, this.secret, options);
  }

  clear(c: Context): void {
    deleteCookie(c, this.name, { prefix: this.prefix, path: '/' });
  }
}
