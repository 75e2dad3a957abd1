import type { SavedLogFormat } from '../../../../infra/files/saved-log.js';
import { parseEvent } from './cloudtrail-event.js';
import { isAwsResource } from '../inventory/names.js';
import { cloudTrailReading } from './reading.js';

export const SAVED_CLOUDTRAIL: SavedLogFormat = {
  name: 'CloudTrail log',
  exportCommand: 'aws cloudtrail lookup-events',
  covers: isAwsResource,
  recognises: (entry) => parseEvent(entry) !== undefined,
  read(entries) {
    const events = entries.flatMap((entry) => parseEvent(entry) ?? []);
    const writes = events.filter(({ successfulWrite }) => successfulWrite).length;
    return { reading: cloudTrailReading(events), events: events.length, writes };
  },
};
