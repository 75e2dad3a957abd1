import { generateKeyPairSync, randomUUID, type KeyObject } from 'node:crypto';
import { jwtVerify } from 'jose';
import type { Answer, Call } from '../hosting/api-server.js';
import { refusal, REPOSITORY } from './repository.js';

const INSTALLATION = 77;
const HOUR = 3_600_000;

/** A GitHub App, and the tokens of its one installation. */
export class App {
  readonly id = '4242';
  readonly slug = 'drift';
  /** In PKCS #1, as GitHub hands it out. */
  readonly privateKey: string;
  /** When each token expires. */
  readonly tokens = new Map<string, number>();
  tokenLife = HOUR;
  isInstalled = true;
  permissions: Record<string, string> = { contents: 'write', pull_requests: 'write', issues: 'write' };
  private readonly publicKey: KeyObject;

  constructor() {
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    this.privateKey = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
    this.publicKey = publicKey;
  }

  accepts(token: string): boolean {
    return (this.tokens.get(token) ?? 0) > Date.now();
  }

  /** Undefined for a route that does not take the app's JWT. */
  async answer({ route }: Call, jwt: string): Promise<Answer | undefined> {
    const isLookup = /^GET \/repos\/.*\/installation$/.test(route);
    if (!isLookup && route !== `POST /app/installations/${INSTALLATION}/access_tokens`) return undefined;
    const options = { issuer: this.id, algorithms: ['RS256'], maxTokenAge: '10m', requiredClaims: ['exp'] };
    const verified = await jwtVerify(jwt, this.publicKey, options).catch(() => undefined);
    if (!verified) return refusal(401, 'A JSON web token could not be decoded');
    if ((verified.payload.exp ?? 0) > Date.now() / 1000 + 600)
      return refusal(401, "'Expiration time' claim ('exp') is too far in the future");
    if (!this.isInstalled || (isLookup && !route.includes(`/${REPOSITORY}/`))) return refusal(404, 'Not Found');
    if (isLookup) return [200, { id: INSTALLATION, app_slug: this.slug }];
    const token = `ghs_${randomUUID().replaceAll('-', '')}`;
    const expiresAt = Date.now() + this.tokenLife;
    this.tokens.set(token, expiresAt);
    return [201, { token, expires_at: new Date(expiresAt).toISOString(), permissions: this.permissions }];
  }
}
