// Whether a log is written faster than its API can be read.
import { formatDuration, HOUR, later, SECOND, type Instant } from '../time.js';
import type { LogWindow } from './audit-log.js';

const SLICES = 5;

/** The problem that the watch records for a log that it could not read whole. */
export const TOO_BUSY = 'the log had more than one poll reads, so its environments are checked once an hour instead';

/** The times of the entries in the first page of an answer. */
export interface LogSample {
  times: Instant[];
  complete: boolean;
}

/** The API through which a cloud's log is read where no files are set. */
export interface LogApi {
  name: string;
  /** What the log's entries are called. */
  entries: string;
  /** The most entries that one pass reads. */
  mostRead: number;
  /** How far before its window a pass starts. */
  margin: number;
  /** A sentence that names the setting with which the log is read from files instead. */
  fix: string;
  /** The environment's feeds, each with its region or subscription. */
  feeds(signal?: AbortSignal): Promise<{ feed: string; place: string }[]>;
  sample(place: string, window: LogWindow, signal?: AbortSignal): Promise<LogSample>;
}

/** A full page reaches back only to its oldest entry. If the API gives another order, the rate is too low, never too high. */
function hourlyRate({ times, complete }: LogSample, { from, to }: LogWindow): number {
  const start = complete ? from : ([...times].sort()[0] ?? from);
  return (times.length * HOUR) / Math.max(SECOND, Date.parse(to) - Date.parse(start));
}

/**
 * The entries that a log gets in an hour, from the hour before `to`. A quiet log takes one call. Otherwise it is the
 * median of five slices, so that one large apply does not count as the usual rate.
 */
export async function measureRate(sample: (window: LogWindow) => Promise<LogSample>, to: Instant): Promise<number> {
  const whole = await sample({ from: later(to, -HOUR), to });
  if (whole.complete) return whole.times.length;
  const rates: number[] = [];
  for (let slice = 0; slice < SLICES; slice++) {
    const window = { from: later(to, (-(slice + 1) * HOUR) / SLICES), to: later(to, (-slice * HOUR) / SLICES) };
    rates.push(hourlyRate(await sample(window), window));
  }
  return rates.sort((a, b) => a - b)[Math.floor(SLICES / 2)] ?? 0;
}

/** How far back an environment's readings go. `poll` is left out if the environment is not watched. */
export interface LogNeeds {
  check: number;
  poll?: number;
}

/** Undefined if one pass reaches as far back as the environment needs. */
export function describeOutgrown(api: LogApi, place: string, rate: number, needs: LogNeeds): string | undefined {
  const reach = (api.mostRead / rate) * HOUR;
  const exceeds = (window: number | undefined): window is number => window !== undefined && window + api.margin > reach;
  const back = (window: number): string => formatDuration(window + api.margin);
  const effects = [
    exceeds(needs.poll) && `The watch reads ${back(needs.poll)} at a time, so it falls back to hourly checks.`,
    exceeds(needs.check) &&
      `A check reads back ${back(needs.check)}, so it is slower, and callers may be "not checked".`,
  ].filter((effect) => effect !== false);
  if (effects.length === 0) return undefined;
  const count = (value: number): string => Number(value.toPrecision(2)).toLocaleString('en-US');
  const measured = `${place} has outgrown ${api.name}: it logs about ${count(rate)} ${api.entries} an hour, and the ${count(api.mostRead)} that one pass reads cover ${formatDuration(reach)}.`;
  return [measured, ...effects, api.fix].join(' ');
}
