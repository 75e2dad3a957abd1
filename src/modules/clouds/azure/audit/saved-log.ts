import { TOO_OLD } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, type Json } from '../../../../domain/json.js';
import type { SavedLogFormat } from '../../../../infra/files/saved-log.js';
import { parseRow } from './activity-row.js';
import { isAzureResource } from '../inventory/names.js';
import { operationsIn } from './operations.js';
import { activityReading } from './reading.js';

/** A script that saves the API's responses may have saved an error too. */
function refusalIn(entry: Json): string | undefined {
  const error = field(entry, 'error') ?? entry;
  const [code, message] = [
    textOf(error, 'code') || textOf(error, 'Code'),
    textOf(error, 'message') || textOf(error, 'Message'),
  ];
  if (/more than \d+ days in the past/i.test(message)) return TOO_OLD;
  if (code === 'AuthorizationFailed') return 'access to the Activity Log was denied';
  return /TooManyRequests|Throttl/i.test(code) ? 'the Activity Log throttled the request' : undefined;
}

export const SAVED_ACTIVITY_LOG: SavedLogFormat = {
  name: 'Activity Log',
  exportCommand: 'az monitor activity-log list',
  covers: isAzureResource,
  recognises: (entry) => parseRow(entry) !== undefined || refusalIn(entry) !== undefined,
  read(entries) {
    const rows = entries.flatMap((entry) => parseRow(entry) ?? []);
    const gap = entries.map(refusalIn).find(Boolean);
    const operations = operationsIn(rows);
    return {
      // With a part of the log missing, what is left could name the wrong caller.
      reading: activityReading(gap ? [] : operations, () => gap),
      events: rows.length,
      writes: operations.filter(({ successfulWrite }) => successfulWrite).length,
    };
  },
};
