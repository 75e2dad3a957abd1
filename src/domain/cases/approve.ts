import { listSome } from '../text.js';
import type { Instant } from '../time.js';
import { pathRefusal, termsRefusal } from './approval.js';
import { rememberAsDecided, type Approval, type Case, type Consent, type Path } from './case.js';
import { dropFix } from './cleanup.js';
import { deciderText, isProgram, maybeSamePerson, pairRefusal, type Decider } from './deciders.js';
import { consentRefusal, deletedByRevert, destroysOf } from './destroys.js';
import { fixTermsOf } from './groups.js';
import { expiryRefusal } from './managed-elsewhere.js';
import { STALE_DIGEST, type Messages } from './messages.js';
import { beginOverrides, overrideRefusal } from './overrides.js';
import { isPath } from './paths.js';
import { record, type EnvironmentState } from './state.js';

type Request = Omit<Messages['approve'], 'path'> & Decider & { path: Path };

/** A signal may be delivered twice. A copy with a merely stated name repeats an approval even if that was signed in. */
function isRepeatOf(known: Decider | undefined, given: Decider): boolean {
  const fingerprint = (decider: Decider): string =>
    JSON.stringify({
      ...decider,
      at: undefined,
      second: undefined,
      group: undefined,
      signedIn: given.signedIn ? decider.signedIn : undefined,
    });
  return known !== undefined && fingerprint(known) === fingerprint(given);
}

function pickConsent({ allowDestroy = [], acceptUntracked, acceptUnchecked }: Request): Consent {
  return { allowDestroy, acceptUntracked, acceptUnchecked };
}

function namingRefusal(driftCase: Case, request: Request): string | undefined {
  const planned = destroysOf(driftCase, request.path);
  const deleted = deletedByRevert(driftCase, request.path);
  // Of a large case the workflow holds only the first addresses. A name that the case lacks lets nothing be deleted.
  if (deleted.length && deleted.length < driftCase.findingCount) return undefined;
  const stray = request.allowDestroy?.filter((address) => ![...planned.destroys, ...deleted].includes(address)) ?? [];
  return stray.length
    ? `${request.path} does not destroy ${listSome(stray)} in this case`
    : consentRefusal(planned, request);
}

function approveSecond(
  state: EnvironmentState,
  driftCase: Case,
  first: Approval,
  request: Request,
  now: Instant,
): string | undefined {
  const { actor, signedIn, reason } = request;
  const refusal = pairRefusal(first, request) ?? namingRefusal(driftCase, request);
  const second = { actor, signedIn, reason, at: now, ...pickConsent(request) };
  if (refusal !== undefined || isRepeatOf(first.second, second)) return refusal;
  first.second = second;
  driftCase.waitingSince = now;
  const text = `may destroy ${listSome(second.allowDestroy)}: ${reason}`;
  record(state, { at: now, type: 'second-approval', case: driftCase.id, actor, signedIn, text });
  return undefined;
}

/**
 * Only its author may change the first approval of a destroy. A person may replace a token's, since a token is not one
 * of the two people.
 */
function mayReplace(first: Approval, request: Request): boolean {
  if (isProgram(first) !== isProgram(request)) return isProgram(first);
  return first.signedIn && request.signedIn ? maybeSamePerson(first, request) : request.actor === first.actor;
}

export function recordApproval(state: EnvironmentState, driftCase: Case, approval: Approval): void {
  const { path, actor, signedIn, reason, caller, ref, into, forAll, digest, at } = approval;
  const before = driftCase.approval;
  if (before?.group !== approval.group) dropFix(state, driftCase, `${deciderText(approval)} approved ${path} anew`);
  else if (before && (before.path !== path || before.ref !== ref || before.into !== into || before.forAll !== forAll))
    dropFix(state, driftCase, `${deciderText(approval)} approved ${path}${ref ? ` on ${ref}` : ''} in its place`);
  else if (driftCase.fix) driftCase.fix.isStale = true;
  Object.assign(driftCase, { approval, rejection: null, waitingSince: at });
  rememberAsDecided(driftCase);
  if (path === 'override') beginOverrides(state, driftCase, approval);
  if (path === 'managed-elsewhere') state.request ??= { manual: true };
  const values = Object.entries(approval.set ?? {}).map(([name, value]) => ` ${name}=${value}`);
  const how = [...values, forAll && ' for all environments', into && ` into ${into}`, ref && ` on ${ref}`]
    .filter(Boolean)
    .join('');
  const named = caller ? ` (the approver names ${caller} as the caller)` : '';
  record(state, {
    at,
    type: 'approved',
    case: driftCase.id,
    actor,
    signedIn,
    text: `${path}${how} for digest ${digest}${named}: ${reason}`,
  });
}

/**
 * Carries out an approval, or changes nothing and returns why it is refused. A case that is approved anew leaves its
 * group, unless it is approved together with others, for the same change as before.
 */
export function approveCase(
  state: EnvironmentState,
  driftCase: Case,
  message: Messages['approve'] & Decider,
  now: Instant,
  isTogether = false,
): string | undefined {
  if (driftCase.kind === 'failing')
    return 'a failing check has no path: correct its cause, and the next check ends the case';
  if (!driftCase.present) return 'the plan no longer shows this case; record what happened with a note';
  const path = message.path.toLowerCase();
  const misfit = pathRefusal(driftCase, path);
  if (misfit !== undefined || !isPath(path)) return misfit;
  if (message.digest.toLowerCase() !== driftCase.digest) return STALE_DIGEST;

  const request = { ...message, path };
  const { actor, signedIn, reason, caller, ref, into, expires, set, acceptCost, rollback } = request;
  const terms = {
    path,
    actor,
    signedIn,
    reason,
    digest: driftCase.digest,
    at: now,
    caller,
    ref,
    into,
    ...(request.forAll && { forAll: true as const }),
    expires,
    set,
    acceptCost,
    rollback,
  };
  const approval = { ...terms, ...pickConsent(request) };
  const first = driftCase.approval ?? undefined;
  if (isRepeatOf(first, approval)) return undefined;
  const namesDestroys = approval.allowDestroy.length > 0;
  const isSameFix =
    first?.path === path &&
    [undefined, first.ref].includes(ref) &&
    [undefined, first.into].includes(into) &&
    [undefined, first.forAll].includes(approval.forAll);
  if (first && isSameFix && namesDestroys) return approveSecond(state, driftCase, first, request, now);
  if (first && isSameFix && path === 'apply-code' && driftCase.destroyCount && !mayReplace(first, request))
    return isProgram(request) ? pairRefusal(first, request) : namingRefusal(driftCase, request);

  if (into?.toLowerCase() === state.environment.toLowerCase()) return '"into" names another environment';
  if (expires && expires < now.slice(0, expires.length)) return `${expires} is in the past`;
  const refusal =
    (path === 'override' ? overrideRefusal(state, driftCase, approval) : undefined) ??
    (path === 'managed-elsewhere' ? expiryRefusal(approval) : undefined) ??
    termsRefusal(driftCase, approval, state.cases) ??
    (namesDestroys ? namingRefusal(driftCase, request) : undefined);
  if (refusal !== undefined) return refusal;
  const keepsGroup = isTogether && first?.group !== undefined && fixTermsOf(first) === fixTermsOf(terms);
  recordApproval(state, driftCase, keepsGroup ? { ...approval, group: first.group } : approval);
  return undefined;
}
