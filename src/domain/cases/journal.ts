import type { FixOutcome } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Case, CaseEnding, EndedReconcile, NoteRequired, Outcome } from './case.js';
import type { Decider } from './deciders.js';

interface OfCase {
  case: string;
}

/** A person has to look at it. */
interface Alert {
  alert: true;
}

type Detail = keyof (OfCase & Alert & Decider) | 'sender' | 'endedCase' | 'endedReconcile';

/** A detail that a kind does not have is typed as absent, so that a reader can ask any entry for its case or actor. */
type Kind<Type extends string, Details = unknown> = {
  type: Type;
  at: Instant;
  /** For people to read. Its wording may change, so code never parses it. */
  text: string;
} & Details &
  Partial<Record<Exclude<Detail, keyof Details>, never>>;

type CaseDecision = Kind<'approved' | 'second-approval' | 'rejected' | 'assigned' | 'note', OfCase & Decider>;

type EnvironmentDecision = Kind<'accept' | 'paused' | 'resumed' | 'override', Decider>;

/** A signal or update that changed nothing. It decided nothing, so the name that it gave is its `sender`, not its `actor`. */
type RefusedMessage = Kind<'refused', Partial<OfCase> & Pick<Decider, 'signedIn'> & { sender?: string }>;

type CaseNews = Kind<'caller' | 'merged' | 'pull-request' | 'regrouped' | 'override-ended', OfCase>;

type CaseAlert = Kind<
  'opened' | 'overdue' | 'reminder' | 'approval-void' | 'promise-broken' | 'unpublished',
  OfCase & Alert
>;

/** An alert if the case spread or came back, and not if a value merely moved again. */
type FindingsChanged = Kind<'changed', OfCase & Partial<Alert>>;

/** An alert if the fix has a problem. */
type FixPlanned = Kind<`fix-${FixOutcome}`, OfCase & Partial<Alert>>;

/** `overtaken` is also a case's ending. Only this kind has `alert`. */
type NoteRequested = Kind<NoteRequired['kind'], OfCase & Alert>;

/** Saving an entry moves `endedCase` or `endedReconcile` to a file of its own, so a stored entry has neither. */
type CaseEnded = Kind<CaseEnding, OfCase & { endedCase?: Case }>;
type ReconcileEnded = Kind<`reconcile-${Outcome}`, { endedReconcile?: EndedReconcile }>;

type CheckFailed = Kind<'unknown', Alert>;
type CheckRecovered = Kind<'recovered'>;

/** Never written. The store gives it in place of a journal file that it cannot read. */
type Gap = Kind<'unreadable'>;

/** Something that happened in an environment. The types and their fields are stored, and are in the API. */
export type JournalEvent =
  | CaseDecision
  | EnvironmentDecision
  | RefusedMessage
  | CaseNews
  | CaseAlert
  | FindingsChanged
  | FixPlanned
  | NoteRequested
  | CaseEnded
  | ReconcileEnded
  | CheckFailed
  | CheckRecovered
  | Gap;

export type JournalType = JournalEvent['type'];

/** An event with its place in the environment's journal, and the id of the reconcile that was then open. */
export type JournalEntry = JournalEvent & { number: number; reconcile: string | null };

export function isReconcileEnding(entry: JournalEntry): entry is JournalEntry & ReconcileEnded {
  return entry.type.startsWith('reconcile-');
}
