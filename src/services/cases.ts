import type { Case } from '../domain/cases/case.js';
import type { CaseWithFindings } from '../domain/cases/coverage.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { NotFound } from '../domain/errors.js';
import { groupBy } from '../domain/lists.js';
import { listSome } from '../domain/text.js';
import { findingsOf, type SnapshotCase, type TriageSnapshot } from '../domain/triage/snapshot.js';
import type { Store } from '../infra/store/store.js';

const MOST_IDS_LISTED = 10;

export interface FoundCase {
  driftCase: Case;
  /** The id of the reconcile that the case belongs to. */
  reconcile: string | null;
}

/** Finds an open or ended case by the id that a user typed. */
export async function findCase(store: Store, state: EnvironmentState, typed: string): Promise<FoundCase> {
  const id = typed.trim().toLowerCase();
  const current = state.cases.find((driftCase) => driftCase.id === id);
  if (current) return { driftCase: current, reconcile: state.reconcile?.id ?? null };
  const recent = state.lastReconcile?.cases.find((driftCase) => driftCase.id === id);
  if (recent) return { driftCase: recent, reconcile: state.lastReconcile?.id ?? null };
  const stored = await store.checkpoints.endedCase(state.environment, id);
  if (stored) return { driftCase: stored.case, reconcile: stored.reconcile };
  const ids = state.cases.map((driftCase) => driftCase.id);
  const known = ids.length ? `Its cases are ${listSome(ids, ids.length, MOST_IDS_LISTED)}.` : 'Nothing is open.';
  throw new NotFound(`${state.environment} has no case "${typed}". ${known}`);
}

/** Each case with all its findings, and the check that showed them. A case whose snapshot is missing is left out. */
export async function withFindings(store: Store, cases: Case[]): Promise<(CaseWithFindings & { checkId: string })[]> {
  const found = [];
  for (const [key, sharing] of groupBy(cases, ({ ledger }) => ledger ?? '')) {
    const snapshot = key ? await store.snapshot(key) : undefined;
    for (const driftCase of sharing) {
      const stored = snapshot?.cases.find(({ id }) => id === driftCase.id);
      if (snapshot && stored) found.push({ driftCase, findings: findingsOf(stored), checkId: snapshot.checkId });
    }
  }
  return found;
}

/** Returns a function that loads a case's findings. Cases share triage snapshots, and each snapshot is read once. */
export function snapshotReader(store: Store): (driftCase: Case) => Promise<SnapshotCase | undefined> {
  const snapshots = new Map<string, Promise<TriageSnapshot | undefined>>();
  return async ({ id, ledger: key }) => {
    if (!key) return undefined;
    const snapshot = snapshots.get(key) ?? store.snapshot(key);
    snapshots.set(key, snapshot);
    return (await snapshot)?.cases.find((driftCase) => driftCase.id === id);
  };
}
