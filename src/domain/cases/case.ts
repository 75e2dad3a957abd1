import type { Risk } from '../risk/effect.js';
import type { Destroys, FixSummary, Publication } from '../fixes/fix.js';
import type { Direction } from '../fixes/spend.js';
import type { Cause } from '../report.js';
import type { Instant } from '../time.js';
import type { Decider } from './deciders.js';

/** `live`: somebody changed the estate. `code`: an apply is due. `unmanaged`: no state knows it. `failing`: the check itself keeps failing. */
export type CaseKind = 'live' | 'orphan' | 'code' | 'unmanaged' | 'failing';

/** The ways to resolve a case. An approval chooses exactly one. */
export type Path =
  | 'update-code'
  | 'revert-live'
  | 'apply-code'
  | 'import'
  | 'adopt'
  | 'disown'
  | 'noise'
  | 'managed-elsewhere'
  | 'override';

/** A workflow's history holds this many addresses of a case; the store holds them all. */
export const MOST_ADDRESSES = 10;
/** Each destroy is named in the approval, which has to fit in a signal. */
export const MOST_DESTROYS = 50;

/** What triage says of a case, small enough for a workflow's history. */
export interface CaseFacts extends Destroys {
  id: string;
  kind: CaseKind;
  cause: Cause | null;
  title: string;
  addresses: string[];
  findingCount: number;
  digest: string;
  /** How many of its findings are imports or forgets that a merged fix has left for an apply. */
  pendingCount: number;
  /** What each direction adds to the bill, in words. Null if nothing in it was priced. */
  spend: Partial<Record<Direction, string>> | null;
  production: boolean;
  /** Why the way back from a revert cannot be written from its findings. */
  irreversible: string | null;
  /** Why no noise rule can cover it. */
  unmutable: string | null;
  /** Whether it holds undeclared members: beside other findings, alone, or alone and with some that can be imported. */
  undeclared: 'in-part' | 'all' | 'importable' | null;
  /** Its findings come from a template, whose parameters can be overridden. */
  overridable?: boolean;
  /** The case of this environment whose adoption left these to import. */
  heirOf?: string;
  /** The gravest reason of each kind. */
  risks: Risk[];
  callers: string[];
  /** Some live change in it has no name yet. */
  callerMissing: boolean;
  /** The earlier case in which one of its addresses drifted. */
  repeatOf: string | null;
  /** The store key of the ledger that holds its findings. */
  ledger: string | null;
}

/** What an approver lets be destroyed. */
export interface Consent {
  allowDestroy: string[];
  /** How many untracked things may go with them. */
  acceptUntracked?: number;
  /** They may go ahead although their contents were not checked. */
  acceptUnchecked?: boolean;
}

export interface SecondApproval extends Consent, Decider {
  reason: string;
  at: Instant;
}

export interface Approval extends Consent, Decider {
  path: Path;
  reason: string;
  digest: string;
  at: Instant;
  /** The caller as the approver names them, with `reason` as the explanation. */
  caller?: string;
  /** The approver's own branch, to check in place of a fix that driftwarden writes. */
  ref?: string;
  /** For `adopt`: the environment that takes the orphans. */
  into?: string;
  /** For `noise`, `override` and `managed-elsewhere`: the last day. */
  expires?: string;
  /** For `override`: by parameter, as text. */
  set?: Record<string, string>;
  acceptCost?: boolean;
  /** The way back, in the approver's words. */
  rollback?: string;
  /** Only this one's consent lets anything be destroyed. */
  second?: SecondApproval;
}

export interface Rejection extends Decider {
  reason: string;
  at: Instant;
  /** Of the findings that its sender saw, if they said. */
  digest?: string;
}

/** Something left the plan in a way that nobody approved. Only a note settles it. */
export interface NoteRequired {
  /** `unseen` is also settled by a what-if that compares it again, and `unproven` by the cloud or its log. */
  kind: 'vanished' | 'overtaken' | 'unseen' | 'unproven';
  text: string;
  since: Instant;
  answeredBy?: string;
}

export type CaseEnding = 'resolved' | 'verified' | 'accepted' | 'closed' | 'overtaken';

export interface Case extends CaseFacts {
  owner: string;
  openedAt: Instant;
  /** The digest that the case opened with. Null if the release that opened it did not record one. */
  firstDigest: string | null;
  dueAt: Instant;
  /** The due time that has been reported as missed. */
  missedDueAt: Instant | null;
  /** When its owner was last told of that. */
  remindedAt?: Instant;
  /** When the journal last said that its values moved. */
  movedAt?: Instant;
  waitingSince: Instant;
  /** Whether the latest plan still shows it. */
  present: boolean;
  approval: Approval | null;
  fix?: FixSummary;
  publication?: Publication;
  /** The last check before any of its path was carried out. Its commit and state are what a rollback returns to. */
  restoreFrom?: string;
  rejection: Rejection | null;
  question: NoteRequired | null;
  /** What the plans and the log show of how its findings last left. */
  evidence: string | null;
  ending: { as: CaseEnding; at: Instant; why: string } | null;
}

export type Outcome = 'verified' | 'accepted' | 'overtaken' | 'closed' | 'recovered';

export interface Reconcile {
  id: string;
  openedAt: Instant;
  /** How its cases ended, including those too old to be kept in the state. */
  endings: CaseEnding[];
}

export interface EndedReconcile {
  id: string;
  openedAt: Instant;
  endedAt: Instant;
  outcome: Outcome;
  why: string;
  checkId: string | null;
  cases: Case[];
}

export function openCase(facts: CaseFacts, owner: string, dueAt: Instant, now: Instant): Case {
  const undecided = {
    missedDueAt: null,
    approval: null,
    rejection: null,
    question: null,
    evidence: null,
    ending: null,
  };
  return {
    ...facts,
    owner,
    openedAt: now,
    firstDigest: facts.digest,
    dueAt,
    waitingSince: now,
    present: true,
    ...undecided,
  };
}

export function isOpen(driftCase: Case): boolean {
  return driftCase.ending === null;
}
