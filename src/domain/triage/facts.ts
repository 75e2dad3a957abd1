import { MOST_ADDRESSES, MOST_DESTROYS, type CaseFacts } from '../cases/case.js';
import type { CaseObservation } from '../cases/observe.js';
import { unique } from '../lists.js';
import type { Fate } from '../plan/fate.js';
import type { Seal } from '../plan/findings.js';
import { findingKey, type Cause, type Finding } from '../report.js';
import { cutText, listSome } from '../text.js';
import { kindOf } from './grouping.js';
import { findingsOf, type Departure, type LedgerCase } from './ledger.js';

const DIGEST_LENGTH = 20;
const LONGEST_TEXT = 400;

const CAUSE_PHRASES: Record<Cause, string> = {
  'live-edit': 'changed outside the code',
  'live-delete': 'deleted outside the code',
  'unapplied-code': 'merged, not applied',
  mixed: 'changed both live and in the code',
  orphaned: 'gone from the code, so an apply would destroy',
  'state-only': 'waiting for an apply to update the state',
  'knock-on': 'following another change',
  undetermined: 'differs, and the plan does not say why',
};

const FATE_PHRASES: Record<Fate, string> = {
  converged: 'is back to what the code says',
  kept: 'is as it was live, and the code has changed around it',
  removed: 'has left the state',
};

export function leadingFindings(findings: Finding[]): Finding[] {
  const own = findings.filter(({ cause }) => cause !== 'knock-on');
  return own.length ? own : findings;
}

function titleOf(findings: Finding[], cause: Cause): string {
  const leading = leadingFindings(findings);
  const paths = unique(leading.flatMap(({ attributes }) => attributes.map(({ path }) => path)));
  const what = leading.length === 1 && paths.length ? ` (${listSome(paths)})` : '';
  const addresses = listSome(leading.map(findingKey), findings.length, 2);
  return cause === 'orphaned' ? `${CAUSE_PHRASES[cause]} ${addresses}` : `${addresses}${what}: ${CAUSE_PHRASES[cause]}`;
}

export function factsOf(one: LedgerCase, ledger: string, seal: Seal): CaseFacts {
  const findings = findingsOf(one);
  const causes = unique(leadingFindings(findings).map(({ cause }) => cause));
  const cause = (causes.length > 1 && one.kind === 'live' ? 'mixed' : causes[0]) ?? 'undetermined';
  const destroys = findings.filter(({ destructive }) => destructive).map(findingKey);
  const live = findings.filter((finding) => kindOf(finding) === 'live');
  const callers = unique(live.flatMap(({ attribution }) => attribution?.callers.map(({ name }) => name) ?? []));
  const marks = one.members.flatMap((member) => member.marks).sort();
  return {
    id: one.id,
    kind: one.kind,
    cause,
    title: cutText(titleOf(findings, cause), LONGEST_TEXT),
    addresses: findings.slice(0, MOST_ADDRESSES).map(({ address }) => address),
    findingCount: findings.length,
    digest: seal(marks.join()).slice(0, DIGEST_LENGTH),
    destroys: destroys.slice(0, MOST_DESTROYS),
    destroyCount: destroys.length,
    callers: callers.length > MOST_ADDRESSES ? [listSome(callers)] : callers,
    callerMissing: live.some(({ attribution }) => attribution?.status !== 'named'),
    repeatOf: one.repeatOf,
    ledger,
  };
}

export function describeDeparture({ finding, fates, witness }: Departure): string {
  const what = `${findingKey(finding)} ${fates.map((fate) => FATE_PHRASES[fate]).join(', and in part ')}`;
  if (!witness || fates.every((fate) => fate === 'kept')) return what;
  return `${what}; ${witness.note}${witness.caller ? '' : ", so the default branch's earlier plan is the only evidence"}`;
}

export function departureOf({ departures }: LedgerCase): CaseObservation['departure'] {
  const byApply = departures.find(({ witness, fates }) => witness?.byApply && fates.some((fate) => fate !== 'kept'));
  const telling = byApply ?? departures.find(({ fates }) => fates.includes('removed')) ?? departures[0];
  if (!telling) return null;
  const more = departures.length > 1 ? ` (and ${departures.length - 1} more)` : '';
  const text = cutText(describeDeparture(telling), LONGEST_TEXT) + more;
  return { text, byApply: byApply !== undefined, noticedAt: telling.noticedAt };
}
