import { checkedKey, isKey } from '../ports/store.js';
import { isRaw } from '../infra/store/raw-files.js';
import type { Store } from '../infra/store/store.js';
import type { Config } from '../config/schema.js';
import { UserError } from '../domain/errors.js';
import { shellCommand } from '../domain/text.js';

export type StoredEvidence = { content: Buffer; isRaw: boolean } | { names: string[] };

/** Prints a file of the store, on any machine and in any folder. */
export function evidenceCommand({ file }: Config, key: string): string {
  const [, environment = '', ...path] = checkedKey(key).split('/');
  return shellCommand('driftwarden', 'evidence', environment, path.join('/'), '--config', file);
}

/** A file, decrypted, or the names in a folder. `typed` is below the environment's folder, or a whole location. */
export async function storedEvidence(store: Store, environment: string, typed: string): Promise<StoredEvidence> {
  const home = `environments/${environment}`;
  const whole = store.blobs.locate(home);
  const path = (typed.startsWith(whole) ? typed.slice(whole.length) : typed).replace(/^\/|\/$/g, '');
  const key = path ? `${home}/${path}` : home;
  if (!isKey(key)) throw new UserError('Give a path in the store, such as checks or checks/ID/plan.json.');
  const names = await store.blobs.list(key);
  if (names.length) return { names };
  const content = await store.blobs.read(key);
  if (content) return { content, isRaw: isRaw(key) };
  throw new UserError(`${store.blobs.locate(key)} does not exist. Retention may have removed it.`);
}
