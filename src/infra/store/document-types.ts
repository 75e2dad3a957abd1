// The documents whose form belongs to the store. The other documents are values of the domain.
import type { Finding } from '../../domain/findings/finding.js';
import type { FindingOutcome } from '../../domain/findings/outcome.js';
import type { CheckReport } from '../../domain/findings/report.js';
import type { Targets } from '../../domain/fixes/imports.js';
import type { StatePoint } from '../../domain/fixes/state-point.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import type { SeenMembers } from '../../domain/members/memory.js';
import type { Fingerprints } from '../../domain/plan/fingerprints.js';
import type { Loss, ObjectList } from '../../domain/proof/objects.js';
import type { ListedRoot } from '../../ports/environment.js';
import type { PreparedRoot, RootLayout } from '../../ports/root.js';

/** A check's report before triage has named its callers and ranked its findings. */
export interface UntriagedReport {
  report: CheckReport;
  /** The check's line in its environment's history. Null if the line has been written. */
  historyLine: CheckRecord | null;
}

/** What a check that read its plan leaves for triage, fixes and the next check. The check writes it once. */
export interface PlanFacts {
  /** The engine that produced `plan.json`. */
  engine: string;
  /** For a check with overrides: the findings without them. `plan.json` and `marks` then belong to these findings. */
  withoutOverrides?: Finding[];
  /** By finding key: a keyed hash of each change that an approval of the finding covers. */
  marks: Record<string, string[]>;
  /** What a pipeline's plan is compared with. Absent for a stateless engine, and for a plan with no findings. */
  fingerprints?: Fingerprints;
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
  /** What became of each resource that was unmanaged, by address. */
  cleared: Record<string, FindingOutcome>;
  targets: Targets;
  members?: SeenMembers;
  /** What a fix is written against. Its `stateKey` is a keyed hash. */
  root: RootLayout & Pick<PreparedRoot, 'paths' | 'stateKey' | 'ignoredChanges'>;
  /** The state that the plan read, for a rollback. Absent for a stateless engine. */
  state?: StatePoint;
  /** The objects that the last check's state had, and this check's state lacks. */
  losses: Loss[];
  /** The last check planned another state. */
  isOtherState: boolean;
  /** The keys of the last check's findings whose own code is known to be unchanged, although other code has changed. */
  sameCode: string[];
  /** Present if triage follows the check. Triage then completes this report and writes `report.json`. */
  untriaged?: UntriagedReport;
}

/** The last case in which each address drifted live, and the number of such cases. */
export type DriftHistory = Record<string, { case: string; repeatOf: string | null; count: number }>;

/** A check may fail after it has saved its list. So the list before it is kept, until a later check sees that it did not fail. */
export interface SavedObjects {
  latest: ObjectList;
  before?: ObjectList;
}

/** Every root of one engine on one branch, whatever the globs are, so that editing a glob needs no fetch. */
export interface RootList {
  commit: string;
  directories: string[];
  /** The roots of which there is more to say than their folders. A list that lacks this is made again. */
  details?: ListedRoot[];
}
