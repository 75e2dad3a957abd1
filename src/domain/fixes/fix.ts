import type { ReconcileCheck } from '../cases/checks.js';
import type { Denial } from '../denial.js';
import type { Finding } from '../findings/finding.js';
import type { CheckError } from '../findings/report.js';
import type { Instant } from '../time.js';
import type { Obstacle, Sharing } from './draft.js';
import type { Elsewhere } from './elsewhere.js';

/** What a plan would destroy, as far as an approver has to answer for it. */
export interface Destroys {
  destroys: string[];
  destroyCount: number;
  /** How many live resources that the state does not know would go with them. */
  untrackedCount: number;
  /** How many of the destroys could not be checked for such resources. */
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

/** What has been pushed and opened for a case's fix. */
export interface Publication {
  /** Identifies the version of the fix and of the approvals that the pull request shows. */
  edition: string;
  pull: PullRequest | null;
  /** `change` is a digest of the commit's message and patch. */
  pushed?: { commit: string; change: string };
  /** The branch's new head, if this edition pushed it. */
  head?: string;
  problem?: string;
  retryAt?: Instant;
  /** For a group: the branch has to be rewritten before it is merged, as when a case has left. */
  isHeldBack?: true;
}

/** What is left to undo of a fix that is no longer wanted. */
export interface Withdrawal {
  case: string;
  why: string;
  pull?: { key: string; branch: string };
  /** Set if the pull request is only told not to be merged yet: the branch that it would be merged into. */
  staysOpenFor?: string;
  /** The store key of the `PendingImports` to remove. Workflow histories hold this field, so it keeps its name. */
  bequest?: string;
  failures?: number;
  retryAt?: Instant;
}

/** The search for the cases that keep a group's fix from passing. It takes one attempt at each step. */
export interface Sifting {
  group: string;
  /** The ids of the cases whose fix has passed together, and the batches to try beside them, in order. */
  passed: string[];
  untried: string[][];
}

/** What an attempt at a group's fix showed of its cases. */
export interface SharedOutcome {
  /** Whether driftwarden wrote the whole change, and so can write it again without a case. */
  isWritten: boolean;
  /** The plan failed in a way that the change may have caused. */
  breaksPlan: boolean;
  /** The ids of the cases for which it has no change. */
  stopped: string[];
  /** The store key of each case's `PendingImports`, by id. */
  pendingImports: Record<string, string>;
}

/** The latest attempt at a case's change of the code, small enough for a workflow's history. */
export interface FixSummary extends Destroys {
  /** The store key of its `Fix`. Null if no worker could finish it. */
  record: string | null;
  /** Identifies the fix's pull request at the git host. */
  key: string;
  outcome: FixOutcome;
  /** Why it is not proven. */
  problem: string | null;
  denied?: Denial;
  branch: string;
  /** The commit of the default branch that it was planned on. */
  base: string;
  /** Absent from the summaries of earlier releases, and empty if the repository has never been read for the fix. */
  defaultBranch?: string;
  /**
   * The head of each branch that the fix depends on, including the default branch. Null if the branch does not exist.
   */
  heads: Record<string, string | null>;
  /** How often those branches are polled, in milliseconds. */
  pollEvery: number;
  /** Set if one of those branches has moved or the approval has changed, so that the fix has to be proven again. */
  isStale?: true;
  /** Set if its group has changed, so that it is proven again without waiting for a check. */
  isRegrouped?: true;
  /** Whether there is a branch to push or a pull request to open. */
  publishes: boolean;
  /** The store key of its `PendingImports`. Workflow histories hold this field, so it keeps its name. */
  bequest?: string;
  /** The time of the approval that the fix is for, and of the plan that the fix was compared with. */
  approvedAt: Instant;
  comparedAt: Instant;
  /** Set if the proof or the refusal still stood after the latest check, so that the fix was not planned again. */
  renewedAt?: Instant;
}

/** What a proof or a refusal rests on. It stands for as long as none of this changes. */
export interface ProofBasis {
  /** A keyed hash of the settings, inputs, approvals, findings and state, and of the environments that the fix reaches. */
  digest: string;
  /** The commit of the default branch that was planned. */
  commit: string;
  changedFiles: string[];
  /** The paths in the repository that the fix's plan reads. */
  paths: string[];
  shared?: SharedOutcome;
  /** Set if the attempt before had the same inputs, and was refused. */
  followsRefusal?: true;
}

/** One attempt in full, as the store has it. Everything in it is redacted. */
export interface Fix extends Omit<FixSummary, 'record'> {
  /** Whether driftwarden wrote it, or a person. */
  isOwn: boolean;
  /** For a group: the ids of the cases that it is for. */
  cases?: string[];
  defaultBranch: string;
  message: string;
  /** A git diff against `base`. Null if there is none to offer. */
  patch: string | null;
  /** Set if the patch has no context lines, because they would hold a secret. */
  isBare?: true;
  checks: ReconcileCheck[];
  obstacles: Obstacle[];
  commands: string[];
  notes: string[];
  /** The fix's own plan: its time, its exit code, and its findings for this case. */
  proof: { at: Instant; exitCode: number; findings: Finding[]; otherFindings: number } | null;
  /** Who shares a value that it changes, if driftwarden wrote it. */
  sharing?: Sharing;
  /** What it does to each other environment that its files reach, if they reach any. */
  elsewhere?: Elsewhere[];
  error: CheckError | null;
  basis?: ProofBasis;
}
