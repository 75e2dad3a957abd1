import type { CheckError, Override, Verdict } from '../findings/report.js';
import type { Sifting, Withdrawal } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Case, EndedReconcile, Reconcile } from './case.js';
import type { Decider, Signature } from './deciders.js';
import type { JournalEntry, JournalEvent } from './journal.js';

export interface CheckSummary {
  id: string;
  number: number;
  verdict: Verdict;
  exitCode: number | null;
  startedAt: Instant;
  finishedAt: Instant;
  commit: string | null;
  /** A digest of the code, variables and versions that were planned. */
  inputs: string | null;
  findingCount: number;
  /** Why the plan cannot exit 0 although it has no findings. */
  zeroOutOfReach: string[];
  /** The check ran with an override, so it verifies nothing. */
  overridden?: true;
  error: Pick<CheckError, 'kind' | 'message' | 'denied'> | null;
}

export interface CheckRequest {
  /** A person asked, so the check does not wait for the pipeline to go quiet. */
  manual: boolean;
  /** The person asked for a check of every environment, so this one waits its turn. */
  sweep?: true;
  postponed?: { until: Instant; why: string; times: number };
}

export interface Refusal extends Partial<Decider> {
  at: Instant;
  message: string;
  case?: string;
  reason: string;
}

/** A person's decision that the members of a case belong to something that driftwarden does not watch. */
export interface ManagedElsewhere extends Decider {
  case: string;
  /** The store key of the triage snapshot that holds the case's members. */
  ledger: string | null;
  reason: string;
  /** The last day, in UTC, on which those members are not reported. */
  expires: string;
}

export interface SeenSignal {
  /** A hash of the signal's name and payload. */
  print: string;
  at: Instant;
}

/** All that an environment's workflow knows. It is plain JSON: the checkpoint, and what continue-as-new carries. */
export interface EnvironmentState {
  formatVersion: 1;
  environment: string;
  revision: number;
  checksStarted: number;
  checking: { id: string; since: Instant } | null;
  request: CheckRequest | null;
  pause: (Decider & { until: Instant; reason: string }) | null;
  lastCheck: CheckSummary | null;
  lastCleanCheck: CheckSummary | null;
  /** When the last plan that gave a verdict started. A change which that plan did not show was made later. */
  lastComparedAt: Instant | null;
  lastComparedId?: string;
  overrides: Override[];
  /** The decisions of ended cases that have not expired. */
  managedElsewhere: ManagedElsewhere[];
  /** Equal to `lastComparedAt` once the default branch has moved on from that plan. */
  outdatedAt?: Instant | null;
  withdrawals: Withdrawal[];
  sifting?: Sifting;
  /** The latest attempt to publish a fix failed, and no check has started since. */
  publishFailed?: true;
  failures: { count: number; since: Instant } | null;
  /** The store key of the latest triage snapshot. */
  ledger: string | null;
  /** When to read the audit log again, for events that had not arrived yet. */
  lookAgainAt: Instant | null;
  /** How many merged changes have no case yet because the pipeline may still apply them, and until when. */
  grace: { count: number; endsAt: Instant } | null;
  reconcile: Reconcile | null;
  cases: Case[];
  lastReconcile: EndedReconcile | null;
  refusals: Refusal[];
  /** The latest signals that were carried out. */
  seenSignals: SeenSignal[];
  /** The messages with a `requestId` that were carried out in the last hour. Each `print` is that id. */
  seenRequests?: SeenSignal[];
  /** The signatures that have been used and have not expired. */
  usedSignatures: Pick<Signature, 'id' | 'until'>[];
  journalLength: number;
  /** Entries that are not in the store yet. */
  unsavedJournal: JournalEntry[];
}

export function initialState(environment: string): EnvironmentState {
  return {
    formatVersion: 1,
    environment,
    revision: 0,
    checksStarted: 0,
    checking: null,
    request: null,
    pause: null,
    lastCheck: null,
    lastCleanCheck: null,
    lastComparedAt: null,
    failures: null,
    ledger: null,
    lookAgainAt: null,
    grace: null,
    reconcile: null,
    cases: [],
    lastReconcile: null,
    refusals: [],
    overrides: [],
    managedElsewhere: [],
    withdrawals: [],
    seenSignals: [],
    usedSignatures: [],
    journalLength: 0,
    unsavedJournal: [],
  };
}

/** Adds an event to the journal. The next checkpoint saves it. */
export function record(state: EnvironmentState, event: JournalEvent): void {
  state.journalLength += 1;
  state.unsavedJournal.push({ number: state.journalLength, reconcile: state.reconcile?.id ?? null, ...event });
}

export function isPaused(state: EnvironmentState, now: Instant): boolean {
  return state.pause !== null && state.pause.until > now;
}

export function addCase(state: EnvironmentState, driftCase: Case): void {
  state.reconcile ??= { id: state.lastCheck?.id ?? driftCase.id, openedAt: driftCase.openedAt, endings: [] };
  state.cases.push(driftCase);
  const repeat = driftCase.repeatOf ? ` (a repeat of ${driftCase.repeatOf})` : '';
  record(state, {
    at: driftCase.openedAt,
    type: 'opened',
    case: driftCase.id,
    text: `${driftCase.title}${repeat}`,
    alert: true,
  });
}
