// Which part of a window a log's files vouch for. Time that they do not vouch for must never read as "no writes".
import { byText } from '../lists.js';
import { later, type Instant } from '../time.js';
import type { LogWindow } from './audit-log.js';

export interface FileSpan {
  /** The time in which the file shows that the log was running. */
  running: LogWindow;
  /** The oldest event that it can hold. Without this, it can hold an event of any earlier time. */
  earliest?: Instant;
}

export interface Uncovered extends LogWindow {
  why: string;
}

export interface Coverage {
  /** The parts of the window of which the files may lack events for good, or until they are read. Oldest first. */
  uncovered: Uncovered[];
  /** Set if the log is running, and may not yet have delivered the window's events from this time on. */
  pendingFrom?: Instant;
}

export interface LogTiming {
  name: string;
  longestSilence: number;
  delay: number;
  now: Instant;
}

const byStart = byText<LogWindow>(({ from }) => from);
const lesser = (a: Instant, b: Instant): Instant => (a < b ? a : b);
const greater = (a: Instant, b: Instant): Instant => (a > b ? a : b);

/** Joins the windows that are at most `distance` apart. Each result keeps the other fields of its oldest part. */
export function joinWindows<Window extends LogWindow>(windows: Window[], distance = 0): Window[] {
  const joined: Window[] = [];
  for (const window of [...windows].sort(byStart)) {
    const last = joined.at(-1);
    if (last && window.from <= later(last.to, distance)) last.to = greater(last.to, window.to);
    else joined.push({ ...window });
  }
  return joined;
}

/** Joins the nearest windows until there are at most `most`. The windows must be in order, and apart. */
export function joinNearest<Window extends LogWindow>(windows: Window[], most: number): Window[] {
  const distances = windows
    .slice(1)
    .map(({ from }, index) => Date.parse(from) - Date.parse(windows[index]?.to ?? from));
  return joinWindows(windows, distances.sort((a, b) => b - a)[most - 1] ?? 0);
}

/** The time of which a file that was not read may hold events. A file's name gives its time only roughly. */
export function heldBy({ running, earliest }: FileSpan, window: LogWindow, margin: number): LogWindow {
  return { from: earliest ?? window.from, to: later(running.to, margin) };
}

/** `doubts` are the times that are not covered whatever the files show. */
export function findCoverage(window: LogWindow, files: FileSpan[], doubts: Uncovered[], timing: LogTiming): Coverage {
  const { name, longestSilence, delay, now } = timing;
  const runs = joinWindows(
    files.map(({ running }) => running),
    longestSilence,
  );
  const lastFileAt = runs.at(-1)?.to;
  const isRunning = lastFileAt !== undefined && later(lastFileAt, longestSilence) >= now;
  // A log that stops may never deliver its last events.
  const silences = [...runs, ...(isRunning ? [] : [{ from: window.to }])].map(({ from: to }, index) => {
    const since = runs[index - 1]?.to;
    return since
      ? { from: later(since, -delay), to, why: `${name} has no file for some time after ${since}` }
      : { from: window.from, to, why: `${name} has no file from before ${to}` };
  });
  const uncovered = [...doubts, ...silences]
    .filter(({ from, to }) => to >= window.from && from <= window.to && from <= to)
    .map(({ from, to, why }) => ({ from: greater(from, window.from), to: lesser(to, window.to), why }));
  const pendingFrom = isRunning ? lesser(lastFileAt, later(now, -delay)) : undefined;
  return {
    uncovered: joinWindows(uncovered),
    ...(pendingFrom && pendingFrom < window.to && { pendingFrom: greater(pendingFrom, window.from) }),
  };
}
