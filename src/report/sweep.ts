import { plural } from '../domain/text.js';
import type { Sweep, SweepEntry } from '../operator/sweep.js';
import { VERDICT_TONES } from './report.js';
import type { Paint } from './style.js';

export function sweepCounts({ counts: { notChecked, ...verdicts } }: Sweep): string {
  const parts = Object.entries(verdicts).map(([verdict, count]) => `${count} ${verdict}`);
  return [...parts, ...(notChecked ? [`${notChecked} not checked`] : [])].join(', ');
}

export function entryLine({ environment, verdict, findingCount, problem }: SweepEntry, paint: Paint): string {
  const state = paint(VERDICT_TONES[verdict ?? 'unknown'], verdict ?? 'not checked');
  return `${paint('bold', environment)}  ${state}  ${problem ?? plural(findingCount, 'finding')}`;
}

export function sweepLines(sweep: Sweep, paint: Paint): string[] {
  return [
    ...sweep.environments.filter(({ verdict }) => verdict !== 'clean').map((entry) => entryLine(entry, paint)),
    paint(
      [VERDICT_TONES[sweep.verdict], 'bold'],
      `${plural(sweep.environments.length, 'environment')}: ${sweepCounts(sweep)}`,
    ),
  ];
}
