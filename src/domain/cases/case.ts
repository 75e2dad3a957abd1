import type { Cause } from '../findings/finding.js';
import type { Destroys, FixSummary, Publication } from '../fixes/fix.js';
import type { Direction } from '../fixes/spend.js';
import type { Risk } from '../risk/effect.js';
import type { Instant } from '../time.js';
import type { Decider } from './deciders.js';

/**
 * - `live`: somebody changed a resource outside the code.
 * - `orphan`: a resource is gone from the code, so an apply would destroy it.
 * - `code`: merged code has not been applied.
 * - `unmanaged`: a resource is in no state.
 * - `failing`: the check itself keeps failing.
 */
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
  /** Why no noise rule can mute the case. Null if one can. */
  unmutable: string | null;
  /**
   * Whether the case holds undeclared members: beside other findings, alone, or alone with some that can be imported.
   */
  undeclared: 'in-part' | 'all' | 'importable' | null;
  /** Its findings come from a template, whose parameters can be overridden. */
  overridable?: boolean;
  /** The id of the parent case, whose adoption left these resources to import. The key is stored. */
  heirOf?: string;
  /** The gravest risk of each kind. */
  risks: Risk[];
  callers: string[];
  /** The caller of some live change in the case is not known yet. */
  callerMissing: boolean;
  /** The recommended path, with the reason. Absent until a release that records it has triaged the case. */
  advice?: { path: Path | null; why: string };
  /** The earlier case in which one of its addresses drifted. */
  repeatOf: string | null;
  /** The store key of the triage snapshot that holds the case's findings. */
  ledger: string | null;
}

/** What an approver lets be destroyed. */
export interface Consent {
  allowDestroy: string[];
  /** How many resources that are in no state may be destroyed along with them. */
  acceptUntracked?: number;
  /** The destroys may go ahead although what they contain was not checked. */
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
  /** For `update-code`: the fix may change the other environments that share the value. */
  forAll?: true;
  /** For `noise`, `override` and `managed-elsewhere`: the last day. */
  expires?: string;
  /** For `override`: the value of each parameter, as text. */
  set?: Record<string, string>;
  acceptCost?: boolean;
  /** The way back, in the approver's words. */
  rollback?: string;
  /** Shared by the cases that were approved together with this one, and have one fix. */
  group?: string;
  /** Only the second approver's consent lets anything be destroyed. */
  second?: SecondApproval;
}

export interface Rejection extends Decider {
  reason: string;
  at: Instant;
  /** The digest of the findings that the sender saw, if the rejection gave one. */
  digest?: string;
}

/** A finding disappeared in a way that nobody approved. The case stays open until somebody explains that in a note. */
export interface NoteRequired {
  /**
   * `unseen` also ends when a check compares the resource again, and `unproven` when the cloud or its log gives proof.
   */
  kind: 'vanished' | 'overtaken' | 'unseen' | 'unproven';
  text: string;
  since: Instant;
  /** Who wrote the note, and whom they had signed in as. */
  answeredBy?: string;
  signedIn?: Decider['signedIn'];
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
  /** When the owner was last told that the case is overdue. */
  remindedAt?: Instant;
  /** When the journal last recorded that a drifted value changed again. */
  movedAt?: Instant;
  waitingSince: Instant;
  /** Whether the latest plan still shows the case's findings. */
  present: boolean;
  approval: Approval | null;
  fix?: FixSummary;
  publication?: Publication;
  /**
   * The last check before any of the approved path was carried out. A rollback returns to that check's commit and
   * state.
   */
  restoreFrom?: string;
  rejection: Rejection | null;
  /** How the case read at its latest decision. Carrying out a path changes the findings, and with them both of these. */
  whenDecided?: Pick<CaseFacts, 'title' | 'advice'>;
  question: NoteRequired | null;
  /** What the plans and the audit log show of how the case's findings last disappeared. */
  evidence: string | null;
  ending: { as: CaseEnding; at: Instant; why: string } | null;
}

export type Outcome = 'verified' | 'accepted' | 'overtaken' | 'closed' | 'recovered';

/** An environment's way back to a plan that exits 0. It opens with a case, and ends once every case has ended. */
export interface Reconcile {
  id: string;
  openedAt: Instant;
  /** How the reconcile's cases ended, including cases that are too old to be kept in the state. */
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

export function rememberAsDecided(driftCase: Case): void {
  driftCase.whenDecided = { title: driftCase.title, advice: driftCase.advice };
}

/** How the case read to whoever made the decision that still stands, if that was recorded. */
export function asDecided({ approval, rejection, whenDecided }: Case): Case['whenDecided'] {
  return (approval ?? rejection) ? whenDecided : undefined;
}

export function isOpen(driftCase: Case): boolean {
  return driftCase.ending === null;
}
