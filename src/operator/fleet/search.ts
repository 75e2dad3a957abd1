import type { Verdict } from '../../domain/findings/report.js';
import { unique } from '../../domain/lists.js';
import type { Standing } from '../standing.js';
import type { FleetRow } from './row.js';

export interface FleetFilter {
  /** Words to search for. Each must occur in the name, owner, engine or phase, in an open case, or in the row as shown. */
  q?: string;
  owner?: string;
  standing?: Standing;
  verdict?: Verdict;
}

function listOwners({ owner, cases }: FleetRow): string[] {
  return [
    ...(owner === null ? [] : [owner]),
    ...cases.flatMap((driftCase) => (driftCase.open ? [driftCase.owner] : [])),
  ];
}

function searchText(row: FleetRow, shown: string): string {
  const cases = row.cases.flatMap(({ open, id, title, addresses, callers }) =>
    open ? [id, title, ...addresses, ...callers] : [],
  );
  return [row.environment, row.engine, row.phase, ...listOwners(row), ...cases, shown].join('\n').toLowerCase();
}

export function countStandings(rows: FleetRow[]): Record<Standing, number> {
  const counts = { 'needs-person': 0, unwatched: 0, 'in-progress': 0, clean: 0 };
  for (const { standing } of rows) counts[standing] += 1;
  return counts;
}

/** The rows that a user may see, with the counts and search text that each request would otherwise compute again. */
export class FleetIndex {
  readonly counts: Record<Standing, number>;
  readonly owners: string[];
  private words: string[] | undefined;

  constructor(readonly rows: FleetRow[]) {
    this.counts = countStandings(rows);
    this.owners = unique(rows.flatMap(listOwners)).sort();
  }

  /** `show` gives the words that a row has on the screen. It is asked once for each row. */
  find({ q = '', owner, standing, verdict }: FleetFilter, show: (row: FleetRow) => string): FleetRow[] {
    const wanted = q.toLowerCase().split(/\s+/).filter(Boolean);
    const words = wanted.length ? (this.words ??= this.rows.map((row) => searchText(row, show(row)))) : [];
    return this.rows.filter(
      (row, index) =>
        (!standing || row.standing === standing) &&
        (!verdict || row.verdict === verdict) &&
        (!owner || listOwners(row).some((otherOwner) => otherOwner.toLowerCase() === owner.toLowerCase())) &&
        wanted.every((word) => words[index]?.includes(word)),
    );
  }
}
