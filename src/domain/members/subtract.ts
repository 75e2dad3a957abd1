import type { CloudRules } from '../cloud-rules.js';
import type { Tracked } from '../estate/tracked.js';
import { field, type Json } from '../json.js';
import { flatMap } from '../lists.js';
import { isEmpty, meaningText, meansTheSame, UNKNOWN } from '../plan/meaning.js';
import type { ComparedResource } from '../plan/plan.js';
import type { Redactor } from '../secrets/redactor.js';
import { isWideOpen, judgeEffects, type Candidate } from './candidate.js';
import { inlineDeclaration, isIgnored, membersWith } from './inline.js';
import type { LiveMember, MemberRules, ParentCollection } from './member.js';
import type { Owners } from './owners.js';
import { isRisky } from './refresh-only.js';

/** Where a live member is declared: in this environment's code, or in another watched state. */
export type DeclaredIn = 'code' | 'elsewhere';

export interface Subtraction {
  candidates: Candidate[];
  /** By member key. */
  declared: Map<string, DeclaredIn>;
  /**
   * The members that only an exclusive resource accounts for, each with that resource. Its plan shows them only by id.
   */
  underExclusive: { candidate: Candidate; owner: Tracked }[];
}

/** Every collection that a plan has refreshed into its parent. */
export function refreshedCollections(parents: Tracked[], rules: MemberRules): ParentCollection[] {
  return flatMap(parents, (parent) =>
    rules.collectionsIn(parent.type, parent.values).map((collection) => ({ parent, isRefreshed: true, ...collection })),
  );
}

/** An object that is gone, deposed or not yet imported has no members to check. */
export function isParent({ isDeleted, deposed, importing }: Tracked): boolean {
  return !isDeleted && !deposed && !importing;
}

const signature = ({ key, value }: LiveMember): string => `${key} ${meaningText(value)}`;

/** Returns a function that tells whether the stored state lacks a member. */
function newSinceApply(collection: ParentCollection, rules: MemberRules): (member: LiveMember) => boolean {
  const { parent, attribute, isRefreshed } = collection;
  if (isRefreshed && parent.stored === parent.values) return () => false;
  const stored = new Set(membersWith(collection, field(parent.stored, attribute), rules).map(signature));
  return (member) => !stored.has(signature(member));
}

/** Takes out the members that their parent declares inline, and those that a resource of any watched state manages. */
export function subtractDeclared(
  collections: ParentCollection[],
  owners: Owners,
  rules: MemberRules,
  changeOf: (parent: Tracked) => ComparedResource | undefined,
): Subtraction {
  const isReportedByOther = ({ otherParent }: LiveMember): boolean =>
    otherParent !== undefined && owners.isManagedElsewhere(otherParent);
  const result: Subtraction = { candidates: [], declared: new Map(), underExclusive: [] };
  for (const collection of collections.filter(({ members }) => members.length)) {
    const { parent, attribute } = collection;
    const inline = inlineDeclaration(collection, changeOf(parent));
    const isNew = newSinceApply(collection, rules);
    const [exclusive] = owners.inState(collection.key);
    const isExclusiveElsewhere = owners.elsewhere(collection.key, collection, parent).length > 0;
    // A replacement empties a setting's blocks, so the plan already shows any block that the state lacks.
    const isBlanked =
      collection.isSingle && changeOf(parent)?.replacedBy?.length && Array.isArray(field(parent.values, attribute));
    for (const member of collection.members) {
      const candidate = { collection, member, isNew: isNew(member), isUnsure: inline === 'unsure' };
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
 * Compares an unsure candidate with the value that the code gives its attribute. Returns undefined if the code declares
 * the member. Otherwise it returns the candidate, to be compared with that value from now on.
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
  const declaredMember = membersWith(collection, declared, rules).find(({ key }) => key === member.key);
  if (!declaredMember) return settled;
  if (meansTheSame(declaredMember.value, member.value)) return undefined;
  // The cloud fills in what the code leaves out, so only a difference in effect shows that it was edited.
  const isEdited =
    isWideOpen(judgeEffects(settled, redactor, rules)) &&
    !isWideOpen(judgeEffects({ ...settled, member: declaredMember }, redactor, rules));
  return isEdited ? settled : undefined;
}
