import { findingKey, type AttributeChange, type Finding } from '../findings/finding.js';
import { field } from '../json.js';
import { groupBy, unique } from '../lists.js';
import type { ComparisonIndex } from '../plan/comparison.js';
import { listSome } from '../text.js';
import { isWideOpen, type Candidate } from './candidate.js';
import { inlineDeclaration, isChangedByPlan, membersWith } from './inline.js';
import type { MemberRules, ParentCollection } from './member.js';
import type { Owners } from './owners.js';

/**
 * Marks a member that replaces a declared member which was deleted. A revoke and an authorize on one parent are really
 * one change.
 */
export function withReplaced(
  finding: Finding,
  { collection, member }: Candidate,
  owners: Owners,
  index: ComparisonIndex,
): Finding {
  const deleted = owners.deleted.filter((owner) => owner.collection === collection.key);
  if (!finding.member || deleted.length === 0) return finding;
  const replaces = unique(deleted.map(({ resource }) => index.shown(resource.address)));
  const isWider = isWideOpen(finding) || deleted.some(({ reach }) => (member.reach ?? 0) > (reach ?? Infinity));
  return {
    ...finding,
    member: { ...finding.member, replaces, widens: isWider || undefined },
    note: `${isWider ? 'widened: ' : ''}it takes the place of ${listSome(replaces)}, which was deleted; an apply recreates that resource without removing this one`,
  };
}

interface Conflict {
  attribute: string;
  with: string[];
  /** Nothing else differs in the attribute. */
  isWhole: boolean;
}

/** Finds members that the parent's inline blocks would remove, although separate resources manage them. */
function conflictIn(
  collection: ParentCollection,
  owners: Owners,
  rules: MemberRules,
  index: ComparisonIndex,
): Conflict[] {
  const { parent, attribute, members } = collection;
  const change = index.changes.get(index.shown(parent.address));
  if (!isChangedByPlan(change, attribute)) return [];
  const planned = membersWith(collection, field(change?.after, attribute), rules).map(({ key }) => key);
  const removed = members.filter(({ key }) => collection.isSingle ?? !planned.includes(key));
  const managers = removed.map(({ key }) => [
    ...owners.inState(key).map(({ address }) => index.shown(address)),
    ...owners.elsewhere(key, collection, parent).map(({ environment, address }) => `${address} in ${environment}`),
  ]);
  const isWhole =
    managers.every(({ length }) => length) && planned.every((key) => members.some((live) => live.key === key));
  return managers.some(({ length }) => length) ? [{ attribute, with: unique(managers.flat()), isWhole }] : [];
}

function asConflict(attribute: AttributeChange): AttributeChange {
  return {
    ...attribute,
    cause: 'conflict',
    elements: attribute.elements.map((element) => ({ ...element, cause: 'conflict' })),
  };
}

function withParentConflicts(finding: Finding, conflicts: Conflict[]): Finding {
  const attributes = finding.attributes.map((attribute) =>
    conflicts.some((conflict) => conflict.isWhole && conflict.attribute === attribute.path)
      ? asConflict(attribute)
      : attribute,
  );
  const conflictsWith = unique(conflicts.flatMap((conflict) => conflict.with));
  const blocks = listSome(conflicts.map(({ attribute }) => attribute));
  const note = `${finding.address} declares its ${blocks} inline, and ${listSome(conflictsWith)} declares some separately, so each apply undoes the other`;
  const isAll = attributes.length > 0 && attributes.every(({ cause }) => cause === 'conflict');
  // What the code itself declares is not a live exposure.
  const effects =
    isAll && (finding.exposure ?? finding.grants)?.side === 'live' ? { exposure: undefined, grants: undefined } : {};
  return { ...finding, attributes, conflictsWith, note, ...effects, ...(isAll && { cause: 'conflict' }) };
}

/**
 * Marks the findings that come from declaring one collection both inline and as separate resources, whichever side the
 * last apply left in place.
 */
export function withConflicts(
  findings: Finding[],
  collections: ParentCollection[],
  owners: Owners,
  rules: MemberRules,
  index: ComparisonIndex,
): Finding[] {
  if (findings.length === 0) return findings;
  const filled = collections.filter(({ members }) => members.length);
  const byParent = groupBy(filled, ({ parent }) => index.shown(parent.address));
  const byKey = new Map(owners.deleted.length ? collections.map((collection) => [collection.key, collection]) : []);
  const deleted = new Map(
    owners.deleted.map((owner) => [index.shown(owner.resource.address), byKey.get(owner.collection)]),
  );
  return findings.map((finding) => {
    const conflicts = (byParent.get(findingKey(finding)) ?? []).flatMap((own) => conflictIn(own, owners, rules, index));
    if (conflicts.length) return withParentConflicts(finding, conflicts);
    const collection = deleted.get(findingKey(finding));
    // `ignored` is unknown for a saved plan, so an explicit argument is the best evidence available.
    const parent = collection && { ...collection.parent, ignored: collection.parent.ignored ?? [] };
    if (
      !collection ||
      !parent ||
      finding.action !== 'create' ||
      inlineDeclaration({ ...collection, parent }, undefined) !== 'all'
    )
      return finding;
    const address = index.shown(parent.address);
    const note = `${address} declares its ${collection.attribute} inline, and ${finding.address} declares one separately, so each apply undoes the other`;
    return { ...finding, cause: 'conflict', conflictsWith: [address], note };
  });
}
