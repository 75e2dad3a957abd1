import type { CaseKind } from '../cases/case.js';
import { findingKey, type Finding } from '../findings/finding.js';
import { groupBy } from '../lists.js';
import type { GoneFinding } from '../proof/destruction.js';
import type { KeptPromise, RetainedObject } from '../proof/promises.js';
import type { Instant } from '../time.js';

export interface Member {
  finding: Finding;
  marks: string[];
  /** The change was made after this. */
  madeAfter: Instant;
  /** When a plan first showed these values. */
  seenAt: Instant;
  /** When the log was last read for it. */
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
  members: Member[];
  /** Those of the latest plan in which anything left. */
  departures: GoneFinding[];
}

/** Every open case with all its findings, as of one plan. A workflow holds only the ledger's key. */
export interface TriageSnapshot {
  formatVersion: 1;
  checkId: string;
  /** The digest of the code and variables that it planned. */
  inputs: string | null;
  startedAt: Instant;
  finishedAt: Instant;
  cases: SnapshotCase[];
  /** When each merged change that has no case yet was first seen, by finding key. */
  inGrace: Record<string, Instant>;
  /** Of every case of this reconcile, ended ones included. */
  promises: KeptPromise[];
  survivors: RetainedObject[];
}

/** An import or a forget in a case of orphans, unmanaged resources or undeclared members: what its merged fix has left for an apply. */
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
