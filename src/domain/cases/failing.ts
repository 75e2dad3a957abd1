import type { Instant } from '../time.js';
import { isOpen, openCase, type Case, type CaseFacts } from './case.js';
import { addCase, record, type CheckSummary, type EnvironmentState } from './state.js';

/** Who answers for a check that keeps failing, and after how many failures. */
export interface FailurePolicy {
  limit: number;
  owner: string;
  dueAt: Instant;
}

export function failingCase(state: EnvironmentState): Case | undefined {
  return state.cases.find((driftCase) => driftCase.kind === 'failing' && isOpen(driftCase));
}

/** An error is not drift, so it changes no case about drift. If it persists, it opens a case of its own. */
export function applyFailedCheck(
  state: EnvironmentState,
  check: CheckSummary,
  policy: FailurePolicy,
  now: Instant,
): void {
  state.lastCheck = check;
  state.failures = { count: (state.failures?.count ?? 0) + 1, since: state.failures?.since ?? check.startedAt };
  const message = check.error?.message ?? '';
  if (state.failures.count === 1) record(state, { at: now, type: 'unknown', text: message, alert: true });

  const title = `${state.failures.count === 1 ? 'a check has' : `${state.failures.count} checks in a row have`} failed: ${message}`;
  const known = failingCase(state);
  if (known) known.title = title;
  // A missing grant opens the case at once, since no retry can mend that.
  if (known || (state.failures.count < policy.limit && !check.error?.denied)) return;
  const facts: CaseFacts = {
    id: `check-${check.number}`,
    kind: 'failing',
    cause: null,
    title,
    addresses: [],
    findingCount: 0,
    digest: '',
    destroys: [],
    destroyCount: 0,
    untrackedCount: 0,
    uncheckedCount: 0,
    pendingCount: 0,
    spend: null,
    production: false,
    irreversible: null,
    unmutable: null,
    undeclared: null,
    risks: [],
    callers: [],
    callerMissing: false,
    repeatOf: null,
    ledger: null,
  };
  addCase(state, openCase(facts, policy.owner, policy.dueAt, now));
}
