import type { CaseObservation, TriageResult } from '../../domain/cases/observe.js';
import { findingKey } from '../../domain/findings/finding.js';
import { hasNewItems } from '../../domain/lists.js';
import { levelOf } from '../../domain/risk/effect.js';
import { earliest, later } from '../../domain/time.js';
import { summariseCase, summariseGoneFindings } from '../../domain/triage/case-facts.js';
import { hasSpread } from '../../domain/triage/case-findings.js';
import { groupFindings } from '../../domain/triage/grouping.js';
import { isPending, type CaseFinding, type SnapshotCase, type TriageSnapshot } from '../../domain/triage/snapshot.js';
import { withSettledCause } from '../../domain/triage/stateless-causes.js';
import type { Store } from '../../infra/store/store.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { dueFor } from '../settings.js';
import { newCaseId, type CheckInTriage, type TriageContext } from './context.js';
import { outOfSight, type FollowUp } from './gone-findings.js';

/** Now that the log has been read, gives each stateless finding its cause. */
export function settleCauses(findings: CaseFinding[], open: SnapshotCase[]): void {
  const ofCode = open.filter(({ kind }) => kind === 'code').flatMap(({ members }) => members);
  const unapplied = new Set(ofCode.map(({ finding }) => findingKey(finding)));
  for (const entry of findings)
    entry.finding = withSettledCause(entry.finding, unapplied.has(findingKey(entry.finding)));
}

/** A finding that was out of sight, and that this check shows again, is no longer gone. */
function dropReturned(driftCase: SnapshotCase): void {
  const present = new Set(driftCase.members.map(({ finding }) => findingKey(finding)));
  const returned = new Set(outOfSight(driftCase).filter(({ finding }) => present.has(findingKey(finding))));
  driftCase.departures = driftCase.departures.filter((gone) => !returned.has(gone));
}

/** Marks each case in which an address drifts again. Safe to repeat, since a retry gives a case the same id. */
async function markRepeats(store: Store, environment: string, cases: SnapshotCase[]): Promise<void> {
  const live = cases.filter(({ kind, members }) => kind === 'live' && members.length);
  if (live.length === 0) return;
  const history = await store.driftHistory(environment);
  for (const driftCase of live) {
    for (const { finding } of driftCase.members.filter((member) => member.finding.cause !== 'knock-on')) {
      const key = finding.member ? findingKey(finding) : finding.address;
      const last = history[key];
      const repeatOf = (last?.case === driftCase.id ? last.repeatOf : last?.case) ?? null;
      const count = last ? last.count + Number(last.case !== driftCase.id) : 1;
      history[key] = { case: driftCase.id, repeatOf, count };
      driftCase.repeatOf ??= repeatOf;
    }
  }
  await store.saveDriftHistory(environment, history);
}

/** Puts each finding in an open case or a new one. Merged code that may yet be applied in time gets no case. */
export async function groupIntoCases(
  context: TriageContext,
  check: CheckInTriage,
  { findings, open, fixing }: { findings: CaseFinding[]; open: SnapshotCase[]; fixing: string[] },
): Promise<Pick<TriageSnapshot, 'cases' | 'inGrace'>> {
  const { store, environment } = context;
  const grouped = groupFindings(findings, open, {
    ...environment,
    now: check.startedAt,
    inGrace: check.previous?.inGrace ?? {},
    fixing,
    newCaseId: (key) => newCaseId(context, check, key),
  });
  for (const driftCase of grouped.cases) dropReturned(driftCase);
  await markRepeats(store, environment.name, grouped.cases);
  return grouped;
}

/** How a case has changed since the previous triage. */
export type Movement = Pick<CaseObservation, 'grew' | 'spread' | 'justDeparted'>;

export const NO_MOVEMENT: Movement = { grew: false, spread: false, justDeparted: false };

export function measureMovement(driftCase: SnapshotCase, { previous }: CheckInTriage, followUp: FollowUp): Movement {
  const before = previous?.cases.find(({ id }) => id === driftCase.id);
  const hashesIn = ({ kind, members }: SnapshotCase): string[] =>
    members.flatMap(({ finding, marks }) => (isPending(kind, finding) ? [] : marks));
  return {
    grew: hasNewItems(hashesIn(driftCase), before ? hashesIn(before) : []),
    spread: hasSpread(driftCase, before, CLOUD_RULES),
    justDeparted: Boolean(followUp.justGone.get(driftCase.id)?.length) || followUp.lossCases.includes(driftCase),
  };
}

/** Stores the cases in full, and returns the summary of them that the workflow's history holds. */
export async function saveCases(
  { store, config, environment, keyedHash }: TriageContext,
  snapshot: TriageSnapshot,
  movementOf: (driftCase: SnapshotCase) => Movement,
): Promise<Pick<TriageResult, 'ledger' | 'observations' | 'requireTriage' | 'grace'>> {
  const key = await store.saveSnapshot(environment.name, snapshot);
  const inGraceSince = Object.values(snapshot.inGrace);
  const firstSeen = earliest(inGraceSince);
  return {
    ledger: key,
    observations: snapshot.cases.map((driftCase) => {
      const facts = summariseCase(driftCase, key, keyedHash, environment, CLOUD_RULES);
      const level = levelOf(facts.risks);
      return {
        facts,
        owner: driftCase.owner,
        level,
        dueAt: dueFor(config, driftCase.owner, environment.due[level]),
        present: driftCase.members.length > 0,
        departure: summariseGoneFindings(driftCase, CLOUD_RULES),
        ...movementOf(driftCase),
      };
    }),
    requireTriage: environment.requireTriage,
    grace: firstSeen ? { count: inGraceSince.length, endsAt: later(firstSeen, environment.applyGrace) } : null,
  };
}
