import type { CloudRules } from '../cloud-rules.js';
import type { Tracked } from '../estate/tracked.js';
import { field, type Json } from '../json.js';
import { isEmpty, meaningText, UNKNOWN } from '../plan/meaning.js';
import type { ResourceChange } from '../plan/plan.js';
import type { Redactor } from '../secrets/redactor.js';
import { effectsOf, isGrave, type Candidate } from './candidate.js';
import { inlineDeclaration, isIgnored, membersWith } from './inline.js';
import { isRisky } from './left-alone.js';
import type { LiveMember, MemberRules, ParentCollection } from './member.js';
import type { Owners } from './owners.js';

/** Who answers for a live member: this environment's code, or another watched state. */
export type DeclaredIn = 'code' | 'elsewhere';

export interface Subtraction {
  candidates: Candidate[];
  /** By member key. */
  declared: Map<string, DeclaredIn>;
  /** Those that only an exclusive resource accounts for, with that resource. Its own plan shows them by id alone. */
  underExclusive: { candidate: Candidate; owner: Tracked }[];
}

/** Every collection that a plan has refreshed into its parent. */
export function refreshedCollections(parents: Tracked[], rules: MemberRules): ParentCollection[] {
  return parents.flatMap((parent) =>
    rules.collectionsIn(parent.type, parent.values).map((collection) => ({ ...collection, parent })),
  );
}

/** An object that is gone, deposed or not imported yet is no parent. */
export function isParent({ isDeleted, deposed, importing }: Tracked): boolean {
  return !isDeleted && !deposed && !importing;
}

const signatureOf = ({ key, value }: LiveMember): string => `${key} ${meaningText(value)}`;

/** Takes out the members that their parent declares inline, and those that a resource of any watched state manages. */
export function subtractDeclared(
  collections: ParentCollection[],
  owners: Owners,
  rules: MemberRules,
  changeOf: (parent: Tracked) => ResourceChange | undefined,
): Subtraction {
  const isReportedByOther = ({ otherParent }: LiveMember): boolean =>
    otherParent !== undefined && owners.isManagedElsewhere(otherParent);
  const result: Subtraction = { candidates: [], declared: new Map(), underExclusive: [] };
  for (const collection of collections.filter(({ members }) => members.length)) {
    const { parent, attribute } = collection;
    const inline = inlineDeclaration(collection, changeOf(parent));
    const stored = new Set(membersWith(collection, field(parent.stored, attribute), rules).map(signatureOf));
    const [exclusive] = owners.inState(collection.key);
    const isExclusiveElsewhere = owners.elsewhere(collection.key, collection, parent).length > 0;
    // A replacement blanks a setting's blocks, so the plan itself shows those that are new against the state.
    const isBlanked =
      collection.isSingle && changeOf(parent)?.replacedBy.length && Array.isArray(field(parent.values, attribute));
    for (const member of collection.members) {
      const candidate = { collection, member, isNew: !stored.has(signatureOf(member)), isUnsure: inline === 'unsure' };
      if (inline === 'all' || member.isInPlan || (isBlanked && candidate.isNew) || owners.inState(member.key).length) {
        result.declared.set(member.key, 'code');
      } else if (
        isExclusiveElsewhere ||
        isReportedByOther(member) ||
        owners.elsewhere(member.key, collection, parent).length
      ) {
        result.declared.set(member.key, 'elsewhere');
      } else if (exclusive) {
        result.declared.set(member.key, 'code');
        result.underExclusive.push({ candidate, owner: exclusive });
      } else result.candidates.push(candidate);
    }
  }
  return result;
}

/**
 * Settles a candidate by the value that the code gives its attribute. It gives nothing where the code declares it,
 * and otherwise the candidate, compared with that value from now on.
 */
export function againstCode(
  candidate: Candidate,
  declared: Json | undefined,
  rules: CloudRules,
  redactor: Redactor,
): Candidate | undefined {
  const { collection, member, earlier } = candidate;
  const settled = { ...candidate, isUnsure: false };
  if (declared === UNKNOWN || isEmpty(declared)) {
    // With nothing in the code and no earlier value, nothing shows that somebody changed it.
    return earlier === undefined && member.isAttribute ? undefined : settled;
  }
  // The plan enforces an argument that is set and not ignored, and it found nothing to change.
  const { parent, attribute } = collection;
  if (parent.ignored && !isIgnored(parent, attribute)) return undefined;
  if (member.isAttribute) {
    const compared = { ...settled, earlier: declared ?? null };
    return isRisky(compared, redactor, rules) ? compared : undefined;
  }
  const twin = membersWith(collection, declared, rules).find(({ key }) => key === member.key);
  if (!twin) return settled;
  if (meaningText(twin.value) === meaningText(member.value)) return undefined;
  // The cloud fills in what the code leaves out, so only a difference in effect shows that it was edited.
  const isEdited =
    isGrave(effectsOf(settled, redactor, rules)) && !isGrave(effectsOf({ ...settled, member: twin }, redactor, rules));
  return isEdited ? settled : undefined;
}
