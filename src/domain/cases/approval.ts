import { groupBy } from '../lists.js';
import { listSome, plural } from '../text.js';
import { isOpen, type Approval, type Case, type Path } from './case.js';
import { checkOf, firstRefusal, type ReconcileCheck } from './checks.js';
import { destroyChecks, destroysOf, limitRefusal } from './destroys.js';
import { PLACEHOLDERS, type Messages } from './messages.js';
import { carriedByApply, effectOf, isPath, PATHS, pathsFor, ruleOf } from './paths.js';

/** An approval that has been given, or one that is only being tried out to list its checks. */
export type Terms = Pick<Approval, 'path'> & Partial<Approval>;

/** Why each path does not fit a case that is not offered it. */
const MISFITS: Record<Path, string> = {
  'update-code': 'update-code is for values that differ from the code',
  'revert-live': 'nobody changed these resources live, so there is nothing to revert',
  'apply-code': 'no state knows these resources, so an apply does nothing to them',
  import: 'import is for resources that no state knows',
  adopt: 'adopt is for orphans',
  disown: 'disown is for orphans',
  noise: 'a noise rule mutes only values that differ from the code',
  override: "override is for a template's parameter",
  'managed-elsewhere': 'managed-elsewhere is for rules, routes and policies that no code declares',
};

export function pathRefusal(driftCase: Case, path: string): string | undefined {
  const offered = `this case takes ${pathsFor(driftCase).join(', ')}`;
  if (!isPath(path)) return `"${path}" is not a path (${PATHS.join(', ')}); ${offered}`;
  if (!pathsFor(driftCase).includes(path))
    return `${driftCase.undeclared ? `${path} cannot clear all that is undeclared in this case` : MISFITS[path]}; ${offered}`;
  return path === 'noise' ? (driftCase.unmutable ?? undefined) : undefined;
}

function optionRefusal(terms: Terms): string | undefined {
  const { path, ref, into, forAll, expires, set } = terms;
  if (ref && !effectOf(terms))
    return `${path} changes no code, so there is no branch to check; for that, approve update-code`;
  if (into && path !== 'adopt') return '"into" goes with adopt';
  if (forAll && path !== 'update-code') return '"forAll" goes with update-code';
  if (set && path !== 'override') return '"set" goes with override';
  const lasts = ['noise', 'override', 'managed-elsewhere'].includes(path);
  return expires && !lasts ? '"expires" goes with noise, override or managed-elsewhere' : undefined;
}

function overwriteRefusal(driftCase: Case, cases: Case[]): string | undefined {
  const undecided = carriedByApply(cases).filter(
    (other) => other !== driftCase && other.kind === 'live' && !other.approval,
  );
  if (undecided.length === 0) return undefined;
  const named = listSome(undecided.map(({ id, addresses }) => `${id} (${addresses[0] ?? ''})`));
  return `an apply would also overwrite ${plural(undecided.length, 'live change')} that nobody has decided on: ${named}. Decide that first; revert-live lets the apply put it back`;
}

/** Why there may be live changes that no case shows, which an apply would overwrite unseen. */
function unseenChangesRefusal(cases: Case[]): string | undefined {
  const open = cases.filter(isOpen);
  if (open.some(({ kind }) => kind === 'failing'))
    return 'its checks are failing, so what has changed live since the last verdict is not known. Get the checks working before an apply';
  const unseen = open.filter(
    ({ kind, undeclared, approval, question }) =>
      kind === 'live' && !undeclared && !approval && question?.kind === 'unseen' && !question.answeredBy,
  );
  if (unseen.length === 0) return undefined;
  return `the check no longer compares ${listSome(unseen.map(({ id }) => id))}, which nobody has decided on, so a deployment may overwrite it`;
}

function callerCheck({ callerMissing }: Case, { caller }: Terms): ReconcileCheck {
  const refusal =
    'the audit log does not name who made this change. Wait for it, or give "caller" and say in the reason how you know';
  const note = callerMissing ? 'by the approver alone; the audit log does not show it' : undefined;
  return checkOf('it is known who made the change', callerMissing && !caller ? refusal : undefined, note);
}

/** There is nothing to check if the path starts and resizes nothing, or if nothing in the case is billed. */
function spendChecks({ spend }: Case, terms: Terms): ReconcileCheck[] {
  const name = 'added spend is priced and accepted';
  const direction = ruleOf(terms.path).spends;
  if (!direction || !spend) return [];
  const added = spend[direction];
  if (!added) return [checkOf(name, undefined, 'it adds none')];
  const refusal = `${terms.path} adds ${added}; give "acceptCost" if that is wanted`;
  return [checkOf(name, terms.acceptCost ? undefined : refusal, `it adds ${added}`)];
}

/** Whether this path undoes a live change. */
export function reverts({ kind }: Case, path: Path): boolean {
  return path === 'revert-live' || (path === 'apply-code' && kind === 'live');
}

function rollbackChecks(driftCase: Case, { path, rollback }: Terms): ReconcileCheck[] {
  const { production, irreversible } = driftCase;
  if (!production || !reverts(driftCase, path)) return [];
  const refusal = irreversible && !rollback ? `${irreversible}. Write the way back with "rollback"` : undefined;
  const note = irreversible ? "in the approver's words alone" : '"driftwarden rollback" prints it';
  return [checkOf('its rollback is written down', refusal, note)];
}

/**
 * The checks that depend only on what the approver gives. They run with the approval, so a refusal is heard at once.
 */
function approverChecks(driftCase: Case, terms: Terms, cases: Case[], unseenChanges?: string): ReconcileCheck[] {
  return [
    ...(driftCase.kind === 'live' ? [callerCheck(driftCase, terms)] : []),
    ...(terms.path === 'apply-code'
      ? [checkOf('it overwrites no undecided live change', overwriteRefusal(driftCase, cases) ?? unseenChanges)]
      : []),
    ...spendChecks(driftCase, terms),
    ...rollbackChecks(driftCase, terms),
  ];
}

/**
 * The reconcile checks that depend on people. The fix's own plan decides the others, and says what the fix destroys.
 */
export function reconcileChecks(driftCase: Case, terms: Terms, cases: Case[]): ReconcileCheck[] {
  const isPlanned = effectOf(terms)
    ? ['proven', 'refused'].includes(driftCase.fix?.outcome ?? '')
    : terms.path === 'apply-code';
  return [
    ...(isPlanned ? destroyChecks(destroysOf(driftCase, terms.path), terms.second) : []),
    // No approver can rule out unseen changes, so they warn whoever applies and never refuse an approval.
    ...approverChecks(driftCase, terms, cases, unseenChangesRefusal(cases)),
  ];
}

/** Those checks, for the cases that share a fix. A result that not all of them have names its cases. */
export function reconcileChecksOfAll(members: (Case & { approval: Approval })[], cases: Case[]): ReconcileCheck[] {
  const all = members.flatMap((member) =>
    reconcileChecks(member, member.approval, cases).map((check) => ({ id: member.id, check })),
  );
  return [...groupBy(all, ({ check }) => JSON.stringify(check)).values()].flatMap((same) => {
    const whose = same.length < members.length ? ` (${listSome(same.map(({ id }) => id))})` : '';
    return same.slice(0, 1).map(({ check }) => ({ ...check, name: check.name + whose }));
  });
}

/** Why a first approval cannot stand; undefined if it can. */
export function termsRefusal(driftCase: Case, terms: Terms, cases: Case[]): string | undefined {
  return (
    optionRefusal(terms) ??
    (terms.path === 'apply-code' ? limitRefusal(driftCase) : undefined) ??
    firstRefusal(approverChecks(driftCase, terms, cases))
  );
}

/** The fields of an approval that only some cases and paths need. */
export type ApprovalOptions = Omit<Messages['approve'], 'case' | 'path' | 'digest' | 'actor' | 'reason'>;

/** The paths that fit a case, without `noise` where no rule could mute it. */
export function offeredPaths(driftCase: Case): Path[] {
  return pathsFor(driftCase).filter((path) => path !== 'noise' || !driftCase.unmutable);
}

/** What the first approver has to add for this path. */
export function firstApprovalOptions(driftCase: Case, path: Path): ApprovalOptions {
  const { spends } = ruleOf(path);
  return {
    caller: driftCase.callerMissing ? (driftCase.approval?.caller ?? PLACEHOLDERS.caller) : undefined,
    acceptCost: spends && driftCase.spend?.[spends] ? true : undefined,
    rollback: driftCase.irreversible && reverts(driftCase, path) ? PLACEHOLDERS.rollback : undefined,
  };
}

/** What the second approver has to name and accept. */
export function secondApprovalOptions(driftCase: Case, path: Path): ApprovalOptions {
  const { destroys, untrackedCount, uncheckedCount } = destroysOf(driftCase, path);
  return {
    allowDestroy: destroys,
    acceptUntracked: untrackedCount || undefined,
    acceptUnchecked: uncheckedCount ? true : undefined,
  };
}
