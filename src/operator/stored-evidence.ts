import type { Config } from '../config/schema.js';
import { UserError } from '../domain/errors.js';
import { shellCommand } from '../domain/text.js';
import { isRaw } from '../infra/store/layout.js';
import type { Store } from '../infra/store/store.js';
import { checkedKey, isKey } from '../ports/store.js';

export type StoredEvidence = { content: Buffer; isRaw: boolean } | { names: string[] };

/** The command that prints a stored file. It works from any folder. */
export function evidenceCommand({ file }: Config, key: string, server?: string): string {
  const [, environment = '', ...path] = checkedKey(key).split('/');
  return shellCommand(
    'driftwarden',
    'evidence',
    environment,
    path.join('/'),
    ...(server ? ['--server', server] : ['--config', file]),
  );
}

/**
 * Reads and decrypts a file, or lists a folder. `typed` is relative to the environment's folder, or a full location in
 * the store. `requireReadable` may throw before a file is read.
 */
export async function storedEvidence(
  store: Store,
  environment: string,
  typed: string,
  requireReadable?: (key: string) => void,
): Promise<StoredEvidence> {
  const folder = `environments/${environment}`;
  const location = store.blobs.locate(folder);
  const path = (typed.startsWith(location) ? typed.slice(location.length) : typed).replace(/^\/|\/$/g, '');
  const key = path ? `${folder}/${path}` : folder;
  if (!isKey(key)) throw new UserError('Give a path in the store, such as checks or checks/ID/plan.json.');
  const names = await store.blobs.list(key);
  if (names.length) return { names };
  requireReadable?.(key);
  const content = await store.blobs.read(key);
  if (content) return { content, isRaw: isRaw(key) };
  throw new UserError(`${store.blobs.locate(key)} does not exist. Retention may have removed it.`);
}
