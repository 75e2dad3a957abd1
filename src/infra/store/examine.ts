import { randomUUID } from 'node:crypto';
import { StoreFailure, type BlobStore } from '../../ports/store.js';

/** Makes each kind of call that a worker makes, on a file of its own. */
export async function examineBlobs(blobs: BlobStore): Promise<void> {
  const name = randomUUID();
  const key = `probes/${name}`;
  const require = (holds: boolean, what: string): void => {
    if (!holds) throw new StoreFailure(`The store ${blobs.location} ${what}, so workers cannot share it.`);
  };
  await blobs.create(key, 'first');
  try {
    await blobs.create(key, 'second');
    require((await blobs.read(key))?.toString() === 'first', 'ignores the condition of a write');
    await blobs.update(key, () => 'third');
    require((await blobs.list('probes')).includes(name), 'does not list what was just written');
  } finally {
    await blobs.remove(key);
  }
  require((await blobs.read(key)) === undefined, 'still gives what was just removed');
}
