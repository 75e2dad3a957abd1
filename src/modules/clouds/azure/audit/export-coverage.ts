// Which time a diagnostic setting's blobs vouch for. A blob goes on growing while the setting leaves out the
// Administrative category, and shows no hole where the setting was off, so only Administrative rows count.
import type { LogWindow } from '../../../../domain/attribution/audit-log.js';
import { joinWindows, type Uncovered } from '../../../../domain/attribution/coverage.js';
import { byText } from '../../../../domain/lists.js';
import { instant, later, MINUTE, type Instant } from '../../../../domain/time.js';
import type { ActivityRow } from './activity-row.js';

const SLOT = 5 * MINUTE;

/** A run of rows goes on over one empty slot. */
const LONGEST_PAUSE = SLOT;

/** How far before a window the rows must be read, to show that the export was running when it began. */
export const LEAD_IN = LONGEST_PAUSE + 2 * SLOT;

export const SETTING_TYPE = 'microsoft.insights/diagnosticsettings';

const SETTING_ID = /^\/subscriptions\/[^/]+\/providers\/microsoft\.insights\/diagnosticsettings\//i;

/** The mark that an Administrative row leaves in the index: the start of its five minutes. */
export const markOf = ({ time }: ActivityRow): Instant => instant(Math.floor(Date.parse(time) / SLOT) * SLOT);

export const isOfSetting = ({ resourceId }: ActivityRow): boolean => SETTING_ID.test(resourceId);

export interface ExportCoverage {
  uncovered: Uncovered[];
  /** Set while the export is running: the rows from this time on may still be on their way. */
  pendingFrom?: Instant;
}

/** `delay` is how late a row may be. `rows` include the writes to the subscription's diagnostic settings. */
export function findExportCoverage(
  window: LogWindow,
  marks: Iterable<Instant>,
  rows: ActivityRow[],
  delay: number,
  now: Instant,
): ExportCoverage {
  const slots = [...marks].map((from) => ({ from, to: later(from, SLOT) }));
  const runs = joinWindows(slots, LONGEST_PAUSE);
  const due = later(now, -delay);
  const isRunning = later(runs.at(-1)?.to ?? window.from, -SLOT) >= due && runs.length > 0;
  // The export may have begun or ended anywhere in a run's outer slots, and one that ends loses the rows on their way.
  const vouched = runs
    .map(({ from, to }, index) => ({
      from: later(from, SLOT),
      to: isRunning && index === runs.length - 1 ? now : later(to, -SLOT - delay),
    }))
    .filter(({ from, to }) => from < to);
  const silences = [...vouched, { from: window.to }].map(({ from: to }, index) => {
    const from = vouched[index - 1]?.to ?? window.from;
    return { from, to, why: `the blobs do not show that the export was running between ${from} and ${to}` };
  });
  const changes = rows.filter(isOfSetting).map(({ time }) => ({
    from: later(time, -LEAD_IN - delay),
    to: later(time, LEAD_IN),
    why: `a diagnostic setting was changed at ${time}`,
  }));
  const uncovered = [...silences, ...changes]
    .filter(({ from, to }) => from < to && to > window.from && from < window.to)
    .map(({ from, to, why }) => ({
      from: from > window.from ? from : window.from,
      to: to < window.to ? to : window.to,
      why,
    }))
    .sort(byText(({ from }) => from));
  return { uncovered, ...(isRunning && due < window.to && { pendingFrom: due > window.from ? due : window.from }) };
}
