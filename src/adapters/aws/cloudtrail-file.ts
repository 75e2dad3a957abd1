import { gunzipSync } from 'node:zlib';
import { UserError } from '../../domain/errors.js';
import { embeddedJson, field, type Json } from '../../domain/json.js';
import { decode, displayName, MEBIBYTE, readUserFile } from '../files/read.js';
import { eventOf, type CloudTrailEvent } from './cloudtrail-event.js';

const LARGEST_LOG = 250 * MEBIBYTE;
const HOW = 'Export one with "aws cloudtrail lookup-events --output json".';

function entriesOf(document: Json): Json[] {
  const list = field(document, 'Events') ?? field(document, 'Records') ?? document;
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

/** A `LookupEvents` reply, a trail's `Records` file, an EventBridge envelope, bare events, or one of these a line. */
export async function readCloudTrailFile(path: string): Promise<CloudTrailEvent[]> {
  const name = displayName(path);
  const text = await textOf(path);
  if (text.trim() === '') throw new UserError(`${name} is empty. ${HOW}`);
  const whole = embeddedJson(text);
  const documents = whole
    ? [whole]
    : text
        .split('\n')
        .filter((line) => line.trim())
        .map(embeddedJson);
  if (documents.includes(undefined)) throw new UserError(`${name} is truncated, or is not JSON. ${HOW}`);
  // Dropping an entry that cannot be read could leave an older write to take the blame.
  return documents
    .flatMap((document) => entriesOf(document ?? null))
    .map((entry, index) => {
      const event = eventOf(entry);
      if (event) return event;
      throw new UserError(`${name} is not a CloudTrail log: entry ${index + 1} has no eventName and eventTime. ${HOW}`);
    });
}
