import { CloudStore, type CloudLocation } from '../infra/store/cloud-store.js';
import { EncryptingStore } from '../infra/store/encrypting-store.js';
import { FolderStore } from '../infra/store/folder-store.js';
import { Keyring, KEYS_VARIABLE } from '../infra/store/keyring.js';
import { Store } from '../infra/store/store.js';
import { CLOUDS } from '../modules/clouds/index.js';
import type { BlobStore } from '../ports/store.js';

const STORES = CLOUDS.flatMap(({ store }) => store ?? []);

export const STORE_FORMS = `must be a folder, ${STORES.map(({ form }) => form).join(' or ')}, with no key or signature in it`;

export const isUrl = (location: string): boolean => /^[a-z][a-z\d]+:\//i.test(location);

export function parseCloudLocation(location: string): CloudLocation | undefined {
  return STORES.map((store) => store.parse(location)).find(Boolean);
}

/** Opens the store without its encryption, so it reads and writes the bytes as they are stored. */
export function openBlobs(location: string, env = process.env): BlobStore {
  const cloud = parseCloudLocation(location);
  return cloud ? new CloudStore(cloud, () => cloud.openBucket(env)) : new FolderStore(location);
}

export function openKeyring(env = process.env): Keyring {
  return new Keyring(env[KEYS_VARIABLE]);
}

export function openStore(
  { store, encryptPlans = false }: { store: string; encryptPlans?: boolean },
  env = process.env,
): Store {
  return new Store(new EncryptingStore(openBlobs(store, env), openKeyring(env), encryptPlans));
}
