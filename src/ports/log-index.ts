import type { LogWindow } from '../domain/attribution/audit-log.js';
import type { Coverage, FileSpan } from '../domain/attribution/coverage.js';
import type { Json } from '../domain/json.js';
import type { Instant } from '../domain/time.js';

/** One line of an audit log. Entries with the same id are one event, wherever they were found. */
export interface LogEntry {
  id: string;
  time: Instant;
  /** It may hold secrets. */
  record: Json;
}

export interface LogFile extends FileSpan {
  name: string;
  size: number;
  /** Changes whenever the content does. The file is then read again, from where the last reading ended. */
  version: string;
  writtenAt: Instant;
}

export interface FileContent {
  /** The entries to keep. Leave one out only if it could neither name a caller nor block naming another. */
  entries: LogEntry[];
  /** For a file that grows: the offset after its last whole entry. */
  readTo?: number;
  /** Words for the kinds of event that the file holds, kept or not. They show what the log is set to record. */
  marks?: string[];
  /** The times at which the log itself was stopped, started or set to record other events. */
  interruptions?: Instant[];
  /** Why the file, or a part of it, can never be read. The time that it may hold is then not covered. */
  damage?: string;
}

/** The files in which a cloud keeps its audit log. A method that fails throws a `UserError` that says why. */
export interface LogSource {
  /** Environments whose sources have the same id share one index. */
  readonly id: string;
  /** What a sentence calls it, such as "the trail". */
  readonly name: string;
  /** A longer time between two files may mean that the log was off, so it is not covered. */
  readonly longestSilence: number;
  /** A feed's files of one day, given as YYYY-MM-DD in UTC. */
  list(feed: string, day: string, signal?: AbortSignal): Promise<LogFile[]>;
  /** `offset` is the last `readTo` of this file, or 0. */
  read(file: LogFile, offset: number, signal?: AbortSignal): Promise<FileContent>;
}

export interface LogQuery<T> {
  feed: string;
  window: LogWindow;
  /** How late the log may be: an environment's `logDelay`. */
  delay: number;
  /** Spares parsing the records whose JSON has none of these texts, in any letter case. */
  mentioning?: string[];
  /** Also gives the entries from before the window that were delivered within it, and later than `delay`. */
  withLate?: boolean;
  /** Gives undefined for a record that is not wanted. */
  select(record: Json): T | undefined;
}

export interface IndexedLog<T> extends Coverage {
  /** Newest first, and each event once. They may include events from time that is not covered. */
  found: T[];
  /** The marks of the files of the window's days. */
  marks: Set<string>;
}

/** The writes of the clouds' audit logs, read once from their files for all environments and workers. */
export interface LogIndex {
  /**
   * Reads the files that are new, for a limited time, and then answers from the index. It never throws, unless aborted:
   * what could not be read is not covered.
   */
  read<T>(source: LogSource, query: LogQuery<T>, signal?: AbortSignal): Promise<IndexedLog<T>>;
}
