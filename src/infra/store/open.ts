import type { BlobStore } from '../../ports/store.js';
import { CloudStore } from './cloud-store.js';
import { EncryptingStore } from './encrypting-store.js';
import { FolderStore } from './folder-store.js';
import { Keyring, KEYS_VARIABLE } from './keyring.js';
import { cloudLocationOf } from './location.js';
import { Store } from './store.js';

/** The bytes as they are stored. */
export function openBlobs(location: string, env = process.env): BlobStore {
  const cloud = cloudLocationOf(location);
  if (!cloud) return new FolderStore(location);
  return new CloudStore(cloud, async () =>
    cloud.kind === 's3'
      ? (await import('../../modules/clouds/aws/storage/store-bucket.js')).s3Bucket(cloud)
      : (await import('../../modules/clouds/azure/storage/store-container.js')).blobContainer(cloud, env),
  );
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
