import { deciderText, type Decider } from '../cases/deciders.js';
import type { StateAddress } from '../estate/facts.js';
import type { Fleet } from '../estate/resource-index.js';
import type { NamedResource } from '../estate/tracked.js';
import { findingKey, type EnrichedFinding } from '../findings/finding.js';
import type { MemberRules } from '../members/member.js';
import type { ComparisonIndex } from '../plan/comparison.js';
import type { Instant } from '../time.js';
import type { Probed } from '../watch/feed.js';
import type { ImportTarget } from './draft.js';

/** What to import for each unmanaged or undeclared finding, by the finding's key. */
export type Targets = Record<string, ImportTarget & { key: string }>;

/** The address to which a plan imports each live resource, by its key. */
export function importedKeys(resources: NamedResource[], rules?: MemberRules): Map<string, string> {
  return new Map(
    resources
      .filter(({ importing }) => importing)
      .flatMap((resource) => {
        const members = rules?.ownedBy(resource).map(({ key }) => key) ?? [];
        return [resource.names.claim, ...resource.names.keys, ...members].map(
          (key) => [key, resource.address] as const,
        );
      }),
  );
}

/**
 * Ties each planned import to the unmanaged finding that it is for, by what the provider read and not by the block's
 * id.
 */
export function withImportsOf(
  findings: EnrichedFinding[],
  resources: NamedResource[],
  targets: Targets,
  { shown }: ComparisonIndex,
  rules: MemberRules,
): EnrichedFinding[] {
  const addresses = importedKeys(resources, rules);
  const imported = new Map(Object.entries(targets).map(([id, { key }]) => [shown(addresses.get(key) ?? ''), id]));
  return findings.map((finding) =>
    imported.has(findingKey(finding)) ? { ...finding, importOf: imported.get(findingKey(finding)) } : finding,
  );
}

/** One live resource that an adoption leaves, or a person picks, for a case of its own to import. Nothing in it is secret. */
export interface PendingImport extends Probed, Pick<ImportTarget, 'importId' | 'label'> {
  /** For an untracked child: the orphan that it is inside, by finding key. */
  inside?: string;
  /** For a child that is handed over with its parent: the parent's key. The child is imported only after that. */
  after?: string;
  ended?: 'imported' | 'gone' | 'unwatched';
}

/** A person's choice from the list of unmanaged resources. It opens a case, and approves nothing. */
interface Picked extends Decider {
  /** Its id. */
  pick: string;
  at: Instant;
  /** Some state could not be ruled out at the time. */
  isInDoubt: boolean;
}

/**
 * The resources that one adoption or one pick leaves for one environment to import. An adoption's list is saved with
 * its fix, and its import case opens only once that is safe.
 */
export interface PendingImports {
  from: NonNullable<EnrichedFinding['leftBy']> | Picked;
  items: PendingImport[];
}

/** The states that hold a resource. `key` is the resource's own name in the cloud or, if it has none, its claim. */
export function holdersOf(fleet: Fleet, key: string): StateAddress[] {
  return [...fleet.managersOf(key), ...fleet.claimantsOf(key)];
}

function originOf(inside: string | undefined, from: PendingImports['from']): string {
  if ('pick' in from) {
    const doubt = from.isInDoubt
      ? '; not everything had been checked then, so make sure that no other state has it'
      : '';
    return `it is live and in no environment's state, and ${deciderText(from)} picked it for import at ${from.at}${doubt}`;
  }
  return inside
    ? `it is inside ${inside}, which case ${from.case} adopted, and in no environment's state`
    : `${from.environment} let it go in case ${from.case}, for this environment to take`;
}

export function pendingImportFinding(
  { id, type, name, inside }: PendingImport,
  from: PendingImports['from'],
  isImporting: boolean,
): EnrichedFinding {
  return {
    address: id,
    type,
    action: 'import',
    cause: 'unmanaged',
    destructive: false,
    attributes: [],
    follows: [],
    identity: { id, name },
    note: isImporting ? 'an import of it is merged, and waits for an apply' : originOf(inside, from),
    ...('pick' in from ? { pick: from.pick } : { leftBy: from }),
    caller: null,
    untracked: [],
  };
}
