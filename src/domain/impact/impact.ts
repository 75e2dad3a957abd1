import type { CheckError } from '../findings/report.js';
import type { Finding } from '../findings/finding.js';

/** A change of the code that is not merged, in the form that any worker can plan. Raw. */
export interface Proposal {
  /** What messages call it. */
  name: string;
  /** The repository, as `repositoryKey` gives it, and the branch that it would be merged into. */
  repository: string;
  branch: string;
  /** The same diff with less and less context. */
  patches: string[];
  /** What its author's environment marks, and another may hold unmarked. */
  secrets: string[];
}

/** What merging a proposal would do to one environment. Nothing in it is raw, and it judges nothing. */
export interface PlannedImpact {
  environment: string;
  /** The commit of the default branch that it was planned on. */
  base: string;
  /** What an apply would do because of it. */
  changes: Finding[];
  /** The drift that it ends, and the drift that it only suppresses or no longer compares. */
  resolved: Finding[];
  hidden: Finding[];
  /** How many findings were there already, and stay. */
  existing: number;
  /** What it changes where no finding can show it, in words. */
  unseen: string[];
  /** The positions of the proposal's patches that hold none of this environment's secrets. */
  safePatches: number[];
}

export interface UnplannedImpact {
  environment: string;
  error: CheckError;
}

export type Impact = PlannedImpact | UnplannedImpact;

/** An environment that has no plan, and why. */
export interface Unplanned {
  environment: string;
  why: string;
}

/** An environment that a proposal's files reach, and the queue of the workers that have its credentials. */
export type Reached = { environment: string; taskQueue: string } | Unplanned;

/** What a workflow's history holds of an impact: its key in the store. */
export type ImpactSummary = { environment: string; record: string } | Unplanned;
