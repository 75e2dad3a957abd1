import type { Denial } from '../denial.js';
import type { ReconcileCheck } from '../cases/checks.js';
import type { CheckError, Finding } from '../report.js';
import type { Instant } from '../time.js';
import type { Obstacle } from './draft.js';
import type { Elsewhere } from './elsewhere.js';

/** What a plan would destroy, as far as an approver has to answer for it. */
export interface Destroys {
  destroys: string[];
  destroyCount: number;
  /** How many live things they concern that the state does not know. */
  untrackedCount: number;
  /** For how many of them that could not be checked. */
  uncheckedCount: number;
}

/**
 * `proven`: its plan passed every check that needs no approver. `unwritten`: a person has to write it.
 * `by-command`: the engine is too old to do it in code. `failed`: it could not be planned, here or in an
 * environment that its files reach.
 */
export type FixOutcome = 'proven' | 'refused' | 'unwritten' | 'by-command' | 'failed';

export interface PullRequest {
  number: number;
  url: string;
  state: 'open' | 'closed' | 'merged';
}

/** What has been put in the repository of a case's fix. */
export interface Publication {
  /** Of the fix and the approvals that it shows. */
  edition: string;
  pull: PullRequest | null;
  /** `change` is a digest of the patch. */
  pushed?: { commit: string; change: string };
  /** The branch's new head, if this edition pushed it. */
  head?: string;
  problem?: string;
  retryAt?: Instant;
}

/** What is left to undo of a fix that is no longer wanted. */
export interface Withdrawal {
  case: string;
  why: string;
  pull?: { key: string; branch: string };
  bequest?: string;
  failures?: number;
  retryAt?: Instant;
}

/** The latest attempt at a case's change of the code, small enough for a workflow's history. */
export interface FixSummary extends Destroys {
  /** The store key of its `Fix`. Null if no worker could finish it. */
  record: string | null;
  /** Tells its pull request from any other. */
  key: string;
  outcome: FixOutcome;
  /** Why it is not proven. */
  problem: string | null;
  denied?: Denial;
  branch: string;
  /** The commit of the default branch that it was planned on. */
  base: string;
  /** The branches that it rests on, the default one too, each with its head; null for one that is not there. */
  heads: Record<string, string | null>;
  /** How often those are looked at, in milliseconds. */
  pollEvery: number;
  /** One of them has moved, or the approval has changed. */
  isStale?: true;
  /** Whether there is a branch to push or a pull request to open. */
  publishes: boolean;
  /** The store key of what it leaves for another case to import. */
  bequest?: string;
  /** The approval that it answers, and the plan that it was compared with, each by its time. */
  approvedAt: Instant;
  comparedAt: Instant;
}

/** One attempt in full, as the store has it. Nothing in it is raw. */
export interface Fix extends Omit<FixSummary, 'record'> {
  /** Whether driftwarden wrote it, or a person. */
  isOwn: boolean;
  defaultBranch: string;
  message: string;
  /** A git diff against `base`. Null if there is none to offer. */
  patch: string | null;
  /** The patch has no context, since that would hold a secret. */
  isBare?: true;
  checks: ReconcileCheck[];
  obstacles: Obstacle[];
  commands: string[];
  notes: string[];
  /** Its own plan: when, its exit code, and what it holds for this case. */
  proof: { at: Instant; exitCode: number; findings: Finding[]; otherFindings: number } | null;
  /** What it does to each other environment that its files reach, if they reach any. */
  elsewhere?: Elsewhere[];
  error: CheckError | null;
}
