import type { CheckReport } from '../../domain/findings/report.js';
import { toCheckRecord, type CheckRecord } from '../../domain/history/check-record.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { home } from './layout.js';
import { skipUnreadable } from './parse.js';

const CHECKS_PER_FILE = 50;

const fileOf = (number: number): number => Math.floor((number - 1) / CHECKS_PER_FILE);
const firstIn = (file: number): number => file * CHECKS_PER_FILE + 1;
const keyOf = (environment: string, file: number): string =>
  `${home(environment)}/history/${String(file).padStart(8, '0')}.json`;

export const historyKeyOf = (environment: string, number: number): string => keyOf(environment, fileOf(number));

/**
 * A line for each check, filed by its number, so that any page of them is a read or two and no listing. Lines that are
 * damaged or lost are made again from the checks' reports.
 */
export class HistoryStore {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  /** An environment's checks run one at a time, so nobody else writes this file meanwhile. A damaged file is left alone. */
  async saveCheck(environment: string, check: CheckRecord): Promise<void> {
    const file = fileOf(check.number);
    const saved = await this.read(environment, file).then((lines) => lines ?? [], skipUnreadable);
    if (!saved) return;
    const next = Math.max(firstIn(file), ...saved.map(({ number }) => number + 1));
    const others = [...saved, ...(await this.fromReports(environment, next, check.number - 1))]
      .filter(({ id }) => id !== check.id)
      .map((record) => (check.verdict === 'unknown' ? record : { ...record, noiseRules: [] }));
    await this.documents.write(keyOf(environment, file), { checks: [...others, check] });
  }

  /** The lines of the `count` checks up to number `last`, newest first. */
  async checks(environment: string, last: number, count: number): Promise<CheckRecord[]> {
    const first = Math.max(1, last - count + 1);
    const found: CheckRecord[] = [];
    if (last < first) return found;
    for (let file = fileOf(first); file <= fileOf(last); file++) {
      const from = Math.max(first, firstIn(file));
      const to = Math.min(last, firstIn(file + 1) - 1);
      const saved = await this.read(environment, file).catch(skipUnreadable);
      found.push(...(saved ?? (await this.fromReports(environment, from, to))));
    }
    return found.filter(({ number }) => number >= first && number <= last).reverse();
  }

  private async read(environment: string, file: number): Promise<CheckRecord[] | undefined> {
    return (await this.documents.read<{ checks: CheckRecord[] }>(keyOf(environment, file)))?.checks;
  }

  /** Rebuilds lines, without the time that each plan took, which no report has. A check's id ends with its number. */
  private async fromReports(environment: string, first: number, last: number): Promise<CheckRecord[]> {
    const folder = `${home(environment)}/checks`;
    const found: CheckRecord[] = [];
    for (const id of first <= last ? await this.blobs.list(folder) : []) {
      const number = Number(id.split('-').at(-1));
      if (!(number >= first && number <= last)) continue;
      const report = await this.documents.read<CheckReport>(`${folder}/${id}/report.json`).catch(skipUnreadable);
      if (report) found.push(toCheckRecord(report, report.check, number, null));
    }
    return found.sort((a, b) => a.number - b.number);
  }
}
