// An engine hashes every provider in every command, which takes seconds for a large one. A worker hashes each package
// once, and spares the engine that.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, readdir, readlink, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { shellQuote } from '../../../../domain/text.js';
import { DAY, SECOND } from '../../../../domain/time.js';
import { MEBIBYTE, readIfPresent } from '../../../../infra/files/read.js';
import { LOCK_FILE, readLockFile, restoreLockFile, writeLockFile, type LockedProvider } from './lock-file.js';

const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386' };
export const PLATFORM = `${process.platform}_${ARCHITECTURES[process.arch] ?? process.arch}`;

/** A file system's clock may be this coarse, so a file that is younger could change again and keep its times. */
const CLOCK_TICK = 2 * SECOND;

/** By the identity and the change time of each file, which no program can set. They expire, in case a disk decays. */
const checksums = new LRUCache<string, Promise<string>>({ max: 1000, ttl: DAY });

/** Where the engine looks for a provider's package. */
export function packageFolder(data: string, address: string, version: string): string {
  return join(data, 'providers', address, version, PLATFORM);
}

/** The `h1:` checksums of a lock file's entry, in hex. */
export function pinnedChecksums({ hashes }: LockedProvider): string[] {
  return [...hashes.matchAll(/(?:^|,)h1:([^,]+)/g)].map(([, text = '']) => Buffer.from(text, 'base64').toString('hex'));
}

/** A checksum as a lock file has it. */
export function asPinned(checksum: string): string {
  return `h1:${Buffer.from(checksum, 'hex').toString('base64')}`;
}

async function hashFiles(folder: string, files: string[]): Promise<string> {
  const whole = createHash('sha256');
  for (const file of files) {
    const hash = createHash('sha256');
    await pipeline(createReadStream(join(folder, file), { highWaterMark: MEBIBYTE }), hash);
    whole.update(`${hash.digest('hex')}  ${file}\n`);
  }
  return whole.digest('hex');
}

/** Go's hash of a folder, which is a lock file's `h1:`, in hex. The files are read again only if one has changed. */
export async function checksumOf(folder: string): Promise<string> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
  const stats = await Promise.all(files.map((file) => stat(join(folder, file), { bigint: true })));
  const key = JSON.stringify([files, stats.map(({ dev, ino, size, ctimeNs }) => `${dev} ${ino} ${size} ${ctimeNs}`)]);
  const checksum = checksums.get(key) ?? hashFiles(folder, files);
  if (!checksums.has(key) && stats.every(({ ctimeMs }) => Number(ctimeMs) < Date.now() - CLOCK_TICK)) {
    checksums.set(key, checksum);
    checksum.catch(() => checksums.delete(key));
  }
  return checksum;
}

async function isVerified(folder: string, pin: LockedProvider): Promise<boolean> {
  return pinnedChecksums(pin).includes(await checksumOf(folder).catch(() => 'unreadable'));
}

/**
 * Verifies the installed providers by the lock file, and runs a command with the checksums of those that match left
 * out: an engine hashes a package only if its entry has some. Any other entry keeps them, so the engine refuses it.
 */
export async function withVerifiedProviders<T>(root: string, data: string, command: () => Promise<T>): Promise<T> {
  const locked = await readLockFile(root);
  const text = await readIfPresent(join(root, LOCK_FILE));
  if (!locked || !text) return command();
  for (const [address, pin] of locked) {
    if (await isVerified(packageFolder(data, address, pin.version), pin)) locked.set(address, { ...pin, hashes: '' });
  }
  await writeLockFile(root, locked);
  try {
    return await command();
  } finally {
    await restoreLockFile(root, text);
  }
}

/** Puts scripts that start a package's programs in place of the link to it. */
async function writeLaunchers(link: string, target: string): Promise<void> {
  await rm(link);
  await mkdir(link);
  for (const name of await readdir(target)) {
    if (!name.startsWith('terraform-provider-')) continue;
    await writeFile(join(link, name), `#!/bin/sh\nexec ${shellQuote(join(target, name))} "$@"\n`, { mode: 0o700 });
  }
}

/**
 * Runs `init`, which would download a provider again if its entry had no checksums. So while it runs, each verified
 * package that was lent to the root is a launcher of a few bytes, and its entry has the launcher's checksum.
 */
export async function withLaunchers<T>(root: string, data: string, init: () => Promise<T>): Promise<T> {
  const committed = await readLockFile(root);
  const text = await readIfPresent(join(root, LOCK_FILE));
  if (!committed || !text) return init();
  const launchers = new Map<string, { link: string; target: string; pin: LockedProvider; hashes: string }>();
  const given = new Map(committed);
  for (const [address, pin] of committed) {
    const link = packageFolder(data, address, pin.version);
    if (!(await isVerified(link, pin))) continue;
    const target = await readlink(link);
    await writeLaunchers(link, target);
    const hashes = asPinned(await checksumOf(link));
    launchers.set(address, { link, target, pin, hashes });
    given.set(address, { ...pin, hashes });
  }
  if (launchers.size === 0) return init();
  await writeLockFile(root, given);
  try {
    return await init();
  } finally {
    const left = (await readLockFile(root)) ?? given;
    for (const [address, { link, target, pin, hashes }] of launchers) {
      await rm(link, { recursive: true, force: true });
      await symlink(target, link);
      if (left.get(address)?.hashes.includes(hashes)) left.set(address, pin);
    }
    await (isDeepStrictEqual(left, committed) ? restoreLockFile(root, text) : writeLockFile(root, left));
  }
}
