import pLimit from 'p-limit';
import { messageOf } from '../domain/errors.js';
import type { Verdict } from '../domain/report.js';
import { requestCheck, waitForCheck } from './check.js';
import type { Operator } from './operator.js';

/** Enough to keep many workers busy. More would only hold workflows open. */
const MOST_AT_ONCE = 64;
/** Each has to be answered in time, however busy the server is. */
const MOST_REQUESTS = 8;

export interface SweepEntry {
  environment: string;
  /** Null if no check was made, or none was waited for. */
  verdict: Verdict | null;
  findingCount: number;
  checkId: string | null;
  /** Why it is unknown, or was not checked. */
  problem: string | null;
}

export interface Sweep {
  /** An environment that was not checked is not clean. */
  verdict: Verdict;
  counts: Record<Verdict | 'notChecked', number>;
  environments: SweepEntry[];
}

export function summarise(environments: SweepEntry[]): Sweep {
  const count = (verdict: Verdict | null): number => environments.filter((entry) => entry.verdict === verdict).length;
  const counts = { clean: count('clean'), drift: count('drift'), unknown: count('unknown'), notChecked: count(null) };
  const isWhole = counts.unknown + counts.notChecked === 0 && environments.length > 0;
  return { verdict: isWhole ? (counts.drift ? 'drift' : 'clean') : 'unknown', counts, environments };
}

/** Checks every environment, behind whatever a person is waiting for. What a glob leaves out is not checked. */
export async function sweep(
  operator: Operator,
  { actor, wait }: { actor: string; wait: boolean },
  progress: (done: SweepEntry[], total: number) => void,
): Promise<SweepEntry[]> {
  const names = [...operator.config.environments.keys()];
  const done: SweepEntry[] = [];
  const inTurn = pLimit(MOST_AT_ONCE);
  const asking = pLimit(MOST_REQUESTS);
  async function check(environment: string): Promise<SweepEntry> {
    const entry: SweepEntry = { environment, verdict: null, findingCount: 0, checkId: null, problem: null };
    try {
      const number = await asking(() => requestCheck(operator, environment, 'check', { actor, sweep: true }));
      if (wait) {
        const { verdict, findingCount, id, error } = await waitForCheck(operator, environment, number);
        Object.assign(entry, { verdict, findingCount, checkId: id, problem: error?.message ?? null });
      }
    } catch (error) {
      entry.problem = messageOf(error);
    }
    done.push(entry);
    progress(done, names.length);
    return entry;
  }
  const missed = operator.config.globs.flatMap(({ key, problems }) =>
    problems.map((problem) => ({ environment: key, verdict: null, findingCount: 0, checkId: null, problem })),
  );
  return [...(await Promise.all(names.map((name) => inTurn(check, name)))), ...missed];
}
