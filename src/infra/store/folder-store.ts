import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, type Dirent } from 'node:fs';
import { link, mkdir, readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { hasCode, messageOf } from '../../domain/errors.js';
import {
  checkedKey,
  isKey,
  StoreFailure,
  type BlobStore,
  type Change,
  type Content,
  type StoredFile,
} from '../../ports/store.js';
import { withLock } from '../files/locks.js';
import { DIGEST_KEY } from './digest-key.js';

/** Removing a file also removes its empty folder, which another writer may just have made. So a write makes it again. */
const MOST_FOLDERS_MADE = 5;

const FAULTS: Partial<Record<string, string>> = {
  ENOSPC: 'is full',
  EDQUOT: 'is full',
  EACCES: 'denies access',
  EPERM: 'denies access',
  EROFS: 'is read-only',
};

export class FolderStore implements BlobStore {
  /** Once the store's folder has been seen, its absence means a lost volume, and it must not be created again. */
  private wasThere = false;
  private hadKey = false;

  constructor(readonly location: string) {}

  locate(key: string): string {
    return join(this.location, ...checkedKey(key).split('/'));
  }

  read(key: string): Promise<Buffer | undefined> {
    return this.unlessAbsent(key, (path) => readFile(path));
  }

  write(key: string, content: Content): Promise<void> {
    return this.publish(key, content, rename);
  }

  create(key: string, content: Content): Promise<void> {
    return this.publish(key, content, (draft, path) =>
      link(draft, path).catch((error: unknown) => {
        if (!hasCode(error, 'EEXIST')) throw error;
      }),
    );
  }

  /** The lock of a worker that stands still goes stale, so the file is also compared just before it is replaced. */
  async update(key: string, change: Change): Promise<void> {
    const attempt = { isOvertaken: false };
    await this.inItsFolder(key, (path) =>
      withLock(join(dirname(path), `.${basename(path)}`), undefined, async () => {
        const before = await this.read(key);
        const content = await change(before);
        if (content === undefined) return;
        await this.publish(key, content, async (draft) => {
          const current = existsSync(path) ? readFileSync(path) : undefined;
          attempt.isOvertaken = current && before ? !current.equals(before) : current !== before;
          if (!attempt.isOvertaken) await rename(draft, path);
        });
      }),
    );
    if (attempt.isOvertaken) await this.update(key, change);
  }

  async remove(key: string): Promise<void> {
    await this.unlessAbsent(key, (path) => rm(path));
    try {
      for (let folder = dirname(key); folder !== '.'; folder = dirname(folder)) await rmdir(this.locate(folder));
    } catch {
      // The folder holds other files.
    }
  }

  async list(prefix: string): Promise<string[]> {
    const names = (await this.readFolder(prefix)).map(({ name }) => name);
    return names.filter((name) => !name.startsWith('.')).sort();
  }

  /** Includes the temporary files that a killed worker left, since they may be raw plans. */
  async walk(prefix: string): Promise<StoredFile[]> {
    const found: StoredFile[] = [];
    for (const entry of await this.readFolder(prefix)) {
      const key = `${prefix}/${entry.name}`;
      if (!isKey(key)) continue;
      const file = entry.isFile() ? await this.unlessAbsent(key, (path) => stat(path)) : undefined;
      if (file) found.push({ key, size: file.size, writtenAt: file.mtimeMs });
      else if (entry.isDirectory()) for (const file of await this.walk(key)) found.push(file);
    }
    return found;
  }

  private async readFolder(prefix: string): Promise<Dirent[]> {
    const entries = await this.unlessAbsent(prefix, async (path) =>
      readdir(path, { withFileTypes: true }).catch(async (error: unknown) => {
        // A file has nothing below it. A file in place of a folder further up is a fault, which `stat` repeats.
        if (hasCode(error, 'ENOTDIR') && (await stat(path)).isFile()) return [];
        throw error;
      }),
    );
    return entries ?? [];
  }

  private publish(key: string, content: Content, move: (draft: string, path: string) => Promise<void>): Promise<void> {
    return this.inItsFolder(key, async (path) => {
      const draft = join(dirname(path), `.${randomUUID()}`);
      try {
        await writeFile(draft, content, { mode: 0o600, flush: true });
        await move(draft, path);
      } finally {
        await rm(draft, { force: true });
      }
    });
  }

  private async inItsFolder(key: string, work: (path: string) => Promise<void>): Promise<void> {
    for (let made = 0; made <= MOST_FOLDERS_MADE; made++) {
      const isDone = await this.unlessAbsent(key, async (path) => {
        if (made) await mkdir(dirname(path), { recursive: true, mode: 0o700 });
        await work(path);
        return true;
      });
      if (isDone) return;
    }
    throw new StoreFailure(`The store ${this.location} cannot be used: the folder of ${key} cannot be made.`);
  }

  private async unlessAbsent<T>(key: string, work: (path: string) => Promise<T>): Promise<T | undefined> {
    const path = this.locate(key);
    try {
      this.requireMounted(key);
      const result = await work(path);
      this.requireMounted(key);
      this.wasThere = true;
      return result;
    } catch (error) {
      const { code = '', syscall } = error as NodeJS.ErrnoException;
      if (!syscall) throw error;
      if (code !== 'ENOENT')
        throw new StoreFailure(`The store ${this.location} ${FAULTS[code] ?? 'cannot be used'}: ${messageOf(error)}`);
      if (this.wasThere && !existsSync(this.location))
        throw new StoreFailure(`The store ${this.location} is missing. Mount or restore it.`);
      this.requireMounted(key);
      return undefined;
    }
  }

  /** An unmounted volume leaves an empty folder, where every file would seem absent and writes would be lost. */
  private requireMounted(key: string): void {
    const hasKey = existsSync(join(this.location, DIGEST_KEY));
    this.hadKey ||= hasKey;
    if (this.hadKey && !hasKey && key !== DIGEST_KEY)
      throw new StoreFailure(
        `The store ${this.location} is missing, or has lost its ${DIGEST_KEY}. Mount or restore it.`,
      );
  }
}
