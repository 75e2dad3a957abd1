import { gunzipSync } from 'node:zlib';
import type { LogReading } from '../../domain/attribution/audit-log.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { DEEPEST_NESTING, field, isTooDeep, type Json } from '../../domain/json.js';
import { parseDocuments } from './json-syntax.js';
import { decode, displayName, MEBIBYTE, readUserFile } from './read.js';

const LARGEST_LOG = 250 * MEBIBYTE;

export interface SavedReading {
  reading: LogReading;
  events: number;
  writes: number;
}

/** One cloud's log, as people export it. */
export interface SavedLogFormat {
  name: string;
  /** The command with which a person exports the log. */
  exportCommand: string;
  covers(finding: { type: string }): boolean;
  recognises(entry: Json): boolean;
  read(entries: Json[]): SavedReading;
}

const howToExport = (formats: SavedLogFormat[]): string =>
  `Export one with ${formats.map(({ exportCommand }) => `"${exportCommand}"`).join(' or ')}, as JSON.`;

function entriesOf(document: Json): Json[] {
  const list = ['Events', 'Records', 'value', 'records'].map((key) => field(document, key)).find(Boolean) ?? document;
  return Array.isArray(list) ? list.flatMap(entriesOf) : [document];
}

async function textOf(path: string): Promise<string> {
  const bytes = await readUserFile(path, LARGEST_LOG);
  try {
    return decode(path.endsWith('.gz') ? gunzipSync(bytes, { maxOutputLength: LARGEST_LOG }) : bytes);
  } catch {
    throw new UserError(`${path} is not gzip, or unpacks to more than ${LARGEST_LOG / MEBIBYTE} MiB.`);
  }
}

/** The events of an API's reply, of a trail's or a diagnostic setting's file, of a list, or of several of these. */
export async function readLogEntries(path: string, formats: SavedLogFormat[]): Promise<Json[]> {
  const how = howToExport(formats);
  const name = displayName(path);
  const text = await textOf(path);
  if (text.trim() === '') throw new UserError(`${name} is empty. ${how}`);
  if (!/^\s*[[{]/.test(text))
    throw new UserError(`${name} is not JSON, or has other text before it, such as a warning or a code fence. ${how}`);
  let documents: Json[];
  try {
    documents = parseDocuments(text);
  } catch (error) {
    throw new UserError(`${name} is truncated, or is not JSON: ${messageOf(error)}. ${how}`, { cause: error });
  }
  if (documents.some((document) => isTooDeep(document)))
    throw new UserError(`${name} is not JSON of at most ${DEEPEST_NESTING} levels. ${how}`);
  return documents.flatMap(entriesOf);
}

/** A reading for each format that some file is in. A file with no events could be of any. */
export async function readSavedLogs(
  paths: string[],
  formats: SavedLogFormat[],
): Promise<Map<SavedLogFormat, SavedReading>> {
  const found = new Map<SavedLogFormat, Json[]>();
  for (const path of paths) {
    const entries = await readLogEntries(path, formats);
    for (const format of entries.length ? [] : formats) found.set(format, found.get(format) ?? []);
    for (const [index, entry] of entries.entries()) {
      const format = formats.find((format) => format.recognises(entry));
      // Dropping an entry that cannot be read could leave an older write to take the blame.
      if (!format) {
        const what = `${displayName(path)} is not a ${formats.map(({ name }) => name).join(' or an ')}`;
        throw new UserError(`${what}: entry ${index + 1} has no event name and time. ${howToExport(formats)}`);
      }
      const own = found.get(format) ?? [];
      own.push(entry);
      found.set(format, own);
    }
  }
  return new Map([...found].map(([format, entries]) => [format, format.read(entries)]));
}
