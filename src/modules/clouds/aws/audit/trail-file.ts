// What one of a trail's files holds that the index keeps.
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import pLimit from 'p-limit';
import { hasCode } from '../../../../domain/errors.js';
import { field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import type { FileContent } from '../../../../ports/log-index.js';
import { outlineOf } from './cloudtrail-event.js';
import { isGlobalService } from './resource-match.js';

/** CloudTrail's own limit is 50 MB before compression. */
export const LARGEST_FILE = 64 * 1024 * 1024;

/** A file's marks are the services that it has any management event of, and these. */
export const HAS_WRITES = 'a write';
export const HAS_REGIONAL_WRITES = 'a regional write';

/**
 * The reports of SSM's agent are writes, and most of a busy log. They name only an instance, and set nothing that a
 * resource has. No other write is dropped for being common: even a log stream can be in a state.
 */
const AGENT_REPORTS = new Set([
  'UpdateInstanceInformation',
  'UpdateInstanceAssociationStatus',
  'PutInventory',
  'PutComplianceItems',
]);

const UNUSED_FIELDS = new Set(['tlsDetails', 'requestID', 'additionalEventData', 'eventVersion', 'eventCategory']);

const CHANGES_TRAIL = new Set(['StopLogging', 'StartLogging', 'DeleteTrail', 'UpdateTrail', 'PutEventSelectors']);

/** Downloads overlap, but only this many files are unpacked at a time, in the whole process. */
const inTurn = pLimit(2);

const isManagementEvent = ({ eventCategory = 'Management', managementEvent }: JsonObject): boolean =>
  eventCategory === 'Management' && managementEvent !== false;

const serviceOf = (source: Json | undefined): string => (typeof source === 'string' && source.split('.')[0]) || '';

/** Leaves out the larger parts that say nothing of who did what. */
function trimmed(record: JsonObject): JsonObject {
  const kept: JsonObject = {};
  for (const key in record) if (!UNUSED_FIELDS.has(key)) kept[key] = record[key] ?? null;
  return kept;
}

function contentOf(records: Json[]): FileContent {
  const content: Required<Pick<FileContent, 'entries' | 'interruptions'>> & FileContent = {
    entries: [],
    interruptions: [],
  };
  const sources = new Set<Json | undefined>();
  const written = new Set<Json | undefined>();
  for (const record of records) {
    if (isObject(record)) {
      if (!isManagementEvent(record)) continue;
      const { eventSource, eventName, readOnly } = record;
      sources.add(eventSource);
      if (readOnly === true) continue;
      if (readOnly === false) written.add(eventSource);
      if (eventSource === 'ssm.amazonaws.com' && AGENT_REPORTS.has(eventName as string)) continue;
      // STS changes no resource, and its answers hold session tokens.
      if (eventSource === 'sts.amazonaws.com') continue;
    }
    const event = outlineOf(record);
    if (!event) content.damage = 'one of its records has no time or no name';
    if (!event?.successfulWrite) continue;
    written.add(event.record.eventSource);
    content.entries.push({ id: event.id, time: event.time, record: trimmed(event.record) });
    if (event.service === 'cloudtrail' && CHANGES_TRAIL.has(event.name)) content.interruptions.push(event.time);
  }
  // A trail of another region still delivers the global services' events, and those of the global STS and sign-in.
  const isRegional = (service: string): boolean => !isGlobalService(service) && !['sts', 'signin'].includes(service);
  const marks = [
    ...[...sources].map(serviceOf),
    ...(written.size ? [HAS_WRITES] : []),
    ...([...written].map(serviceOf).some(isRegional) ? [HAS_REGIONAL_WRITES] : []),
  ];
  return { ...content, marks };
}

export const damagedFile = (damage: string): FileContent => ({ entries: [], damage });

/** A gzip file ends with its unpacked size, so it can be unpacked in one piece. */
function unpack(bytes: Buffer): Promise<Buffer> {
  const size = bytes.length > 4 ? bytes.readUInt32LE(bytes.length - 4) : 0;
  const chunkSize = Math.min(LARGEST_FILE, size) + 1024;
  return promisify(gunzip)(bytes, { maxOutputLength: LARGEST_FILE, chunkSize });
}

/** Never quotes the file, which may hold secrets. A file that was unpacked when it was copied is read as it is. */
export function readTrailFile(bytes: Buffer): Promise<FileContent> {
  return inTurn(async () => {
    let document: Json;
    try {
      const isPacked = bytes[0] === 0x1f;
      document = JSON.parse(new TextDecoder().decode(isPacked ? await unpack(bytes) : bytes)) as Json;
    } catch (error) {
      if (hasCode(error, 'ERR_BUFFER_TOO_LARGE')) return damagedFile('it is larger than any that CloudTrail writes');
      return damagedFile(error instanceof SyntaxError ? 'it is not JSON' : 'it cannot be unpacked');
    }
    const records = field(document, 'Records');
    return Array.isArray(records) ? contentOf(records) : damagedFile('it has no Records');
  });
}
