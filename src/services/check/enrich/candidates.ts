import type { NamedResource } from '../../../domain/estate/tracked.js';
import type { Finding } from '../../../domain/findings/finding.js';
import type { FindingOutcome } from '../../../domain/findings/outcome.js';
import type { ImportTarget } from '../../../domain/fixes/draft.js';
import { importedKeys } from '../../../domain/fixes/imports.js';
import type { KeyedHash } from '../../../domain/secrets/redactor.js';
import type { PlanFacts } from '../../../infra/store/store.js';

/** A resource that no state knows, or what has become of one. */
export type UnmanagedCandidate =
  | { key: string; target: ImportTarget; finding: (isImporting: boolean) => Finding }
  | { address: string; ended: FindingOutcome };

type Gathered = { findings: Finding[] } & Pick<PlanFacts, 'marks' | 'cleared' | 'targets'>;

/** The watch and an adoption may both know of one resource, and the first to say so stands. */
export function gather(sightings: UnmanagedCandidate[], own: NamedResource[], keyedHash: KeyedHash): Gathered {
  const gathered: Gathered = { findings: [], marks: {}, cleared: {}, targets: {} };
  const importing = importedKeys(own);
  const seen = new Set<string>();
  for (const sighting of sightings) {
    if ('ended' in sighting) gathered.cleared[sighting.address] = sighting.ended;
    if ('ended' in sighting || seen.has(sighting.key)) continue;
    const { key, target } = sighting;
    const finding = sighting.finding(importing.has(key));
    seen.add(key);
    gathered.findings.push(finding);
    gathered.marks[finding.address] = [keyedHash(`${finding.address} unmanaged`)];
    gathered.targets[finding.address] = { ...target, key };
  }
  return gathered;
}
