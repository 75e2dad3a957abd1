// How a group forms, and how it sheds the cases that would hold the others back.
import type { FixSummary, SharedOutcome, Sifting } from '../fixes/fix.js';
import { branchOf } from '../fixes/naming.js';
import { groupBy } from '../lists.js';
import { listSome } from '../text.js';
import type { Instant } from '../time.js';
import { dropFix, holdBackFix, queueCleanup } from './cleanup.js';
import { applyFix, markOutdated, unmergedCases, type Fixable } from './fixing.js';
import { fixTermsOf } from './groups.js';
import { fingerprint } from './repeats.js';
import { record, type EnvironmentState } from './state.js';

const MOST_NAMED = 10;

const idsOf = (cases: Fixable[]): string[] => cases.map(({ id }) => id);

/** The cases that one fix is for: a group's, or this case alone. */
export function casesOfFix(state: EnvironmentState, driftCase: Fixable): Fixable[] {
  const { group } = driftCase.approval;
  return group === undefined ? [driftCase] : unmergedCases(state).filter(({ approval }) => approval.group === group);
}

function newGroup({ environment, journalLength }: EnvironmentState, now: Instant): string {
  return `group-${fingerprint(`${environment} ${now} ${journalLength}`).toString(16).padStart(16, '0').slice(0, 8)}`;
}

function join(state: EnvironmentState, cases: Fixable[], now: Instant): void {
  const member = cases.find(({ approval }) => approval.group !== undefined);
  const group = member?.approval.group ?? newGroup(state, now);
  const joining = cases.filter(({ approval }) => approval.group !== group);
  for (const driftCase of joining) {
    dropFix(state, driftCase, 'it was approved together with other cases, and shares their fix');
    driftCase.approval.group = group;
    // Whichever case leaves last has to know of the pull request.
    if (member?.fix) driftCase.fix = { ...member.fix, heads: { ...member.fix.heads }, bequest: undefined };
    if (member?.publication) driftCase.publication = { ...member.publication };
  }
  for (const driftCase of joining) {
    const members = casesOfFix(state, driftCase);
    for (const { fix } of members) if (fix) Object.assign(fix, { isStale: true, isRegrouped: true });
    const others = idsOf(members.filter((other) => other !== driftCase));
    const text = `it shares ${branchOf(state.environment, driftCase)} with ${listSome(others, others.length, MOST_NAMED)}`;
    record(state, { at: now, type: 'regrouped', case: driftCase.id, text });
  }
}

/**
 * Groups the cases that one message has approved. If one of them is in a group already, the rest join that, and its
 * pull request stays. A fix that destroys has its own second approver, so its case stays alone.
 */
export function groupApproved(state: EnvironmentState, ids: string[], now: Instant): void {
  const approved = unmergedCases(state).filter(({ id, fix }) => ids.includes(id) && !fix?.destroyCount);
  for (const cases of groupBy(approved, ({ approval }) => fixTermsOf(approval)).values())
    if (cases.length > 1) join(state, cases, now);
}

/** Gives a group a new branch and pull request, when its pull request can no longer be rewritten. */
export function restartGroup(state: EnvironmentState, members: Fixable[], why: string, now: Instant): void {
  const group = newGroup(state, now);
  for (const driftCase of members) {
    const { id, approval, fix } = driftCase;
    if (fix?.bequest) queueCleanup(state, { case: id, why, bequest: fix.bequest });
    delete driftCase.fix;
    delete driftCase.publication;
    approval.group = group;
    const text = `${why}, so its fix moves to ${branchOf(state.environment, driftCase)}`;
    record(state, { at: now, type: 'regrouped', case: id, text });
  }
}

/** The case keeps its approval. It gets a fix of its own next, which passes or gives its own reason. */
function setApart(state: EnvironmentState, driftCase: Fixable, why: string, now: Instant): void {
  const text = `it goes on alone, since ${why}`;
  dropFix(state, driftCase, text);
  delete driftCase.approval.group;
  record(state, { at: now, type: 'regrouped', case: driftCase.id, text });
}

/** The search among these members, less the cases that have left. With none under way, all are one untried batch. */
function siftingOf({ sifting }: EnvironmentState, members: Fixable[]): Sifting {
  const group = members[0]?.approval.group ?? '';
  const ids = idsOf(members);
  const staying = (some: string[]): string[] => some.filter((id) => ids.includes(id));
  const untried = sifting?.group === group ? sifting.untried.map(staying).filter((batch) => batch.length) : [];
  return sifting && untried.length
    ? { group, passed: staying(sifting.passed), untried }
    : { group, passed: [], untried: [ids] };
}

/** The cases to write one fix for next: all that it is for, or some of them while a group is sifted. */
export function casesToProve(state: EnvironmentState, driftCase: Fixable): Fixable[] {
  const members = casesOfFix(state, driftCase);
  const { passed, untried } = siftingOf(state, members);
  return members.filter(({ id }) => passed.includes(id) || untried[0]?.includes(id));
}

/** Whether leaving some case out might let the rest pass. A destroy counts, as its case needs a second approver. */
function blamesSomeCase({ outcome, destroyCount }: FixSummary, shared: SharedOutcome | undefined): boolean {
  if (!shared?.isWritten) return false;
  return outcome === 'failed'
    ? shared.breaksPlan
    : outcome === 'refused' || outcome === 'unwritten' || destroyCount > 0;
}

/**
 * Takes the search one step on. A batch that passes beside the cases that have passed joins them. One that does not is
 * halved, until a single case is to blame.
 */
function sift(state: EnvironmentState, members: Fixable[], fix: FixSummary, isBlamed: boolean, now: Instant): void {
  const { group, passed, untried } = siftingOf(state, members);
  if (fix.outcome === 'refused' && state.sifting?.group !== group) {
    // Anything that has changed live since the default branch's plan would have every case blamed in turn.
    state.sifting = { group, passed, untried };
    markOutdated(state);
    holdBackFix(state, members, 'Its latest plan was refused, and the default branch is planned again first.');
    return;
  }
  const [batch = [], ...rest] = untried;
  const half = Math.ceil(batch.length / 2);
  const culprit = isBlamed && batch.length === 1 ? members.find(({ id }) => id === batch[0]) : undefined;
  state.sifting = isBlamed
    ? { group, passed, untried: culprit ? rest : [batch.slice(0, half), batch.slice(half), ...rest] }
    : { group, passed: [...passed, ...batch], untried: rest };
  if (culprit) {
    const fault = fix.problem ?? `an apply would destroy ${listSome(fix.destroys, fix.destroyCount)}`;
    setApart(state, culprit, `the shared fix does not pass with it: ${fault}`, now);
  } else if (isBlamed) {
    holdBackFix(state, members, 'Its latest plan did not pass, and the case that is to blame is being looked for.');
  }
}

/**
 * Applies the attempt at one fix for the cases `tried`, as they were when it began. Only an attempt for all of a group
 * can become a proven fix. `shared` is absent if no worker finished the attempt.
 */
export function applySharedFix(
  state: EnvironmentState,
  tried: Fixable[],
  fix: FixSummary,
  shared: SharedOutcome | undefined,
  now: Instant,
): void {
  const [first] = tried;
  if (!first) return;
  const members = casesOfFix(state, first);
  const approvals = (cases: Fixable[]): string => cases.map(({ id, approval }) => `${id} ${approval.at}`).join();
  const [staying] = members;
  const isCurrent = staying !== undefined && approvals(casesToProve(state, staying)) === approvals(tried);
  const stopped = members.filter(({ id }) => shared?.stopped.includes(id));
  const isBlamed = members.length > 1 && blamesSomeCase(fix, shared);
  const standsForGroup = tried.length === members.length || fix.outcome === 'failed';

  if (isCurrent && stopped.length === 0 && !isBlamed && standsForGroup) {
    if (state.sifting?.group === first.approval.group) delete state.sifting;
    for (const { id, approval, fix: before } of members) {
      const bequest = shared?.pendingImports[id] ?? before?.bequest;
      applyFix(state, id, { ...fix, heads: { ...fix.heads }, approvedAt: approval.at, bequest }, now);
    }
    return;
  }
  for (const [id, bequest] of Object.entries(shared?.pendingImports ?? {})) {
    const isKept = unmergedCases(state).some((other) => other.id === id && other.fix?.bequest === bequest);
    if (!isKept) queueCleanup(state, { case: id, why: 'its fix is written again', bequest });
  }
  if (!isCurrent) return;
  if (stopped.length) for (const member of stopped) setApart(state, member, 'the shared fix has no change for it', now);
  // Somebody has committed to the branch meanwhile, and a person's change is judged whole.
  else if (!shared?.isWritten) delete state.sifting;
  else sift(state, members, fix, isBlamed, now);
}
