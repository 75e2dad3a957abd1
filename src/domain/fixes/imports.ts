import type { NamedResource } from '../estate/tracked.js';
import type { MemberRules } from '../members/member.js';
import type { IndexedPlan } from '../plan/indexed-plan.js';
import { findingKey, type Finding } from '../report.js';
import type { ImportTarget } from './draft.js';

/** By the key of each unmanaged or undeclared finding. */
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

/** Ties each planned import to the unmanaged finding that it is for, by what the provider read and not by the block's id. */
export function withImportsOf(
  findings: Finding[],
  resources: NamedResource[],
  targets: Targets,
  { shown }: IndexedPlan,
  rules: MemberRules,
): Finding[] {
  const addresses = importedKeys(resources, rules);
  const imported = new Map(Object.entries(targets).map(([id, { key }]) => [shown(addresses.get(key) ?? ''), id]));
  return findings.map((finding) =>
    imported.has(findingKey(finding)) ? { ...finding, importOf: imported.get(findingKey(finding)) } : finding,
  );
}
