import type { EnvironmentState } from '../domain/cases/state.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import { digestCase } from '../domain/triage/case-facts.js';
import type { SnapshotCase } from '../domain/triage/snapshot.js';
import type { Store } from '../infra/store/store.js';
import { findCase, snapshotReader } from '../services/cases.js';

/** How many recent checks are searched for the findings that had a digest. */
const MOST_CHECKS = 50;

export interface FindingChange {
  address: string;
  /** Null if the finding is new. */
  before: Finding | null;
  /** Null if the finding has gone. */
  after: Finding | null;
}

/** Compares change hashes, as the digest does, so a changed secret shows although both sides are redacted. */
export function changesBetween(before: SnapshotCase, after: SnapshotCase | undefined): FindingChange[] {
  const byKey = (driftCase: SnapshotCase | undefined): Map<string, SnapshotCase['members'][number]> =>
    new Map(driftCase?.members.map((member) => [findingKey(member.finding), member]));
  const then = byKey(before);
  const now = byKey(after);
  return [...new Set([...now.keys(), ...then.keys()])]
    .filter((key) => then.get(key)?.marks.toSorted().join() !== now.get(key)?.marks.toSorted().join())
    .map((key) => ({ address: key, before: then.get(key)?.finding ?? null, after: now.get(key)?.finding ?? null }));
}

/** How a case's findings differ from the findings that had this digest. Null if no recent check had the digest. */
export async function changesSince(
  store: Store,
  state: EnvironmentState,
  caseId: string,
  digest: string,
): Promise<FindingChange[] | null> {
  const { environment, lastCheck } = state;
  const { driftCase } = await findCase(store, state, caseId);
  const keyedHash = await store.keyedHash();
  for (const check of await store.history.checks(environment, lastCheck?.number ?? 0, MOST_CHECKS)) {
    if (check.verdict !== 'drift') continue;
    const snapshot = await store.snapshotOfCheck({ environment, checkId: check.id });
    const then = snapshot?.cases.find(({ id }) => id === driftCase.id);
    if (then && digestCase(then, keyedHash) === digest.toLowerCase())
      return changesBetween(then, await snapshotReader(store)(driftCase));
    if (snapshot && !then) break;
  }
  return null;
}
