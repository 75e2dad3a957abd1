import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { z } from 'zod';
import { embeddedJson } from '../../domain/json.js';
import { unique } from '../../domain/lists.js';
import { earliest, latest, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import type { FileContent, LogFile, LogSource } from '../../ports/log-index.js';
import { StoreFailure, type BlobStore } from '../../ports/store.js';
import { LOG_CONTENTS } from './layout.js';
import { linesOf, pack, unpack } from './log-segments.js';

/** How long the others wait for a reader that has died. A reader that lives renews its turn whenever it saves. */
const TURN = MINUTE;
const SAVE_EVERY = 15 * SECOND;
const BATCH_BYTES = 4_000_000;
/** A smaller segment is joined with the next, so that a poll a minute does not leave a file a minute. */
const SMALL_SEGMENT_BYTES = 256 * 1024;
const FILES_AT_ONCE = 8;

const Contents = z.object({
  /** The source's files that have been read, by name. */
  files: z.record(
    z.string(),
    z.object({
      version: z.string(),
      writtenAt: z.string(),
      readTo: z.number().optional(),
      damage: z.string().optional(),
    }),
  ),
  /** `from` and `to` bound the times of a segment's entries, and of their delivery. */
  segments: z.array(z.object({ name: z.uuid(), size: z.number(), from: z.string(), to: z.string() })),
  marks: z.array(z.string()),
  interruptions: z.array(z.string()),
  turn: z.object({ reader: z.string(), until: z.number() }).optional(),
});
export type Contents = z.output<typeof Contents>;
export type Segment = Contents['segments'][number];

/** What has been read since the last save. */
interface Batch extends Pick<Contents, 'files' | 'marks' | 'interruptions'> {
  lines: Buffer[];
  from?: Instant;
  to?: Instant;
}

const newBatch = (): Batch => ({ files: {}, marks: [], interruptions: [], lines: [] });

/** A file's entries become bytes as soon as it is read, which takes less memory while they wait for the next save. */
function batchOf(file: LogFile, content: FileContent, earlierDamage: string | undefined): Batch {
  const { entries, readTo, marks = [], interruptions = [], damage = earlierDamage } = content;
  const times = entries.map(({ time }) => time);
  return {
    files: { [file.name]: { version: file.version, writtenAt: file.writtenAt, readTo, damage } },
    marks,
    interruptions,
    lines: [linesOf(entries, file.writtenAt)],
    from: earliest(times),
    to: times.length ? latest([...times, file.writtenAt]) : undefined,
  };
}

function addTo(batch: Batch, more: Batch): void {
  Object.assign(batch.files, more.files);
  batch.marks = unique([...batch.marks, ...more.marks]);
  batch.interruptions.push(...more.interruptions);
  batch.lines.push(...more.lines);
  batch.from = earliest([batch.from, more.from]);
  batch.to = latest([batch.to, more.to]);
}

const sizeOf = ({ lines }: Batch): number => lines.reduce((size, { length }) => size + length, 0);

/** The index is made from the source's files, so contents that are damaged read as empty, and are made again. */
function parseContents(bytes: Buffer | undefined): Contents {
  const parsed = Contents.safeParse(embeddedJson(bytes?.toString()));
  return parsed.data ?? { files: {}, segments: [], marks: [], interruptions: [] };
}

/** Another reader may have listed a growing file later, and so have read more of it than this listing shows. */
export function isRead({ files }: Contents, { name, version, writtenAt }: LogFile): boolean {
  const known = files[name];
  return known !== undefined && (known.version === version || known.writtenAt > writtenAt);
}

/** The days that one process reads at once. This bounds its memory, however many checks ask. */
const inTurn = pLimit(2);

/**
 * The index of one feed's files of one day. One document lists its contents, and changes only by a conditional write.
 * A segment is written before it is listed and never changes, so a reader that dies leaves nothing half done.
 */
export class LogDay {
  private readonly key: string;

  constructor(
    private readonly blobs: BlobStore,
    private readonly folder: string,
  ) {
    this.key = `${folder}/${LOG_CONTENTS}`;
  }

  async contents(): Promise<Contents> {
    return parseContents(await this.blobs.read(this.key));
  }

  /** Undefined if the segment is gone or damaged. The day is then forgotten, unless the segment was only replaced. */
  async lines({ name }: Segment): Promise<string[] | undefined> {
    try {
      return await unpack((await this.blobs.read(`${this.folder}/${name}`)) ?? Buffer.alloc(0));
    } catch (error) {
      if (error instanceof StoreFailure) throw error;
      await this.change((contents) => contents.segments.some((own) => own.name === name) && parseContents(undefined));
      return undefined;
    }
  }

  /**
   * Reads the files that are not in the index, in the order given, until the deadline. It returns at once if another
   * reader has the turn. If a file cannot be read, those before it are kept, and the failure is thrown.
   */
  catchUp(source: LogSource, files: LogFile[], deadline: number, signal?: AbortSignal): Promise<void> {
    return inTurn(async () => {
      if (Date.now() > deadline) return;
      const reader = randomUUID();
      let contents = await this.change((current) => {
        const isFree = (current.turn?.until ?? 0) < Date.now();
        return isFree && { ...current, turn: { reader, until: Date.now() + TURN } };
      });
      if (!contents) return;
      const known = contents;
      const unread = files.filter((file) => !isRead(known, file));
      const reading: Promise<(batch: Batch) => void>[] = [];
      let batch = newBatch();
      let saveAt = Date.now() + SAVE_EVERY;
      try {
        while (contents && (reading.length || (unread.length && Date.now() < deadline))) {
          for (const file of Date.now() < deadline ? unread.splice(0, FILES_AT_ONCE - reading.length) : [])
            reading.push(this.readFile(source, file, known.files[file.name], signal));
          (await reading.shift())?.(batch);
          if (sizeOf(batch) < BATCH_BYTES && Date.now() < saveAt) continue;
          const full = batch;
          batch = newBatch();
          saveAt = Date.now() + SAVE_EVERY;
          contents = await this.save(contents, full, { reader, until: Date.now() + TURN }, reader);
        }
      } finally {
        await Promise.all(reading);
        if (contents) await this.finish(contents, batch, reader);
      }
    });
  }

  /** Never rejects: what it gives either adds the file to a batch, or throws the failure when the file's turn comes. */
  private async readFile(
    source: LogSource,
    file: LogFile,
    known: Contents['files'][string] | undefined,
    signal?: AbortSignal,
  ): Promise<(batch: Batch) => void> {
    const offset = known?.readTo !== undefined && known.readTo <= file.size ? known.readTo : 0;
    try {
      const own = batchOf(file, await source.read(file, offset, signal), offset ? known?.damage : undefined);
      return (batch) => {
        addTo(batch, own);
      };
    } catch (error) {
      return () => {
        throw error;
      };
    }
  }

  private async finish(contents: Contents, batch: Batch, reader: string): Promise<void> {
    try {
      await this.save(contents, batch, undefined, reader);
    } catch (error) {
      await this.change((current) => current.turn?.reader === reader && { ...current, turn: undefined });
      throw error;
    }
  }

  /** Undefined, with nothing saved, if the turn has passed to another reader. */
  private async save(
    before: Contents,
    batch: Batch,
    turn: Contents['turn'],
    reader: string,
  ): Promise<Contents | undefined> {
    const { added, replaced } = await this.writeSegment(batch, before.segments.at(-1));
    const after = await this.change(
      (current) =>
        current.turn?.reader === reader && {
          files: { ...current.files, ...batch.files },
          segments: [...current.segments.filter(({ name }) => name !== replaced?.name), ...(added ? [added] : [])],
          marks: unique([...current.marks, ...batch.marks]),
          interruptions: unique([...current.interruptions, ...batch.interruptions]),
          turn,
        },
    );
    const unused = after ? replaced : added;
    if (unused) await this.blobs.remove(`${this.folder}/${unused.name}`);
    return after;
  }

  private async writeSegment(
    { lines, from, to }: Batch,
    last: Segment | undefined,
  ): Promise<{ added?: Segment; replaced?: Segment }> {
    if (!from || !to) return {};
    const own = await pack(lines);
    const isSmall = last && Math.max(last.size, own.length) < SMALL_SEGMENT_BYTES;
    const earlier = isSmall ? await this.bytesOf(last) : undefined;
    const replaced = earlier && last;
    const bytes = earlier ? Buffer.concat([earlier, own]) : own;
    const added = {
      name: randomUUID(),
      size: bytes.length,
      from: replaced && replaced.from < from ? replaced.from : from,
      to: replaced && replaced.to > to ? replaced.to : to,
    };
    await this.blobs.write(`${this.folder}/${added.name}`, bytes);
    return { added, replaced };
  }

  /** A segment that cannot be read is left as it is, for `lines` to find. */
  private async bytesOf({ name, size }: Segment): Promise<Buffer | undefined> {
    const bytes = await this.blobs.read(`${this.folder}/${name}`).catch(() => undefined);
    return bytes?.length === size ? bytes : undefined;
  }

  /** Gives the new contents, or undefined if `edit` declined. */
  private async change(edit: (current: Contents) => Contents | false): Promise<Contents | undefined> {
    let changed: Contents | undefined;
    await this.blobs.update(this.key, (bytes) => {
      changed = edit(parseContents(bytes)) || undefined;
      return changed && JSON.stringify(changed);
    });
    return changed;
  }
}
