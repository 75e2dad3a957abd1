import type { Destroys } from '../fixes/fix.js';
import type { Destruction } from '../proof/destruction.js';
import { listSome, plural } from '../text.js';
import type { Instant } from '../time.js';
import { MOST_DESTROYS, type Case, type Consent, type Path, type SecondApproval } from './case.js';
import { checkOf, type ReconcileCheck } from './checks.js';
import { deciderText } from './deciders.js';
import { effectOf, isMerged } from './paths.js';
import { record, type EnvironmentState } from './state.js';

const NOTHING: Destroys = { destroys: [], destroyCount: 0, untrackedCount: 0, uncheckedCount: 0 };

/** What a path would destroy: by the default branch's plan for an apply, and by its own plan for a fix. */
export function destroysOf(driftCase: Case, path: Path): Destroys {
  if (path === 'apply-code') return driftCase;
  if (path !== driftCase.approval?.path || !effectOf(driftCase.approval)) return NOTHING;
  return isMerged(driftCase) ? driftCase : (driftCase.fix ?? NOTHING);
}

/** The resources in no state that a revert deletes, as far as the workflow knows them. No plan destroys these. */
export function deletedByRevert({ kind, addresses }: Case, path: Path | undefined): string[] {
  return path === 'revert-live' && kind === 'unmanaged' ? addresses : [];
}

export function limitRefusal({ destroyCount }: Destroys): string | undefined {
  if (destroyCount <= MOST_DESTROYS) return undefined;
  return `an apply would destroy ${destroyCount} resources, and one approval names at most ${MOST_DESTROYS}; remove them in smaller commits`;
}

function untrackedRefusal(
  { untrackedCount, uncheckedCount }: Destroys,
  { acceptUntracked = 0, acceptUnchecked = false }: Partial<Consent>,
): string | undefined {
  const refusals = [
    untrackedCount > acceptUntracked &&
      `its destroys would take, or be blocked by, ${plural(untrackedCount, 'live resource')} that this state does not know. Read the list, and give "acceptUntracked": ${untrackedCount} if that is wanted`,
    uncheckedCount > 0 &&
      !acceptUnchecked &&
      `what else ${uncheckedCount} of its destroys would take was not checked. Look for yourself, and give "acceptUnchecked"`,
  ];
  return refusals.filter(Boolean).join('; and ') || undefined;
}

/** Why these names and acceptances do not cover what would be destroyed. */
export function consentRefusal(planned: Destroys, consent: Partial<Consent>): string | undefined {
  const unnamed = planned.destroys.filter((address) => !consent.allowDestroy?.includes(address));
  const naming = `an apply would destroy ${listSome(unnamed)}; name each with "allowDestroy" if that is wanted`;
  return limitRefusal(planned) ?? (unnamed.length ? naming : untrackedRefusal(planned, consent));
}

export function destroyChecks(planned: Destroys, second: SecondApproval | undefined): ReconcileCheck[] {
  const { destroys, destroyCount, untrackedCount, uncheckedCount } = planned;
  const what = listSome(destroys, destroyCount);
  const secondApprover = second ? deciderText(second) : '';
  const unnamed = `an apply would destroy ${what}; a second approver names each with "allowDestroy" if that is wanted`;
  return [
    checkOf(
      'it destroys nothing that a second approver has not named',
      destroyCount && !second ? (limitRefusal(planned) ?? unnamed) : undefined,
      destroyCount ? `${secondApprover} named ${what}` : undefined,
    ),
    ...(untrackedCount || uncheckedCount
      ? [
          checkOf(
            'it takes nothing untracked that is not accepted',
            untrackedRefusal(planned, second ?? {}),
            uncheckedCount
              ? `not checked for ${plural(uncheckedCount, 'destroy')}, which ${secondApprover} accepted`
              : undefined,
          ),
        ]
      : []),
  ];
}

export function awaitsSecond(driftCase: Case): boolean {
  return (
    driftCase.approval !== null &&
    !driftCase.approval.second &&
    destroysOf(driftCase, driftCase.approval.path).destroyCount > 0
  );
}

/**
 * Voids a second approval that no longer covers the plan. It covers the objects that it named and what they were then
 * known to contain, and not the objects that replace them.
 */
export function reviewSecond(state: EnvironmentState, driftCase: Case, now: Instant, done: Destruction[] = []): void {
  const { approval } = driftCase;
  if (!approval?.second || !driftCase.present) return;
  const planned = destroysOf(driftCase, approval.path);
  const again = done.map(({ key }) => key).filter((key) => planned.destroys.includes(key));
  const refusal = again.length
    ? `${listSome(again)} has been replaced, and an apply would destroy the new object too`
    : consentRefusal(planned, approval.second);
  if (!refusal) return;
  const text = `the second approval by ${deciderText(approval.second)} is void: ${refusal}`;
  record(state, { at: now, type: 'approval-void', case: driftCase.id, text, alert: true });
  delete approval.second;
  driftCase.waitingSince = now;
}

/**
 * Judges what was destroyed. `unnamed`: two people did not name it. `unproven`: nothing shows whether the path kept its
 * promise.
 */
export function destructionVerdict(
  { cases }: EnvironmentState,
  driftCase: Case,
  { destructions }: { destructions: Destruction[] },
): 'unnamed' | 'unproven' | undefined {
  // A fix's destroys are in its own plan, and it may be merged and applied with no check between.
  const fixes = cases.filter((other) => (other === driftCase || !other.ending) && effectOf(other.approval));
  const isNamed = ({ key, wasPlanned }: Destruction): boolean =>
    [...(wasPlanned ? [driftCase] : []), ...fixes].some(({ approval }) => approval?.second?.allowDestroy.includes(key));
  if (destructions.some((item) => item.certainty !== 'possible' && !isNamed(item))) return 'unnamed';
  const isInDoubt = (item: Destruction): boolean => item.certainty === (isNamed(item) ? 'presumed' : 'possible');
  return destructions.some(isInDoubt) ? 'unproven' : undefined;
}
