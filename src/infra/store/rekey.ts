import type { BlobStore } from '../../ports/store.js';
import type { Keyring } from './keyring.js';
import { isRaw } from './raw-files.js';

/** Puts every raw file under the first key. `blobs` gives the bytes as they are stored. */
export async function rekey(blobs: BlobStore, keyring: Keyring): Promise<{ keyId: string; files: number }> {
  const done = { keyId: keyring.current().id, files: 0 };
  for (const environment of await blobs.list('environments')) {
    for (const { key } of await blobs.walk(`environments/${environment}`)) {
      // A draft that a killed worker left cannot be opened, and retention takes it.
      if (!isRaw(key) || key.includes('/.')) continue;
      const file = { isRewritten: false };
      await blobs.update(key, (stored) => {
        if (!stored || keyring.isCurrent(stored)) return undefined;
        file.isRewritten = true;
        return keyring.encrypt(key, keyring.open(key, stored, blobs.locate(key)));
      });
      done.files += Number(file.isRewritten);
    }
  }
  return done;
}
