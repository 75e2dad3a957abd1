import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { findingKey, type Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { controlsAccess } from '../risk/labels.js';
import { SENSITIVE } from '../secrets/masks.js';
import { listSome } from '../text.js';
import { isProtected, NEVER_MUTED, OPENS_OR_GRANTS } from './rules.js';

/** The paths of the smallest parts of a finding that differ. */
export function differingPaths({ attributes }: Finding): string[] {
  return unique(
    attributes.flatMap(({ path, elements }) => (elements.length ? elements.map((element) => element.path) : path)),
  );
}

/** Whether a finding goes away by itself once the other findings are muted. */
export function followsOthers({ cause, destructive, sources = [] }: Finding, findings: Finding[]): boolean {
  const isAmong = (source: string): boolean => findings.some(({ address }) => address === source);
  return cause === 'knock-on' && !destructive && sources.length > 0 && sources.every(isAmong);
}

/** Why no rule can mute `finding`, which is among `findings`. Undefined if a rule can. */
export function whyCannotBeMuted(finding: Finding, findings: Finding[], rules: CloudRules): string | undefined {
  const { address, type, action, cause } = finding;
  const paths = differingPaths(finding);
  if (cause === 'unmanaged') return 'a rule mutes only what is in the state; scope.exclude leaves out what is not';
  if (cause === 'undeclared') return 'a rule mutes only what a plan shows, and no plan shows this';
  if (controlsAccess(finding, rules)) return NEVER_MUTED;
  if (finding.stateless && finding.attributes.some(({ delta }) => delta !== 'Delete' && delta !== 'NoEffect'))
    return 'the template sets that value, and an allowlist rule covers only what it leaves to the service';
  if (['', ...paths].some((path) => isProtected(type, path, rules))) return NEVER_MUTED;
  if (finding.exposure ?? finding.grants) return OPENS_OR_GRANTS;
  if (followsOthers(finding, findings)) return undefined;
  if (action === 'create' || action === 'delete' || (action === 'replace' && !matchesAny(rules.triggerTypes, type)))
    return 'no rule hides a create, a delete or a replacement';
  if (action === 'output' || paths.length === 0)
    return 'a rule mutes an attribute of a resource, and none differs here';
  if ([address, ...paths].some((text) => text.includes(SENSITIVE))) return 'a rule for it would have to name a secret';
  if ([address, ...paths].some((text) => text.includes('*')))
    return 'its name holds a *, which in a rule would match others too';
  return undefined;
}

/** Why these findings cannot take the path `noise`. */
export function unmutable(findings: Finding[], rules: CloudRules): string | undefined {
  const reasons = findings.map((finding) => whyCannotBeMuted(finding, findings, rules));
  const reason = reasons.find((reason) => reason !== undefined);
  const names = findings.filter((_, index) => reasons[index] === reason).map(findingKey);
  return reason && `${listSome(names)} cannot be muted: ${reason}`;
}
