import type { CostTotal } from '../price/total.js';
import type { Finding } from '../findings/finding.js';
import type { Report, Suppression } from '../findings/report.js';

/** What a ref does to the default branch's findings. One resource may be in several lists, each with its own part. */
export interface Separation {
  /** What an apply would do because of the ref. */
  changes: Finding[];
  /** Drift that the default branch has too. */
  existing: Finding[];
  /** The default branch's drift that the ref ends. */
  resolved: Finding[];
  /** The default branch's drift that the ref only suppresses, or no longer compares. */
  hidden: Finding[];
  /** The suppressions that the default branch lacks. */
  newlySuppressed: Suppression[];
  /** Of `changes` alone. */
  cost?: CostTotal;
}

export interface Preview {
  ref: string;
  commit: string;
  base: { branch: string; commit: string } | null;
  pullRequest: number | null;
  /** Null where either side could not be compared. */
  separation: Separation | null;
}

/** The report of the default branch with the ref merged into it. */
export interface PreviewReport extends Report {
  preview: Preview;
}
