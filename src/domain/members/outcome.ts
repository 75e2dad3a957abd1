import { findingKey, type Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import type { Targets } from '../fixes/imports.js';
import type { KeyedHash } from '../secrets/redactor.js';
import type { Candidate } from './candidate.js';
import type { Exclusion } from './exclusions.js';
import type { KnownMember, MemberLists, SeenMembers } from './memory.js';
import { fleetKey } from './owners.js';
import type { MemberReview } from './review.js';

export interface JudgedMember {
  candidate: Candidate;
  finding: Finding;
  known: KnownMember;
  exclusion?: Exclusion;
}

/** One check's candidates, divided by what happens to them. */
export interface SortedMembers {
  judged: JudgedMember[];
  /** Another finding of this check already covers these. */
  leftToOthers: JudgedMember[];
  /** The engine could not show whether the code declares these. */
  unsure: Candidate[];
}

/** What the rest of a check needs to know of its members. */
export interface MemberOutcome {
  findings: Finding[];
  marks: Record<string, string[]>;
  targets: Targets;
  /** The unredacted keys of the members that are findings or are suppressed. The watch does not report those again. */
  handled: Set<string>;
  /** Keyed hashes of the findings' keys, in the form that another environment's index uses. */
  fleetKeys: string[];
  seen: SeenMembers;
}

function seenIn(
  { judged, leftToOthers, unsure }: SortedMembers,
  review: MemberReview,
  keyedHash: KeyedHash,
): SeenMembers {
  const live: Record<string, FindingOutcome> = {};
  for (const [key, declaredIn] of review.declared)
    live[keyedHash(key)] = declaredIn === 'code' ? 'imported' : 'elsewhere';
  for (const { member } of unsure) live[keyedHash(member.key)] = 'unseen';
  for (const { candidate, exclusion } of [...leftToOthers, ...judged])
    live[keyedHash(candidate.member.key)] = exclusion?.outcome ?? 'kept';
  return { collections: review.readKeys.map(keyedHash), deletedParents: review.deletedParents, live };
}

export function summariseMembers(sorted: SortedMembers, review: MemberReview, keyedHash: KeyedHash): MemberOutcome {
  const drift = sorted.judged.filter(({ exclusion }) => !exclusion);
  const targets: Targets = {};
  for (const { finding, candidate } of drift) {
    const target = review.writer.target(candidate);
    if (target) targets[findingKey(finding)] = { ...target, finding: findingKey(finding) };
  }
  const handled = sorted.judged.filter(({ exclusion }) => !exclusion?.isPreexisting);
  return {
    findings: drift.map(({ finding }) => finding),
    marks: Object.fromEntries(drift.map(({ finding, known }) => [findingKey(finding), [known.mark]])),
    targets,
    handled: new Set(handled.map(({ candidate }) => candidate.member.key)),
    fleetKeys: drift.map(({ candidate: { member, collection } }) =>
      keyedHash(fleetKey(member.key, collection, collection.parent)),
    ),
    seen: seenIn(sorted, review, keyedHash),
  };
}

/** The report's lists of the members that are not findings. */
export function listNonFindings(
  { judged, unsure }: SortedMembers,
  { writer, collections }: MemberReview,
): Omit<MemberLists, 'refreshOnly'> {
  const suppressed: MemberLists['suppressed'] = [];
  const preexisting: MemberLists['preexisting'] = [];
  for (const { candidate, exclusion } of judged) {
    const { parent, attribute } = candidate.collection;
    const address = writer.address(parent);
    const name = writer.name(candidate);
    if (exclusion?.isPreexisting)
      preexisting.push({ address, name, value: writer.value(parent, attribute, candidate.member.value) });
    else if (exclusion)
      suppressed.push({ address, type: parent.type, path: name, reason: writer.text(exclusion.reason) });
  }
  const unread = collections.flatMap(({ parent, attribute, notChecked }) =>
    notChecked ? [{ address: writer.address(parent), path: attribute, reason: writer.text(notChecked) }] : [],
  );
  const unanswered = unsure.map((candidate) => ({
    address: writer.address(candidate.collection.parent),
    path: writer.name(candidate),
    reason: 'the engine could not show whether the code declares this',
  }));
  const members = collections.reduce((count, collection) => count + collection.members.length, 0);
  return { suppressed, preexisting, members, notChecked: [...unread, ...unanswered] };
}
