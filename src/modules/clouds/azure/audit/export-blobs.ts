import type { ContainerClient } from '@azure/storage-blob';
import { hasCode, UserError } from '../../../../domain/errors.js';
import { embeddedJson, field, isObject, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { HOUR, instant, later, MINUTE } from '../../../../domain/time.js';
import type { FileContent, LogEntry, LogFile, LogSource } from '../../../../ports/log-index.js';
import type { AzureClients } from '../clients.js';
import { describeAzureFailure, READ_BLOBS } from '../failures.js';
import { feedOf } from '../inventory/names.js';
import { LOG_CONTAINER } from '../settings.js';
import { openContainer } from '../storage/store-container.js';
import { fingerprintOf, parseRow, type ActivityRow } from './activity-row.js';
import { markOf } from './export-coverage.js';
import { isAdministrative, isOfWrite } from './operations.js';

const NEWLINE = 0x0a;
const LONGEST_LISTING = MINUTE;
const LONGEST_DOWNLOAD = 10 * MINUTE;
const HOUR_OF_BLOB = /\/h=(\d\d)\/m=00\/PT1H\.json$/;
const KEPT_CLAIM = /(?:^|\/)(?:objectidentifier|oid|upn|emailaddress|idtyp|spn|scope|scp|appid|xms_mirid)$/;

const within = (time: number, signal?: AbortSignal): AbortSignal =>
  AbortSignal.any([AbortSignal.timeout(time), ...(signal ? [signal] : [])]);

/** A row with only what is read from it again. The response, which can hold keys, and most claims are left out. */
function entryOf(row: ActivityRow): LogEntry {
  const { record, time, operation, resourceId, operationId, correlationId, status, subStatus, body } = row;
  const claims = field(record.identity, 'claims');
  const kept = keysOf(claims).filter((name) => KEPT_CLAIM.test(name));
  const slim: JsonObject = {
    time,
    operationName: operation,
    resourceId,
    operationId,
    correlationId,
    resultType: status,
    resultSignature: subStatus,
    caller: record.caller ?? null,
    callerIpAddress: record.callerIpAddress ?? null,
    identity: { claims: Object.fromEntries(kept.map((name) => [name, field(claims, name) ?? null])) },
    properties: body === undefined ? {} : { requestbody: body },
  };
  return { id: fingerprintOf(row), time, record: slim };
}

/** The rows of a blob, as its lines are added. */
class Lines {
  readonly entries: LogEntry[] = [];
  readonly marks = new Set<string>();
  damage: string | undefined;

  /** False if the line is not JSON. */
  add(bytes: Buffer): boolean {
    const line = bytes.toString().trim();
    if (line === '') return true;
    const record: Json | undefined = embeddedJson(line);
    if (!isObject(record)) return false;
    const row = parseRow(record);
    if (!row && record.operationName !== undefined) this.damage = 'a row has no time that can be read';
    if (row && isAdministrative(row)) this.marks.add(markOf(row));
    if (row && isOfWrite(row)) this.entries.push(entryOf(row));
    return true;
  }
}

/** The append blobs to which a diagnostic setting writes the Activity Log: one for each subscription and hour. */
export class ExportBlobs implements LogSource {
  readonly name = 'the exported Activity Log';
  readonly longestSilence = HOUR;
  private readonly container: ContainerClient;

  /** `id` is the container's URL. */
  constructor(
    readonly id: string,
    clients: AzureClients,
  ) {
    this.container = openContainer(
      id,
      { getToken: async (...request) => (await clients.credential()).getToken(...request) },
      clients.env,
    );
  }

  async list(feed: string, day: string, signal?: AbortSignal): Promise<LogFile[]> {
    const subscription = feed.slice(feedOf('').length);
    const folder = day.replace(/^(\d+)-(\d+)-/, 'y=$1/m=$2/d=');
    const abortSignal = within(LONGEST_LISTING, signal);
    const files: LogFile[] = [];
    try {
      // Azure writes the id in capitals, and its documentation in small letters.
      for (const id of unique([subscription.toUpperCase(), subscription.toLowerCase()])) {
        const prefix = `resourceId=/SUBSCRIPTIONS/${id}/${folder}/`;
        for await (const { name, properties } of this.container.listBlobsFlat({ prefix, abortSignal })) {
          const hour = HOUR_OF_BLOB.exec(name)?.[1];
          if (!hour) continue;
          const from = `${day}T${hour}:00:00.000Z`;
          const writtenAt = instant(properties.lastModified.getTime());
          const size = properties.contentLength ?? 0;
          const [, to = from] = [from, writtenAt, later(from, HOUR)].sort();
          files.push({ name, size, version: String(size), writtenAt, running: { from, to } });
        }
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw this.explain(error);
    }
    return files;
  }

  /** It reads no further than the size that was listed, so a blob that grows meanwhile is read on at the next query. */
  async read({ name, size, writtenAt }: LogFile, offset: number, signal?: AbortSignal): Promise<FileContent> {
    if (offset >= size) return { entries: [], readTo: offset };
    const lines = new Lines();
    let parts: Buffer[] = [];
    try {
      const { readableStreamBody = [] } = await this.container
        .getBlobClient(name)
        .download(offset, size - offset, { abortSignal: within(LONGEST_DOWNLOAD, signal) });
      for await (const chunk of readableStreamBody as AsyncIterable<Buffer>) {
        let start = 0;
        for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
          if (!lines.add(Buffer.concat([...parts, chunk.subarray(start, end)]))) lines.damage = 'a line is not JSON';
          parts = [];
          start = end + 1;
        }
        parts.push(chunk.subarray(start));
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw this.explain(error);
    }
    // The last line may have no end yet, or may be half written.
    const rest = Buffer.concat(parts);
    const isWhole = lines.add(rest);
    if (!isWhole && later(writtenAt, HOUR) < instant(Date.now())) lines.damage = 'its last line is cut short';
    const { entries, marks, damage } = lines;
    return { entries, marks: [...marks], readTo: isWhole ? size : size - rest.length, ...(damage && { damage }) };
  }

  private explain(error: unknown): UserError {
    if (hasCode(error, 'ContainerNotFound'))
      return new UserError(
        `the storage account has no container ${LOG_CONTAINER}, so no diagnostic setting writes to it`,
      );
    if (hasCode(error, 'BlobArchived')) return new UserError(`a blob of ${this.name} is in the archive tier`);
    return new UserError(describeAzureFailure(error, this.name, READ_BLOBS));
  }
}
