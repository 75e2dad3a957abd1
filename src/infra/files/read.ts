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

/** Reads a file that a user named; `-` is standard input. */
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

/** A file's text with plain line ends and no BOM, and a function that restores both. */
export interface SavedText {
  text: string;
  lineEnd: '\n' | '\r\n';
  asSaved: (text: string) => string;
}

/** A file with both kinds of line end is left as it is, so that no line changes for that alone. */
export function savedText(raw: string): SavedText {
  const bom = raw.startsWith('\uFEFF') ? '\uFEFF' : '';
  const isCrlf = raw.includes('\r\n') && !/(?<!\r)\n/.test(raw);
  const text = raw.slice(bom.length);
  return {
    text: isCrlf ? text.replaceAll('\r\n', '\n') : text,
    lineEnd: isCrlf ? '\r\n' : '\n',
    asSaved: (edited) => bom + (isCrlf ? edited.replace(/\r?\n/g, '\r\n') : edited),
  };
}

/** A file that is missing reads as empty. */
export async function readSavedText(path: string): Promise<SavedText> {
  const bytes = (await readIfPresent(path)) ?? Buffer.alloc(0);
  return savedText((bytes.toString('utf8', 0, 3) === '\uFEFF' ? '\uFEFF' : '') + decode(bytes));
}

/** Joins two texts with a blank line between them. */
export function appended(text: string, addition: string): string {
  return text.trim() ? `${text.replace(/\n*$/, '')}\n\n${addition}` : addition;
}
