// A running workflow's history holds what earlier releases wrote: its state, and its activities' inputs and results.
// Each is brought to today's form here as it arrives, so that no other code has to know the older forms. The store does
// the same for its documents in infra/store/upgrades.ts.
import type { Case, CaseFacts, EndedReconcile } from './cases/case.js';
import type { JournalEntry } from './cases/journal.js';
import type { CaseObservation, TriageResult } from './cases/observe.js';
import type { CheckSummary, EnvironmentState } from './cases/state.js';
import type { Destroys } from './fixes/fix.js';

/**
 * Adds the fields that a value lacks. The other fields keep their order, because digests are taken over the JSON text
 * and must be the same before and after a value has been stored.
 */
export function withMissing<T extends object, Added extends object>(value: T, added: Added): T & Added {
  return { ...value, ...added, ...value };
}

/** Format 1 left out the counts of a fix whose plan had not been read. */
export function upgradeDestroys<T extends Destroys>(destroys: T): T {
  return withMissing(destroys, { untrackedCount: 0, uncheckedCount: 0 });
}

/** Format 1 had no undeclared members, and gave a failing check's case none of these facts. */
function upgradeCaseFacts<T extends CaseFacts>(facts: T): T {
  return withMissing(upgradeDestroys(facts), {
    pendingCount: 0,
    spend: null,
    production: false,
    irreversible: null,
    unmutable: null,
    undeclared: null,
    risks: [],
  } satisfies Partial<CaseFacts>);
}

/** Format 1 did not record the digest that a case opened with. */
export function upgradeCase<T extends Case>(driftCase: T): T {
  const { fix } = driftCase;
  return withMissing(
    { ...upgradeCaseFacts(driftCase), ...(fix && { fix: upgradeDestroys(fix) }) },
    { firstDigest: null },
  );
}

export function upgradeEndedReconcile(reconcile: EndedReconcile): EndedReconcile {
  return { ...reconcile, cases: reconcile.cases.map(upgradeCase) };
}

function upgradeJournalEntry(entry: JournalEntry): JournalEntry {
  if ('endedCase' in entry && entry.endedCase) return { ...entry, endedCase: upgradeCase(entry.endedCase) };
  if ('endedReconcile' in entry && entry.endedReconcile)
    return { ...entry, endedReconcile: upgradeEndedReconcile(entry.endedReconcile) };
  return entry;
}

/** Format 1 made each of these lists only when it first had an item, or did not have the list at all. */
export function upgradeState(state: EnvironmentState): EnvironmentState {
  const lists = { overrides: [], managedElsewhere: [], withdrawals: [], seenSignals: [], usedSignatures: [] };
  return {
    ...withMissing(state, lists satisfies Partial<EnvironmentState>),
    cases: state.cases.map(upgradeCase),
    lastReconcile: state.lastReconcile && upgradeEndedReconcile(state.lastReconcile),
    unsavedJournal: state.unsavedJournal.map(upgradeJournalEntry),
  };
}

/** Format 1 followed findings but not the objects behind them, so it knew of no destruction. */
function upgradeObservation(observation: CaseObservation): CaseObservation {
  const { facts, departure } = observation;
  const nothingDestroyed = {
    deleted: [],
    destructions: [],
    wasDestructive: false,
    isSeenGone: false,
    isOutsideCases: false,
  };
  return {
    ...withMissing(observation, { spread: false }),
    facts: upgradeCaseFacts(facts),
    departure: departure && withMissing(departure, nothingDestroyed),
  };
}

/** Format 1 did not compare one state with the next, or hold ended cases to their promises. */
export function upgradeTriageResult(result: TriageResult): TriageResult {
  return {
    ...withMissing(result, { isOtherState: false, brokenPromises: [] }),
    observations: result.observations.map(upgradeObservation),
  };
}

/** In format 1 the workflow decided whether triage follows a check, by this rule. Today the check says so itself. */
export function upgradeFinishedCheck<T extends { check: CheckSummary; needsTriage: boolean }>(
  result: T,
  { followsCases }: { followsCases: boolean },
): T {
  const { verdict, overridden } = result.check;
  const wasDue = verdict === 'drift' || (verdict === 'clean' && (followsCases || overridden === true));
  return wasDue ? { ...result, needsTriage: true } : withMissing(result, { needsTriage: false });
}

/** In format 1 a reconcile lasted only as long as its open cases, and nothing could be managed elsewhere. */
export function upgradeCheckOrder<T extends { followsCases: boolean }>(order: T): T {
  return withMissing(order, { isReconciling: order.followsCases, overrides: [], managedElsewhere: [] });
}

/** Format 1 did not say whether a reconcile was open. */
export function upgradeTriageRequest<T extends { openCases: string[] }>(request: T): T {
  return withMissing(request, { isReconciling: false, fixing: [] });
}

/** An order to prepare or publish a fix carries its case under the key `one`. */
export function upgradeFixOrder<T extends { one: Case }>(order: T): T {
  return { ...order, one: upgradeCase(order.one) };
}
