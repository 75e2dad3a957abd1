import { createHmac } from 'node:crypto';
import { UserError } from '../../../domain/errors.js';

const SHORTEST_KEY = 24;

/** Several, with spaces between them, while one replaces another. */
export function signingKeys(variable: string, parentEnv: NodeJS.ProcessEnv): Buffer[] {
  const given = parentEnv[variable]?.trim() ?? '';
  const keys = given.split(/\s+/).map((one) => Buffer.from(/^whsec_([A-Za-z\d+/]+=*)$/.exec(one)?.[1] ?? '', 'base64'));
  if (keys.every(({ length }) => length >= SHORTEST_KEY)) return keys;
  const problem = given ? `must hold whsec_ and ${SHORTEST_KEY} or more bytes in base64` : 'is not set';
  throw new UserError(`${variable} ${problem}. Make a secret with: echo "whsec_$(openssl rand -base64 32)"`);
}

/** As the Standard Webhooks specification has them, so that its libraries can verify them. */
export function signedHeaders(keys: Buffer[], id: string, seconds: number, body: string): Record<string, string> {
  const signatures = keys.map((key) => createHmac('sha256', key).update(`${id}.${seconds}.${body}`).digest('base64'));
  return {
    'webhook-id': id,
    'webhook-timestamp': String(seconds),
    'webhook-signature': signatures.map((signature) => `v1,${signature}`).join(' '),
  };
}
