// Signs in as a GitHub App: its key signs a short JWT, which is exchanged for the token of its installation.
import { createHash, createPrivateKey, type KeyObject } from 'node:crypto';
import { SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { UserError } from '../../../domain/errors.js';
import { MINUTE, SECOND } from '../../../domain/time.js';
import { unlessRefused, type Step } from '../../../infra/hosting/step.js';
import { readSecret, type Holder } from '../../../infra/hosting/token.js';
import { openClient } from './client.js';
import type { AppSettings } from './profile.js';

/** A token lasts an hour. It is renewed while it has this long left, so that it outlasts the step or the fetch that gets it. */
const LEAST_LIFE = 15 * MINUTE;

/** A token keeps the rights that it was made with, so one that cannot push is kept only this long. */
const SHORT_LIFE = 5 * MINUTE;

export interface Installation {
  token: string;
  /** The author of the app's posts. */
  login: string;
  permissions: Partial<Record<string, string>>;
  /** Makes the next step ask for a new token. */
  forget: () => void;
}

const installations = new LRUCache<string, Installation & { renewAt: number }>({ max: 1000 });

export function appHolder({ id, privateKeyEnv, privateKeyFile }: AppSettings): Holder {
  return {
    name: `the sign-in of app ${id}`,
    renewal: `Check github.app.id, that the key in ${privateKeyFile ?? privateKeyEnv} is that app's, and the worker's clock.`,
  };
}

function parseKey(pem: string, source: string): KeyObject {
  if (!pem) throw new UserError(`${source} is not set, or is empty. Put the app's private key in it.`);
  try {
    // A variable that must be one line holds the key with its line breaks written as \n.
    const key = createPrivateKey(pem.replaceAll('\\n', '\n'));
    if (key.asymmetricKeyType === 'rsa') return key;
  } catch {
    // The refusal below says all that OpenSSL's would.
  }
  throw new UserError(`${source} does not hold an RSA private key. Use the .pem file that GitHub made for the app.`);
}

/** The times are set back, as GitHub advises, in case the worker's clock is ahead. */
function signAs(id: string, key: KeyObject): Promise<string> {
  const issuedAt = Math.floor((Date.now() - MINUTE) / SECOND);
  return new SignJWT({ iss: id })
    .setProtectedHeader({ alg: 'RS256', typ: 'JWT' })
    .setIssuedAt(issuedAt)
    .setExpirationTime(issuedAt + (9 * MINUTE) / SECOND)
    .sign(key);
}

export async function signInAsApp(
  step: Step,
  { app, apiUrl, repository }: { app: AppSettings; apiUrl: string; repository: string },
  parentEnv: NodeJS.ProcessEnv,
): Promise<Installation> {
  const pem = await readSecret(app.privateKeyEnv, app.privateKeyFile, parentEnv);
  const cacheKey = createHash('sha256').update([apiUrl, repository, app.id, pem].join('\n')).digest('hex');
  const known = installations.get(cacheKey);
  if (known && Date.now() < known.renewAt) return known;

  const jwt = await signAs(app.id, parseKey(pem, app.privateKeyFile ?? app.privateKeyEnv));
  const { api, repository: where } = openClient(step, apiUrl, repository, jwt);
  const found = await unlessRefused([404], api.request('GET /repos/{owner}/{repo}/installation', where));
  if (!found)
    throw new UserError(
      `App ${app.id} is not installed on ${repository}. Install it there, or check github.repository.`,
    );
  const route = 'POST /app/installations/{installation_id}/access_tokens';
  const { data } = await api.request(route, { installation_id: found.data.id });
  const installation = {
    token: data.token,
    login: `${found.data.app_slug}[bot]`,
    permissions: { ...data.permissions },
    renewAt:
      data.permissions?.contents === 'write' ? Date.parse(data.expires_at) - LEAST_LIFE : Date.now() + SHORT_LIFE,
    forget: () => installations.delete(cacheKey),
  };
  installations.set(cacheKey, installation);
  return installation;
}
