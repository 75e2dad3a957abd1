// A segment is a gzipped file of an index's entries, one a line. Gzip's checksum shows any damage.
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { Json } from '../../domain/json.js';
import { byText } from '../../domain/lists.js';
import { later, type Instant } from '../../domain/time.js';
import type { LogEntry, LogQuery } from '../../ports/log-index.js';

const INSTANT_LENGTH = '2000-01-01T00:00:00.000Z'.length;
const CHUNK_BYTES = 1024 * 1024;

/** The most entries that one query holds in memory. */
export const MOST_FOUND = 20_000;

/** The two times come first, so that a line outside a window is never parsed. */
export function linesOf(entries: LogEntry[], deliveredAt: Instant): Buffer {
  const lineOf = ({ id, time, record }: LogEntry): string => `${time}${deliveredAt}${JSON.stringify([id, record])}\n`;
  return Buffer.from(entries.map(lineOf).join(''));
}

/** Two packed segments can be joined as they are. */
export function pack(lines: Buffer[]): Promise<Buffer> {
  return promisify(gzip)(Buffer.concat(lines), { level: 1, chunkSize: CHUNK_BYTES });
}

export async function unpack(segment: Buffer): Promise<string[]> {
  if (segment.length === 0) throw new Error('the segment is empty');
  return (await promisify(gunzip)(segment, { chunkSize: CHUNK_BYTES })).toString().split('\n').slice(0, -1);
}

const asPattern = (text: string): string =>
  JSON.stringify(text)
    .slice(1, -1)
    .toLowerCase()
    .replace(/[^\w]/g, (sign) => `\\${sign}`);

/** Collects the entries that a query asks for, each once. */
export class Selection<T> {
  /** There were more than `MOST_FOUND`. */
  isCut = false;
  private readonly byId = new Map<string, { time: Instant; value: T }>();
  private readonly mentions: RegExp | undefined;

  constructor(private readonly query: LogQuery<T>) {
    this.mentions = query.mentioning && new RegExp(query.mentioning.map(asPattern).join('|'));
  }

  /** Newest first. Within a second, the entry that was added last comes first. */
  get found(): T[] {
    const oldestFirst = [...this.byId.values()].sort(byText(({ time }) => time));
    return oldestFirst.reverse().map(({ value }) => value);
  }

  add(lines: string[]): void {
    for (const line of lines) {
      if (!this.isInTime(line) || this.mentions?.test(line.toLowerCase()) === false) continue;
      const [id, record] = JSON.parse(line.slice(2 * INSTANT_LENGTH)) as [string, Json];
      const value = this.byId.has(id) ? undefined : this.query.select(record);
      if (value === undefined) continue;
      this.isCut = this.byId.size >= MOST_FOUND;
      if (this.isCut) return;
      // A slice of the line would keep its whole segment in memory.
      this.byId.set(id, { time: Buffer.from(line.slice(0, INSTANT_LENGTH)).toString(), value });
    }
  }

  private isInTime(line: string): boolean {
    const { window, withLate, delay } = this.query;
    const time = line.slice(0, INSTANT_LENGTH);
    if (time >= window.from) return time <= window.to;
    const deliveredAt = line.slice(INSTANT_LENGTH, 2 * INSTANT_LENGTH);
    return withLate === true && deliveredAt >= window.from && deliveredAt > later(time, delay);
  }
}
