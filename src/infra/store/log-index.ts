import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogWindow } from '../../domain/attribution/audit-log.js';
import { findCoverage, heldBy, type Uncovered } from '../../domain/attribution/coverage.js';
import { messageOf } from '../../domain/errors.js';
import { byText } from '../../domain/lists.js';
import { DAY, instant, later, MINUTE, type Instant } from '../../domain/time.js';
import type { IndexedLog, LogFile, LogIndex, LogQuery, LogSource } from '../../ports/log-index.js';
import type { BlobStore } from '../../ports/store.js';
import { LOGS } from './layout.js';
import { isRead, LogDay, type Contents } from './log-day.js';
import { MOST_FOUND, Selection } from './log-segments.js';

/** It is part of an index's folder name, so a release that changes what is kept builds an index of its own. */
const FORMAT = 1;
const POLL = 250;
const MOST_ATTEMPTS = 3;

/** One day's part of an answer. */
interface DayReading {
  files: LogFile[];
  doubts: Uncovered[];
  marks: string[];
}

function daysBetween(from: Instant, to: Instant): string[] {
  const first = Math.floor(Date.parse(from) / DAY);
  const length = Math.floor(Date.parse(to) / DAY) - first + 1;
  return Array.from({ length }, (_, index) => instant((first + index) * DAY).slice(0, 10));
}

function doubtsOf(
  source: LogSource,
  files: LogFile[],
  contents: Contents,
  window: LogWindow,
  why: string,
): Uncovered[] {
  const { name, longestSilence } = source;
  const ofFiles = files.flatMap((file) => {
    const damage = contents.files[file.name]?.damage;
    const held = heldBy(file, window, longestSilence);
    if (!isRead(contents, file)) return [{ ...held, why }];
    return damage ? [{ ...held, why: `${file.name} is damaged: ${damage}` }] : [];
  });
  const ofInterruptions = contents.interruptions.map((time) => ({
    from: later(time, -longestSilence),
    to: later(time, longestSilence),
    why: `${name}, or another log, was stopped, started or changed at ${time}`,
  }));
  return [...ofFiles, ...ofInterruptions];
}

/** The index of audit logs in the store, by source, feed and day. Only what some query needs is ever read. */
export class StoredLogIndex implements LogIndex {
  /** `patience` is how long one query spends on new files. The next query goes on where it stopped. */
  constructor(
    private readonly blobs: BlobStore,
    private readonly patience = MINUTE,
  ) {}

  async read<T>(source: LogSource, query: LogQuery<T>, signal?: AbortSignal): Promise<IndexedLog<T>> {
    const { window, delay } = query;
    // Taken before any listing, so that a file which arrives meanwhile does not count as overdue.
    const now = instant(Date.now());
    const deadline = Date.now() + this.patience;
    const selection = new Selection(query);
    const days: DayReading[] = [];
    try {
      // A late file is in the folder of a later day than its events. The newest days matter most.
      for (const day of daysBetween(later(window.from, -source.longestSilence), now).reverse())
        days.push(await this.readDay(source, query, day, { selection, deadline, signal }));
      if (selection.isCut) throw new Error(`${source.name} has more than ${MOST_FOUND} such writes in that time`);
    } catch (error) {
      signal?.throwIfAborted();
      return { found: [], marks: new Set(), uncovered: [{ ...window, why: messageOf(error) }] };
    }
    const coverage = findCoverage(
      window,
      days.flatMap(({ files }) => files),
      days.flatMap(({ doubts }) => doubts),
      { name: source.name, longestSilence: source.longestSilence, delay, now },
    );
    return { ...coverage, found: selection.found, marks: new Set(days.flatMap(({ marks }) => marks)) };
  }

  private async readDay<T>(
    source: LogSource,
    { feed, window }: LogQuery<T>,
    date: string,
    { selection, deadline, signal }: { selection: Selection<T>; deadline: number; signal: AbortSignal | undefined },
  ): Promise<DayReading> {
    const files = (await source.list(feed, date, signal))
      .filter(({ running }) => later(running.to, source.longestSilence) >= window.from)
      .sort(byText(({ running }) => running.to))
      .reverse();
    if (files.length === 0) return { files, doubts: [], marks: [] };
    const id = createHash('sha256').update(`${FORMAT} ${source.id}`).digest('hex').slice(0, 16);
    const day = new LogDay(this.blobs, `${LOGS}/${id}/${feed}/${date}`);
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { contents, why } = await this.catchUp(day, source, files, deadline, signal);
      let isWhole = true;
      for (const segment of contents.segments.filter(({ from, to }) => to >= window.from && from <= window.to)) {
        signal?.throwIfAborted();
        const lines = await day.lines(segment);
        isWhole = lines !== undefined;
        if (!lines || selection.isCut) break;
        selection.add(lines);
      }
      if (isWhole) return { files, doubts: doubtsOf(source, files, contents, window, why), marks: contents.marks };
    }
    throw new Error(`the index of ${source.name} could not be read from the store`);
  }

  /** Reads the new files, or waits for whoever is reading them. `why` explains any that are still not read. */
  private async catchUp(
    day: LogDay,
    source: LogSource,
    files: LogFile[],
    deadline: number,
    signal?: AbortSignal,
  ): Promise<{ contents: Contents; why: string }> {
    const why = `not all files of ${source.name} have been read yet; the next check reads on`;
    for (let round = 0; ; round++) {
      const contents = await day.contents();
      const isDone = files.every((file) => isRead(contents, file));
      if (isDone || Date.now() >= deadline) return { contents, why };
      if (round) await sleep(POLL, undefined, { signal });
      if ((contents.turn?.until ?? 0) >= Date.now()) continue;
      try {
        await day.catchUp(source, files, deadline, signal);
      } catch (error) {
        signal?.throwIfAborted();
        return { contents: await day.contents(), why: messageOf(error) };
      }
    }
  }
}
