import type { Finding } from '../findings/finding.js';
import type { Fix } from './fix.js';
import type { StatePoint } from './state-point.js';

export interface RollbackStep {
  summary: string;
  /** What a person should read before running the commands. */
  warnings: string[];
  details: string[];
  /** Commands for a POSIX shell, to be run at the top of a clone that is initialised as for an apply. */
  commands: string[];
}

export interface RollbackContext {
  /** The path that was approved. */
  path: string | null;
  /** The environment that took the resources, if they were handed over. */
  into?: string;
  /** An apply that nobody approved carried out the plan. */
  isOvertaken: boolean;
  /** The case's findings, the commit and the state, as they were before the path was carried out. */
  findings: Finding[];
  commit: string | null;
  point: StatePoint | null;
  /** The command that prints that check's saved plan, which holds a copy of the state. */
  printPlan: string | null;
  /** The state as the latest check read it. */
  latest: Pick<StatePoint, 'serial' | 'lineage'> | null;
  fix: Pick<Fix, 'branch' | 'base' | 'defaultBranch' | 'outcome' | 'proof' | 'isBare'> | null;
  /** The command that prints the fix's patch. */
  printPatch: string | null;
  /** The root's folder, from the top of the repository. */
  directory: string;
}

export function step(summary: string, rest: Partial<RollbackStep> = {}): RollbackStep {
  return { summary, warnings: [], details: [], commands: [], ...rest };
}
