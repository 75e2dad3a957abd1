import type { Finding } from '../findings/finding.js';
import type { Fix } from './fix.js';
import type { StatePoint } from './state-point.js';

export interface RollbackStep {
  summary: string;
  /** To read before the commands are run. */
  warnings: string[];
  details: string[];
  /** For a POSIX shell, at the top of a clone that is initialised as for an apply. */
  commands: string[];
}

export interface RollbackContext {
  /** What was approved. */
  path: string | null;
  /** For a hand-over: the environment that took the resources. */
  into?: string;
  /** An apply that nobody approved carried out the plan. */
  isOvertaken: boolean;
  /** The case's findings, the commit and the state, as they were before any of it was carried out. */
  findings: Finding[];
  commit: string | null;
  point: StatePoint | null;
  /** The command that prints that check's saved plan, which holds a copy of the state. */
  printPlan: string | null;
  /** The state as the latest check read it. */
  latest: Pick<StatePoint, 'serial' | 'lineage'> | null;
  fix: Pick<Fix, 'branch' | 'base' | 'defaultBranch' | 'outcome' | 'proof' | 'isBare'> | null;
  /** The command that prints its patch. */
  printPatch: string | null;
  /** The root's folder, from the top of the repository. */
  directory: string;
}

export function step(summary: string, rest: Partial<RollbackStep> = {}): RollbackStep {
  return { summary, warnings: [], details: [], commands: [], ...rest };
}
