import { findingKey, mayBeLiveChange, type ElementChange, type Finding } from '../findings/finding.js';
import { liveElements } from '../fixes/live-values.js';
import { combineCauses } from '../plan/differences.js';
import { exactText } from '../plan/meaning.js';
import type { SnapshotCase } from './snapshot.js';

/** A member that live lacks is told from another by what the code has. */
const liveSide = ({ path, live, code }: ElementChange): string =>
  `${path} ${exactText(live)} ${live === undefined ? exactText(code) : ''}`;

function withCausesOf(earlier: Finding, finding: Finding): Finding {
  if (finding.action === 'create')
    return earlier.cause === 'live-delete' ? { ...finding, cause: 'live-delete' } : finding;
  const known = new Map(liveElements(earlier).map((element) => [liveSide(element), element]));
  const isKnown = (element: ElementChange): boolean =>
    element.cause === 'unapplied-code' && known.has(liveSide(element));
  if (!finding.attributes.some(({ elements }) => elements.some(isKnown))) return finding;

  const attributes = finding.attributes.map((attribute) => {
    const elements = attribute.elements.map((element): ElementChange => {
      const before = isKnown(element) ? known.get(liveSide(element)) : undefined;
      if (!before) return element;
      return exactText(before.code) === exactText(element.code)
        ? { ...element, cause: before.cause, note: element.note ?? before.note }
        : { ...element, cause: before.cause === 'undetermined' && earlier.dataSources ? before.cause : 'mixed' };
    });
    return { ...attribute, elements, cause: combineCauses(elements.map(({ cause }) => cause)) };
  });
  const cause = combineCauses(attributes.map((attribute) => attribute.cause));
  return { ...finding, attributes, cause, dataSources: finding.dataSources ?? earlier.dataSources };
}

/** A refresh copies a live change into the state, where it looks like unapplied code. An open case knows better. */
export function withKnownCauses(findings: Finding[], open: SnapshotCase[]): Finding[] {
  const earlier = open
    .flatMap(({ members }) => members.map(({ finding }) => finding))
    .filter(({ cause }) => mayBeLiveChange(cause));
  const byKey = new Map(earlier.map((finding) => [findingKey(finding), finding]));
  return findings.map((finding) => {
    const before = byKey.get(findingKey(finding));
    return before ? withCausesOf(before, finding) : finding;
  });
}
