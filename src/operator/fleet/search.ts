import type { Verdict } from '../../domain/findings/report.js';
import { unique } from '../../domain/lists.js';
import type { FleetRow, Standing } from './row.js';

export interface FleetFilter {
  /** Words to search for. Each must occur in the name, owner, engine or phase, or in an open case. */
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

function searchText(row: FleetRow): string {
  const cases = row.cases.flatMap(({ open, id, title, addresses, callers }) =>
    open ? [id, title, ...addresses, ...callers] : [],
  );
  return [row.environment, row.engine, row.phase, ...listOwners(row), ...cases].join('\n').toLowerCase();
}

/** The rows that a user may see, with the counts and search text that each request would otherwise compute again. */
export class FleetIndex {
  readonly counts: Record<Standing, number> = { 'needs-person': 0, unwatched: 0, 'in-progress': 0, clean: 0 };
  readonly owners: string[];
  private words: string[] | undefined;

  constructor(readonly rows: FleetRow[]) {
    for (const { standing } of rows) this.counts[standing] += 1;
    this.owners = unique(rows.flatMap(listOwners)).sort();
  }

  find({ q = '', owner, standing, verdict }: FleetFilter): FleetRow[] {
    const wanted = q.toLowerCase().split(/\s+/).filter(Boolean);
    const words = wanted.length ? (this.words ??= this.rows.map(searchText)) : [];
    return this.rows.filter(
      (row, index) =>
        (!standing || row.standing === standing) &&
        (!verdict || row.verdict === verdict) &&
        (!owner || listOwners(row).some((otherOwner) => otherOwner.toLowerCase() === owner.toLowerCase())) &&
        wanted.every((word) => words[index]?.includes(word)),
    );
  }
}
