import type { CloudRules } from '../cloud-rules.js';
import type { Report } from '../findings/report.js';
import type { MarkedFinding } from '../plan/finding-writer.js';
import { listSome } from '../text.js';
import { isProtected } from './rules.js';

/**
 * A resource that changes only because a muted resource does is noise too, unless the change destroys, opens or grants
 * something, or is of a protected kind.
 */
export function withoutKnockOnsOf(
  silenced: Set<string>,
  found: MarkedFinding[],
  report: Report,
  rules: CloudRules,
): MarkedFinding[] {
  const isNoise = ({
    finding: { cause, destructive, sources = [], otherSources, type, attributes, exposure, grants },
  }: MarkedFinding): boolean =>
    cause === 'knock-on' &&
    !destructive &&
    !exposure &&
    !grants &&
    sources.length > 0 &&
    !otherSources &&
    sources.every((source) => silenced.has(source)) &&
    !attributes.some(({ path }) => isProtected(type, path, rules));
  const noise = new Set(silenced.size ? found.filter(isNoise) : []);
  if (noise.size === 0) return found;
  for (const { finding } of noise) {
    silenced.add(finding.address);
    const reason = `it changes only because of ${listSome(finding.sources ?? [])}, which is muted`;
    report.suppressed.push({
      address: finding.address,
      path: listSome(finding.attributes.map(({ path }) => path)),
      reason,
    });
  }
  return withoutKnockOnsOf(
    silenced,
    found.filter((finding) => !noise.has(finding)),
    report,
    rules,
  );
}
