import type { Fleet } from '../estate/resource-index.js';
import type { Claimant } from '../estate/facts.js';
import type { Finding } from '../report.js';
import type { Probed } from '../watch/feed.js';
import type { ImportTarget } from './draft.js';

/** One live resource that an adoption leaves for a case of its own to import. Nothing in it is secret. */
export interface PendingImport extends Probed, Pick<ImportTarget, 'importId' | 'label'> {
  /** For an untracked child: the orphan that it is inside, by finding key. */
  inside?: string;
  /** For one that is handed over with its parent: that parent's key. */
  after?: string;
  ended?: 'imported' | 'gone' | 'unwatched';
}

/** What one adoption leaves to one environment. It is written with the fix, and waits until it is safe to import. */
export interface PendingImports {
  from: NonNullable<Finding['leftBy']>;
  items: PendingImport[];
}

/** A key is a resource's own name in the cloud or, where it has none, its claim. */
export function holdersOf(fleet: Fleet, key: string): Claimant[] {
  return [...fleet.managersOf(key), ...fleet.claimantsOf(key)];
}

export function pendingImportFinding(
  { id, type, name, inside }: PendingImport,
  from: PendingImports['from'],
  isImporting: boolean,
): Finding {
  const whence = inside
    ? `it is inside ${inside}, which case ${from.case} adopted, and in no watched state`
    : `${from.environment} let it go in case ${from.case}, for this environment to take`;
  return {
    address: id,
    type,
    action: 'import',
    cause: 'unmanaged',
    destructive: false,
    attributes: [],
    follows: [],
    identity: { id, name },
    note: isImporting ? 'an import of it is merged, and waits for an apply' : whence,
    leftBy: from,
    caller: null,
    untracked: [],
  };
}
