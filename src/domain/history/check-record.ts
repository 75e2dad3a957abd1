import type { CheckInfo, Report, Verdict } from '../findings/report.js';
import type { NoiseNote } from '../noise/rules.js';
import { cutText } from '../text.js';
import type { Instant } from '../time.js';

const LONGEST_ERROR = 200;

/** One line of an environment's history. The check's report has the rest. */
export interface CheckRecord {
  id: string;
  number: number;
  verdict: Verdict;
  startedAt: Instant;
  finishedAt: Instant;
  /** In milliseconds, not counting the wait for a plan slot. Null if the check was lost with its worker. */
  planTime: number | null;
  commit: string | null;
  findingCount: number;
  coverage: { evaluated: number; ignored: number; shortCircuited: number; complete: boolean; fallen?: string };
  error: string | null;
  /** Kept only until a later check gives a verdict. */
  noiseRules: NoiseNote[];
}

export function toCheckRecord(report: Report, check: CheckInfo, number: number, planTime: number | null): CheckRecord {
  const { verdict, findings, coverage, error, noiseRules = [] } = report;
  const { id, startedAt, finishedAt, commit = null } = check;
  return {
    id,
    number,
    verdict,
    startedAt,
    finishedAt,
    planTime,
    commit,
    noiseRules,
    findingCount: findings.length,
    coverage: { ...coverage, shortCircuited: coverage.shortCircuited.length },
    error: error && cutText(error.message, LONGEST_ERROR),
  };
}
