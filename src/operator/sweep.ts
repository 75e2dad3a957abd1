import pLimit from 'p-limit';
import { messageOf } from '../domain/errors.js';
import type { Verdict } from '../domain/findings/report.js';
import { requestCheck, waitForCheck, type Operations } from './operations.js';

/** How many checks run at once: enough to keep many workers busy. More would only hold workflows open. */
const MOST_AT_ONCE = 64;
/** How many requests are sent at once. Each has to be answered before its deadline, however busy the server is. */
const MOST_REQUESTS = 8;

export interface SweepEntry {
  environment: string;
  /** Null if no check was made, or the sweep did not wait for it. */
  verdict: Verdict | null;
  findingCount: number;
  checkId: string | null;
  /** Why the verdict is unknown, or why the environment was not checked. */
  problem: string | null;
}

export interface Sweep {
  /** `unknown` if any environment was not checked. */
  verdict: Verdict;
  counts: Record<Verdict | 'notChecked', number>;
  environments: SweepEntry[];
}

export function summarise(environments: SweepEntry[]): Sweep {
  const count = (verdict: Verdict | null): number => environments.filter((entry) => entry.verdict === verdict).length;
  const counts = { clean: count('clean'), drift: count('drift'), unknown: count('unknown'), notChecked: count(null) };
  const isComplete = counts.unknown + counts.notChecked === 0 && environments.length > 0;
  return { verdict: isComplete ? (counts.drift ? 'drift' : 'clean') : 'unknown', counts, environments };
}

/**
 * Checks every environment, at a lower priority than a check that a person is waiting for. A folder that a glob failed
 * to include is reported as not checked.
 */
export async function sweep(
  operations: Operations,
  { actor, wait }: { actor: string; wait: boolean },
  progress: (done: SweepEntry[], total: number) => void,
): Promise<SweepEntry[]> {
  const { names, globs } = await operations.configured();
  const done: SweepEntry[] = [];
  const limitChecks = pLimit(MOST_AT_ONCE);
  const limitRequests = pLimit(MOST_REQUESTS);
  async function check(environment: string): Promise<SweepEntry> {
    const entry: SweepEntry = { environment, verdict: null, findingCount: 0, checkId: null, problem: null };
    try {
      const number = await limitRequests(() => requestCheck(operations, environment, 'check', { actor, sweep: true }));
      if (wait) {
        const { verdict, findingCount, id, error } = await waitForCheck(operations, environment, number);
        Object.assign(entry, { verdict, findingCount, checkId: id, problem: error?.message ?? null });
      }
    } catch (error) {
      entry.problem = messageOf(error);
    }
    done.push(entry);
    progress(done, names.length);
    return entry;
  }
  const missed = globs.flatMap(({ key, problems }) =>
    problems.map((problem) => ({ environment: key, verdict: null, findingCount: 0, checkId: null, problem })),
  );
  return [...(await Promise.all(names.map((name) => limitChecks(check, name)))), ...missed];
}
