import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, readlink, realpath, rename, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode } from '../../../../domain/errors.js';
import { unique } from '../../../../domain/lists.js';
import type { LockedProvider, LockedProviders } from './lock-file.js';
import { asPinned, checksumOf, packageFolder, pinnedChecksums, PLATFORM } from './provider-checksums.js';

const LINK = 'package';

/**
 * Keeps one copy of each provider on a worker, named by its checksum. The engines' own plugin cache cannot do this: an
 * `init` whose lock file does not match rewrites a package there while other plans are running it.
 */
export class ProviderPool {
  constructor(
    private readonly pool: string,
    private readonly data: string,
  ) {}

  /**
   * Links the pooled providers into the data folder, so that `init` takes them as installed. All older links are
   * removed, because `init` would unpack a download through them.
   */
  async lend(pinned: LockedProviders | undefined): Promise<void> {
    await rm(join(this.data, 'providers'), { recursive: true, force: true });
    for (const [address, pin] of pinned ?? []) {
      const { version } = pin;
      if (!/^(?:\w[\w.:-]*\/){3}\w[\w.+-]*$/.test(`${address}/${version}`)) continue;
      const known = await this.find(pin);
      if (!known) continue;
      await mkdir(dirname(this.packageOf(address, version)), { recursive: true });
      await symlink(known, this.packageOf(address, version));
    }
  }

  /** A package that has one of the entry's checksums. One that no longer has its own is dropped from the pool. */
  private async find(pin: LockedProvider): Promise<string | undefined> {
    for (const checksum of pinnedChecksums(pin)) {
      const pooled = join(this.pool, checksum);
      const entry = [pooled, this.linkFolder(checksum)].find(existsSync);
      if (!entry) continue;
      // Pruning spares a provider that was lent recently, because the link to it may not exist yet.
      await utimes(entry, new Date(), new Date());
      const folder = entry === pooled ? pooled : await readlink(join(entry, LINK)).catch(() => entry);
      if ((await checksumOf(folder).catch(() => 'unreadable')) === checksum) return folder;
      await rm(entry, { recursive: true, force: true });
    }
    return undefined;
  }

  /** A package in the user's mirror or plugin cache stays there, and the pool only links to it. */
  private async noteLink(own: string): Promise<void> {
    const checksum = await checksumOf(own);
    if (existsSync(join(this.pool, checksum))) return;
    await mkdir(this.linkFolder(checksum), { recursive: true, mode: 0o700 });
    await symlink(await realpath(own), join(this.linkFolder(checksum), LINK)).catch((error: unknown) => {
      if (!hasCode(error, 'EEXIST')) throw error;
    });
  }

  /** Moves the providers that `init` unpacked into the pool. */
  async collect(locked: LockedProviders): Promise<void> {
    for (const [address, { version }] of locked) {
      const own = this.packageOf(address, version);
      if (!existsSync(own)) continue;
      if ((await lstat(own)).isSymbolicLink()) {
        await this.noteLink(own);
        continue;
      }
      const shared = join(this.pool, await checksumOf(own));
      await mkdir(this.pool, { recursive: true, mode: 0o700 });
      await rename(own, shared).catch((error: unknown) => {
        if (!existsSync(shared)) throw error;
      });
      await rm(own, { recursive: true, force: true });
      await symlink(shared, own);
    }
  }

  /**
   * Notes the checksum of each package that `init` verified by other checksums than its own `h1:`, as it does for a lock
   * file from another platform. Only the package itself is hashed: what else the engine added, nothing has verified.
   */
  async noteVerified(committed: LockedProviders, installed: LockedProviders): Promise<void> {
    for (const [address, pin] of committed) {
      if (installed.get(address)?.hashes === pin.hashes) continue;
      const checksum = await checksumOf(this.packageOf(address, pin.version));
      await mkdir(this.notesOn(address, pin), { recursive: true, mode: 0o700 });
      await writeFile(join(this.notesOn(address, pin), checksum), '');
    }
  }

  /** Adds the checksums that were noted for exactly these entries, so that their packages need no second download. */
  async withVerified(committed: LockedProviders): Promise<LockedProviders> {
    const completed: LockedProviders = new Map();
    for (const [address, pin] of committed) {
      const notes = this.notesOn(address, pin);
      const noted = (await readdir(notes).catch(() => [])).filter((name) => /^[\da-f]{64}$/.test(name));
      // Pruning spares a note that was read recently.
      if (noted.length) await utimes(notes, new Date(), new Date());
      const added = noted.map(asPinned);
      completed.set(address, {
        ...pin,
        hashes: unique([...pin.hashes.split(','), ...added])
          .sort()
          .join(),
      });
    }
    return completed;
  }

  private linkFolder(checksum: string): string {
    return join(this.pool, `linked-${checksum}`);
  }

  private notesOn(address: string, { version, hashes }: LockedProvider): string {
    const digest = createHash('sha256').update(`${address} ${version} ${PLATFORM} ${hashes}`).digest('hex');
    return join(this.pool, `verified-${digest}`);
  }

  private packageOf(address: string, version: string): string {
    return packageFolder(this.data, address, version);
  }
}
