import type { CaseKind } from '../cases/case.js';
import { findingKey, type Finding } from '../findings/finding.js';
import type { CaseDraft } from '../fixes/case-draft.js';
import { groupBy } from '../lists.js';
import type { GoneFinding } from '../proof/destruction.js';
import type { KeptPromise, RetainedObject } from '../proof/promises.js';
import type { Instant } from '../time.js';

/** A finding that a case holds. */
export interface CaseFinding {
  finding: Finding;
  /** A keyed hash of each change that an approval of the finding covers. */
  marks: string[];
  /** The change was made after this time. */
  madeAfter: Instant;
  /** When a plan first showed these values. */
  seenAt: Instant;
  /** When the audit log was last read for this finding. */
  lookedAt?: Instant;
}

/** The group of a case whose objects were destroyed or replaced before any plan showed that. */
export const UNPLANNED_LOSSES = 'unplanned losses';

export interface SnapshotCase {
  id: string;
  kind: CaseKind;
  /** New findings with this key join the case while it is open. */
  group: string;
  owner: string;
  repeatOf: string | null;
  /** The findings that the latest plan shows. The stored key has nothing to do with undeclared members. */
  members: CaseFinding[];
  /** The findings that have gone, as of the latest plan in which any went. `departures` is the stored key. */
  departures: GoneFinding[];
  /** Null if the case does not offer `update-code`, or its patch has not been drafted yet. */
  draft: CaseDraft | null;
}

/** Every open case with all its findings, as of one plan. A workflow holds only its store key, under the name `ledger`. */
export interface TriageSnapshot {
  formatVersion: 1;
  checkId: string;
  /** The digest of the code and variables that the check planned. */
  inputs: string | null;
  startedAt: Instant;
  finishedAt: Instant;
  cases: SnapshotCase[];
  /** When each merged change that has no case yet was first seen, by finding key. */
  inGrace: Record<string, Instant>;
  /** What the fixes of this reconcile's cases, ended ones included, have to keep true. */
  promises: KeptPromise[];
  /** The objects that those cases took out of the state, and that have to go on existing. */
  survivors: RetainedObject[];
}

/** Whether a finding is an import or a forget that a case's merged fix has left for an apply. */
export function isPending(kind: CaseKind, { action, cause, importOf }: Finding): boolean {
  if (kind === 'live') return action === 'import' && importOf !== undefined;
  return cause === 'state-only' && action === (kind === 'orphan' ? 'forget' : kind === 'unmanaged' ? 'import' : '');
}

/** The findings that describe a case: its own, or those that have left it. */
export function findingsOf({ members, departures }: SnapshotCase): Finding[] {
  if (members.length) return members.map(({ finding }) => finding);
  // An object that was replaced has left twice: as its finding, and as itself.
  return [...groupBy(departures, ({ finding }) => findingKey(finding)).values()].flatMap(
    ([first]) => first?.finding ?? [],
  );
}
