import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { PlanFacts, Store } from '../../infra/store/store.js';
import type { Config } from '../../config/schema.js';
import type { Environment } from '../../ports/environment.js';
import type { CaseObservation, TriageResult } from '../../domain/cases/observe.js';
import { unique } from '../../domain/lists.js';
import type { KeyedHash } from '../../domain/plan/findings.js';
import { hasLeftState, isInDoubt } from '../../domain/proof/destruction.js';
import { ignoringIn } from '../../domain/proof/ignoring.js';
import { isSameState, type StateIdentity } from '../../domain/proof/objects.js';
import { findingKey, isLeaving } from '../../domain/report.js';
import { byRisk } from '../../domain/risk/risk.js';
import { earliest, later, type Instant } from '../../domain/time.js';
import { departureOf, factsOf } from '../../domain/triage/facts.js';
import { group } from '../../domain/triage/grouping.js';
import { withKnownCauses } from '../../domain/triage/known-causes.js';
import {
  isPending,
  type GoneFinding,
  type TriageSnapshot,
  type SnapshotCase,
  type Member,
} from '../../domain/triage/ledger.js';
import { hasNewMarks, hasSpread, membersOf } from '../../domain/triage/members.js';
import { withCauseFromLog, withLogWindow, withSettledCause } from '../../domain/triage/stateless-causes.js';
import { withTriageOf } from '../../domain/parameters/overrides.js';
import type { Dependencies } from '../dependencies.js';
import type { LookRequest, TriageRequest } from '../requests.js';
import { casesOfLosses, findGoneFindings, outOfSight, unplannedLosses } from '../check/departures.js';
import { PermanentFailure, type Job } from '../job.js';
import { rememberKept } from '../check/kept-values.js';
import { consultLogs } from './log-lookup.js';
import { holdToPromises } from '../check/promises.js';
import { requestCheck } from '../request-check.js';
import { dueFor, environmentIn } from '../settings.js';
import { StoredPlans } from '../stored-plans.js';
import { probeGoneObjects } from '../check/survivors.js';

const CASE_ID_LENGTH = 8;

type Movement = Pick<CaseObservation, 'grew' | 'spread' | 'justDeparted'>;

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

async function publish(
  { store }: Dependencies,
  { config, environment, keyedHash }: { config: Config; environment: Environment; keyedHash: KeyedHash },
  ledger: TriageSnapshot,
  lookAgainAt: Instant | null,
  movementOf: (driftCase: SnapshotCase) => Movement,
): Promise<TriageResult> {
  const key = await store.saveSnapshot(environment.name, ledger);
  const firstSeen = earliest(Object.values(ledger.inGrace));
  return {
    ledger: key,
    observations: ledger.cases.map((driftCase) => ({
      facts: factsOf(driftCase, key, keyedHash, environment, CLOUD_RULES),
      owner: driftCase.owner,
      dueAt: dueFor(config, driftCase.owner),
      present: driftCase.members.length > 0,
      departure: departureOf(driftCase, CLOUD_RULES),
      ...movementOf(driftCase),
    })),
    isOtherState: false,
    brokenPromises: [],
    requireTriage: environment.requireTriage,
    lookAgainAt,
    grace: firstSeen
      ? { count: Object.keys(ledger.inGrace).length, endsAt: later(firstSeen, environment.applyGrace) }
      : null,
  };
}

/** Nothing if its files are gone: triage then starts afresh, and the workflow flags the cases that it has lost. */
async function openPartOf(
  store: Store,
  { environment, ledger: key, openCases }: TriageRequest | LookRequest,
): Promise<TriageSnapshot | undefined> {
  const ledger = key ? await store.ledger(key) : undefined;
  if (!ledger || !(await store.hasPlan({ environment, checkId: ledger.checkId }))) return undefined;
  return { ...ledger, cases: ledger.cases.filter(({ id }) => openCases.includes(id)) };
}

function stateOf({ root, state }: Pick<PlanFacts, 'root' | 'state'>): StateIdentity {
  return { stateKey: root?.stateKey, lineage: state?.lineage ?? null, backend: state?.backend };
}

/** Applied code needs no witness, and none can be found without the plan that last showed it. */
async function departuresToExplain(store: Store, environment: string, cases: SnapshotCase[]): Promise<GoneFinding[]> {
  const all = cases.flatMap(({ kind, departures }) =>
    departures
      .filter(({ finding }) => kind === 'live' || kind === 'orphan' || isLeaving(finding))
      .filter(({ finding, fates }) => (finding.member ? fates.includes('gone') : !finding.importOf)),
  );
  const checks = unique(all.map(({ checkId }) => checkId));
  const stored = await Promise.all(checks.map((checkId) => store.hasPlan({ environment, checkId })));
  return all.filter(({ checkId }) => stored[checks.indexOf(checkId)]);
}

/** The log was late in showing that automation made an undeclared member. Only a check can take its finding back. */
async function checkAgainIfAutomated(
  dependencies: Dependencies,
  environment: string,
  justNamed: Member[],
): Promise<void> {
  const isAutomated = ({ finding: { member, caller } }: Member): boolean =>
    member !== undefined && (caller?.kind === 'pipeline' || caller?.kind === 'service');
  if (justNamed.some(isAutomated)) await requestCheck(dependencies, environment);
}

/** Names callers, groups a plan's findings into cases, and says what became of those that it no longer shows. */
export async function triage(
  dependencies: Dependencies,
  request: TriageRequest,
  { signal }: Job,
): Promise<TriageResult> {
  const { store, cloudsOf, parentEnv } = dependencies;
  const config = await dependencies.config();
  const environment = environmentIn(config, request.environment);
  const [keyedHash, report, { marks, ...facts }] = await Promise.all([
    store.keyedHash(),
    store.report(request),
    store.planFacts(request),
  ]);
  const { checkId, inputs } = request;
  const plans = new StoredPlans(store, environment.name, keyedHash);
  const { startedAt = '', finishedAt = '' } = report.check ?? {};
  const last = await openPartOf(store, request);
  const earlier = last && (await store.planFacts({ environment: environment.name, checkId: last.checkId }));
  // A what-if has no state, and itself says what has gone out of its sight.
  const isOtherState =
    earlier !== undefined && facts.engine !== 'bicep' && !isSameState(stateOf(earlier), stateOf(facts));
  const previous = isOtherState ? undefined : last;
  const findings = withKnownCauses(facts.withoutOverrides ?? report.findings, previous?.cases ?? []);
  const before = new Map(previous?.cases.map((driftCase) => [driftCase.id, driftCase]));

  const clouds = cloudsOf(environment, parentEnv);
  const { fixing } = request;
  const newSince = request.newSince ?? later(startedAt, -environment.lookback);
  const ignoring = ignoringIn(facts.root?.ignoredChanges ?? [], finishedAt, CLOUD_RULES);
  const now = { ...facts, checkId, inputs, finishedAt, findings, ignoring };
  const mayBeApplied = !facts.state?.serial || facts.state.serial !== earlier?.state?.serial;
  const departed = await findGoneFindings(plans, previous, now, mayBeApplied);
  const unplanned = unplannedLosses(previous, now, newSince, request.isReconciling);
  const doubted = [...before.values()].flatMap((driftCase) =>
    driftCase.departures.filter((departure) => isInDoubt(departure, CLOUD_RULES)),
  );
  await probeGoneObjects(
    [...[...departed.values()].flat(), ...unplanned, ...doubted].filter(hasLeftState),
    clouds,
    signal,
  );
  await rememberKept(store, request, [...departed.values()].flat(), { findings, state: facts.state });
  const newCaseId = (key: string): string =>
    keyedHash(`${environment.name} ${checkId} ${key}`).slice(0, CASE_ID_LENGTH);
  const lost = casesOfLosses(unplanned, environment, newCaseId);
  const open = [...before.values()].map((driftCase) => {
    const left = departed.get(driftCase.id) ?? [];
    return left.length ? { ...driftCase, departures: left } : driftCase;
  });
  const members = membersOf({ findings, marks, finishedAt, newSince }, open).map(withLogWindow);
  const logs = clouds.map(({ log }) => log);
  const departures = await departuresToExplain(store, environment.name, [...open, ...lost]);
  const unnamed = members.filter(({ finding }) => !finding.caller);
  const lookAgainAt = await consultLogs(members, departures, {
    environment,
    logs,
    checkId,
    plans,
    signal,
  });

  await checkAgainIfAutomated(dependencies, environment.name, unnamed);

  const unapplied = new Set(
    open.flatMap((driftCase) =>
      driftCase.kind === 'code' ? driftCase.members.map(({ finding }) => findingKey(finding)) : [],
    ),
  );
  for (const member of members)
    member.finding = withSettledCause(member.finding, unapplied.has(findingKey(member.finding)));

  const grouped = group(members, open, {
    ...environment,
    now: startedAt,
    inGrace: previous?.inGrace ?? {},
    fixing: fixing.map(({ id }) => id),
    newCaseId,
  });
  for (const driftCase of grouped.cases) {
    const isBack = outOfSight(driftCase).filter(({ finding }) =>
      driftCase.members.some((member) => findingKey(member.finding) === findingKey(finding)),
    );
    driftCase.departures = driftCase.departures.filter((departure) => !isBack.includes(departure));
  }
  await markRepeats(store, environment.name, grouped.cases);
  const triaged = members.map(({ finding }) => finding);
  const shown = facts.withoutOverrides ? withTriageOf(report.findings, triaged) : triaged;
  await store.saveReport(request, { ...report, findings: byRisk(shown, CLOUD_RULES) });

  const standing = request.isReconciling && facts.state ? previous : undefined;
  const latest = { checkId, departed, cases: grouped.cases, ignoring };
  const { broken, ...kept } = await holdToPromises(standing, latest, { plans, keyedHash, clouds, signal });
  const cases = [...grouped.cases, ...lost];
  const ledger: TriageSnapshot = {
    formatVersion: 1,
    checkId,
    inputs,
    startedAt,
    finishedAt,
    ...grouped,
    cases,
    ...kept,
  };
  const marksOf = (driftCase: SnapshotCase | undefined): string[] =>
    driftCase?.members.flatMap((member) => (isPending(driftCase.kind, member.finding) ? [] : member.marks)) ?? [];
  // What was handed over can be imported there as soon as it has left this state.
  for (const { id, into } of fixing) if (into && departed.get(id)?.length) await requestCheck(dependencies, into);
  const result = await publish(dependencies, { config, environment, keyedHash }, ledger, lookAgainAt, (driftCase) => ({
    grew: hasNewMarks(marksOf(driftCase), marksOf(before.get(driftCase.id))),
    spread: hasSpread(driftCase, before.get(driftCase.id), CLOUD_RULES),
    justDeparted: Boolean(departed.get(driftCase.id)?.length) || lost.includes(driftCase),
  }));
  return { ...result, isOtherState: isOtherState || facts.isOtherState, brokenPromises: broken };
}

export async function lookAgain(
  dependencies: Dependencies,
  request: LookRequest,
  { signal }: Job,
): Promise<TriageResult> {
  const { store, cloudsOf, parentEnv } = dependencies;
  const config = await dependencies.config();
  const environment = environmentIn(config, request.environment);
  const ledger = await openPartOf(store, request);
  if (!ledger) throw new PermanentFailure(`${request.ledger} is missing from the store`);
  const keyedHash = await store.keyedHash();
  const plans = new StoredPlans(store, environment.name, keyedHash);
  const members = ledger.cases.flatMap((driftCase) => driftCase.members);
  const logs = cloudsOf(environment, parentEnv).map(({ log }) => log);
  const departures = await departuresToExplain(store, environment.name, ledger.cases);
  const unnamed = members.filter(({ finding }) => !finding.caller);
  const lookAgainAt = await consultLogs(members, departures, {
    environment,
    logs,
    checkId: ledger.checkId,
    plans,
    signal,
  });
  await checkAgainIfAutomated(dependencies, environment.name, unnamed);
  for (const member of members) member.finding = withCauseFromLog(member.finding);
  return publish(dependencies, { config, environment, keyedHash }, ledger, lookAgainAt, () => ({
    grew: false,
    spread: false,
    justDeparted: false,
  }));
}
