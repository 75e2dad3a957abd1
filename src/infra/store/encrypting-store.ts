import type { BlobStore, Change, Content, StoredFile } from '../../ports/store.js';
import type { Keyring } from './keyring.js';
import { isRaw, LOGS, PUSHED } from './layout.js';

/** Encrypts raw files as they are written, if `encryptPlans` is on, and decrypts any encrypted file as it is read. */
export class EncryptingStore implements BlobStore {
  readonly location: string;

  constructor(
    private readonly inner: BlobStore,
    private readonly keyring: Keyring,
    private readonly isOn: boolean,
  ) {
    this.location = inner.location;
  }

  async read(key: string): Promise<Buffer | undefined> {
    return this.opened(key, await this.inner.read(key));
  }

  async write(key: string, content: Content): Promise<void> {
    await this.inner.write(key, this.stored(key, content));
  }

  async create(key: string, content: Content): Promise<void> {
    await this.inner.create(key, this.stored(key, content));
  }

  update(key: string, change: Change): Promise<void> {
    return this.inner.update(key, async (current) => {
      const content = await change(this.opened(key, current));
      return content === undefined ? undefined : this.stored(key, content);
    });
  }

  remove(key: string): Promise<void> {
    return this.inner.remove(key);
  }

  list(prefix: string): Promise<string[]> {
    return this.inner.list(prefix);
  }

  walk(prefix: string): Promise<StoredFile[]> {
    return this.inner.walk(prefix);
  }

  locate(key: string): string {
    return this.inner.locate(key);
  }

  private opened(key: string, stored: Buffer | undefined): Buffer | undefined {
    return stored && isRaw(key) ? this.keyring.open(key, stored, this.locate(key)) : stored;
  }

  private stored(key: string, content: Content): Content {
    if (!this.isOn || !isRaw(key)) return content;
    return this.keyring.encrypt(key, typeof content === 'string' ? Buffer.from(content) : content);
  }
}

/** Puts every raw file under the first key. `blobs` gives the bytes as they are stored. */
export async function rekey(blobs: BlobStore, keyring: Keyring): Promise<{ keyId: string; files: number }> {
  const done = { keyId: keyring.current().id, files: 0 };
  for (const folder of [...(await blobs.list('environments')).map((name) => `environments/${name}`), LOGS, PUSHED]) {
    for (const { key } of await blobs.walk(folder)) {
      // A temporary file that a killed worker left cannot be decrypted. Retention removes it.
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
