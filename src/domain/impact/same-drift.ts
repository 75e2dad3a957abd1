import { exactText } from '../plan/meaning.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import type { Finding } from '../findings/finding.js';
import { SENSITIVE } from '../secrets/masks.js';
import { withAnyIndex } from '../json-paths.js';

/**
 * What is left of a finding without its environment. Modules and instance keys differ between environments. A stateless
 * finding's address is a live id, which differs too, so only its type counts.
 */
function traitsOf({ address, type, stateless, action, attributes }: Finding): string[] {
  const kind = stateless ? type.toLowerCase() : withoutInstanceKeys(address).replace(/^(?:module\.[^.]+\.)+/, '');
  const elements = attributes.flatMap((attribute) => attribute.elements);
  if (elements.length === 0) return [`${kind} ${action}`];
  return elements.map(({ path, live }) => `${kind} ${withAnyIndex(path)} ${exactText(live ?? null)}`);
}

/** Whether another environment's finding is all among `own`: the same kind of resource, path and live value. */
export function isSameDrift(finding: Finding, own: Finding[]): boolean {
  const known = new Set(own.flatMap(traitsOf));
  // Two values that are both hidden are not known to be equal.
  return traitsOf(finding).every((trait) => known.has(trait) && !trait.includes(SENSITIVE));
}
