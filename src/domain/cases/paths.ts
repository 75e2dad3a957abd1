import type { FindingOutcome } from '../findings/outcome.js';
import type { Effect } from '../fixes/proof.js';
import type { Direction } from '../fixes/spend.js';
import { isOpen, type Case, type CaseFacts, type CaseKind, type Path } from './case.js';

interface PathRule {
  kinds: CaseKind[];
  /** What may become of a finding once the path is carried out. Anything else breaks its promise. */
  promises: FindingOutcome[];
  /** Whether the bill then follows the live values or the code's. Absent if the path changes neither. */
  spends?: Direction;
}

export const PATH_RULES: Record<Path, PathRule> = {
  'update-code': { kinds: ['live', 'code'], promises: ['kept'], spends: 'keepLive' },
  'revert-live': { kinds: ['live', 'unmanaged'], promises: ['converged', 'deleted', 'gone'], spends: 'applyCode' },
  'apply-code': {
    kinds: ['live', 'code', 'orphan'],
    promises: ['converged', 'deleted', 'replaced'],
    spends: 'applyCode',
  },
  import: { kinds: ['unmanaged'], promises: ['imported', 'converged'] },
  adopt: { kinds: ['orphan'], promises: ['kept'] },
  disown: { kinds: ['orphan'], promises: ['forgetting', 'disowned', 'released', 'converged'] },
  noise: { kinds: ['live', 'code'], promises: ['muted', 'excused', 'kept'], spends: 'keepLive' },
  'managed-elsewhere': { kinds: [], promises: ['exempted', 'elsewhere'] },
  override: { kinds: ['live', 'code'], promises: ['kept', 'converged'] },
};

export const PATHS = Object.keys(PATH_RULES) as Path[];

export function isPath(text: string): text is Path {
  return Object.hasOwn(PATH_RULES, text);
}

export function ruleOf(path: Path): PathRule {
  return PATH_RULES[path];
}

/** An apply does nothing to an undeclared member, and no rule mutes one. */
const PATHS_OF_UNDECLARED: Record<NonNullable<CaseFacts['undeclared']>, Path[]> = {
  'in-part': ['revert-live'],
  all: ['revert-live', 'managed-elsewhere'],
  importable: ['revert-live', 'import', 'managed-elsewhere'],
};

export function pathsFor({
  kind,
  overridable,
  undeclared,
}: Pick<CaseFacts, 'kind' | 'overridable' | 'undeclared'>): Path[] {
  if (undeclared) return PATHS_OF_UNDECLARED[undeclared];
  return PATHS.filter((path) => ruleOf(path).kinds.includes(kind) && (path !== 'override' || overridable));
}

/** What a path's change of the code does to the plan. Undefined for one that changes no code. */
export function effectOf(approval: { path: Path; into?: string } | null): Effect | undefined {
  const path = approval?.path;
  if (!path || path === 'revert-live' || path === 'apply-code' || path === 'override' || path === 'managed-elsewhere')
    return undefined;
  return approval.into ? 'disown' : path;
}

const isNamed = ({ approval }: Case, address: string): boolean =>
  approval?.second?.allowDestroy.includes(address) ?? false;

/** The case is about resources that are in no state, so an apply does nothing to them until an import is merged. */
function isOutsideState({ kind, undeclared }: Case): boolean {
  return kind === 'unmanaged' || undeclared === 'all' || undeclared === 'importable';
}

/** The case's fix is on the default branch, and what is left in the plan is for an apply to carry out. */
export function isMerged(driftCase: Case): boolean {
  const { approval, destroys, destroyCount, pendingCount } = driftCase;
  if (!driftCase.present || !effectOf(approval) || (driftCase.kind !== 'orphan' && !isOutsideState(driftCase)))
    return false;
  const allNamed = destroys.length === destroyCount && destroys.every((address) => isNamed(driftCase, address));
  return allNamed && pendingCount + destroyCount > 0;
}

/**
 * Whether the case's approval covers all that an apply would do. `revert-live` covers no destroy and no merged code.
 */
export function mayBeApplied(driftCase: Case): boolean {
  const { approval, destroyCount, cause } = driftCase;
  if (approval?.path === 'apply-code') return destroyCount === 0 || approval.second !== undefined;
  return approval?.path === 'revert-live' ? destroyCount === 0 && cause !== 'mixed' : isMerged(driftCase);
}

/** The open cases that an apply would carry out, since an apply carries out the whole plan. */
export function carriedByApply(cases: Case[]): Case[] {
  const isInPlan = (driftCase: Case): boolean =>
    isOutsideState(driftCase) ? Boolean(driftCase.pendingCount) : driftCase.kind !== 'failing';
  return cases.filter((driftCase) => isOpen(driftCase) && driftCase.present && isInPlan(driftCase));
}

/** The cases that an apply would carry out although they are not approved for that. */
export function applyBlockers(cases: Case[]): Case[] {
  return carriedByApply(cases).filter((driftCase) => !mayBeApplied(driftCase));
}
