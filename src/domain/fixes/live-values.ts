import { findingKey, mayBeLiveChange, type ElementChange, type Finding } from '../findings/finding.js';
import type { Json } from '../json.js';
import { SENSITIVE } from '../secrets/masks.js';
import { listSome } from '../text.js';

export type LivePath = 'revert-live' | 'apply-code';

/** The differences that somebody may have made to the live resource. */
export function liveElements({ attributes }: Finding): ElementChange[] {
  return attributes.flatMap(({ elements }) => elements).filter(({ cause }) => mayBeLiveChange(cause));
}

/** The value of an undeclared member that is undone by removing it. Undefined for an attribute that had another value. */
export function addedValue({ member, attributes: [attribute] }: Finding): Json | undefined {
  const [element, ...others] = attribute?.elements ?? [];
  const isWhole = element?.path === attribute?.path && others.length === 0;
  return member && isWhole && element?.state === undefined ? element?.live : undefined;
}

const holdsSecret = (value: Json | undefined): boolean => JSON.stringify(value ?? null).includes(SENSITIVE);

/** The whole value as text. It is never shortened, since a person has to put exactly this back. */
const exactly = (value: Json | undefined): string =>
  JSON.stringify(value ?? null).replaceAll(`"${SENSITIVE}"`, SENSITIVE);

function nameOf(finding: Finding): string {
  const { id } = finding.identity;
  return id && id !== finding.address ? `${findingKey(finding)} (${id})` : findingKey(finding);
}

function elementLine({ path, cause, state, live, code }: ElementChange, by: LivePath): string {
  // Where the code has moved too, a revert went back to what was last applied.
  const now = by === 'revert-live' && cause === 'mixed' ? state : code;
  if (live === undefined) return `from ${path}, remove ${exactly(now)}`;
  if (now === undefined) return `to ${path}, add ${exactly(live)}`;
  return live === null ? `unset ${path}` : `set ${path} to ${exactly(live)}`;
}

/** What puts one resource back as it was before this path was carried out. */
export function putBackLines(finding: Finding, path: LivePath): string[] {
  const { action, cause, attributes, values } = finding;
  if (action === 'output' || cause === 'unmanaged' || (path === 'revert-live' && !mayBeLiveChange(cause))) return [];
  const name = nameOf(finding);
  if (action === 'create') return [`${name}: it did not exist, so delete it`];
  if (action === 'delete') return [`${name}: create it again, with ${exactly(values)}`];
  const elements = path === 'revert-live' ? liveElements(finding) : attributes.flatMap((change) => change.elements);
  return elements.map((element) => `${name}: ${elementLine(element, path)}`);
}

/** The live resources that this path deletes. */
export function lostBy(findings: Finding[], path: LivePath): Finding[] {
  return findings.filter(({ cause, destructive }) => (path === 'revert-live' ? cause === 'unmanaged' : destructive));
}

/** Why the way back from a revert cannot be written from the findings; undefined if it can. */
export function unrecordedRevert(findings: Finding[]): string | undefined {
  const deleted = lostBy(findings, 'revert-live').map(findingKey);
  const secret = findings.flatMap((finding) =>
    liveElements(finding)
      .filter(({ path, live }) => holdsSecret(live) || holdsSecret(path))
      .map(({ path }) => `${findingKey(finding)}.${path}`),
  );
  const reasons = [
    ...(deleted.length ? [`it deletes ${listSome(deleted)}, whose settings and data no state records`] : []),
    ...(secret.length ? [`the live value of ${listSome(secret)} is secret, so the case does not record it`] : []),
  ];
  return reasons.length ? reasons.join('; ') : undefined;
}
