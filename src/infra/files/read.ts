import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { hasCode, messageOf, UserError } from '../../domain/errors.js';

export const MEBIBYTE = 1024 * 1024;

export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export function displayName(path: string): string {
  return path === '-' ? 'standard input' : path;
}

/** A file that a user named; `-` is standard input. */
export async function readUserFile(path: string, limit: number): Promise<Buffer> {
  const tooLarge = new UserError(`${displayName(path)} is larger than the limit of ${limit / MEBIBYTE} MiB.`);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const file = path === '-' ? undefined : await stat(path);
    if (file && file.size > limit) throw tooLarge;
    if (file?.isFile()) return await readFile(path);
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += (chunk as Buffer).length;
      if (size > limit) throw tooLarge;
      chunks.push(chunk as Buffer);
    }
  } catch (error) {
    if (error === tooLarge) throw error;
    if (hasCode(error, 'ENOENT')) throw new UserError(`${path} does not exist.`, { cause: error });
    throw new UserError(
      hasCode(error, 'EISDIR') ? `${path} is a folder, not a file.` : `${path} cannot be read: ${messageOf(error)}`,
    );
  }
  return Buffer.concat(chunks);
}
