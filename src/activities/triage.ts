import type { Store } from '../adapters/store/store.js';
import type { Config, Environment } from '../config/schema.js';
import type { CaseObservation, TriageResult } from '../domain/cases/observe.js';
import { unique } from '../domain/lists.js';
import { Fates } from '../domain/plan/fate.js';
import type { Seal } from '../domain/plan/findings.js';
import { findingKey, type Finding } from '../domain/report.js';
import { earliest, later, type Instant } from '../domain/time.js';
import { departureOf, factsOf } from '../domain/triage/facts.js';
import { group } from '../domain/triage/grouping.js';
import type { Departure, Ledger, LedgerCase } from '../domain/triage/ledger.js';
import { departuresOf, hasNewMarks, membersOf } from '../domain/triage/members.js';
import type { Dependencies, LookRequest, TriageRequest } from './contracts.js';
import { withHeartbeat } from './heartbeat.js';
import { consultLogs } from './log-lookup.js';
import { dueFor, environmentIn } from './settings.js';
import { StoredPlans } from './stored-plans.js';

const CASE_ID_LENGTH = 8;

type Movement = Pick<CaseObservation, 'grew' | 'fates'>;

/** What has left each open case since the previous plan, by case id. */
async function findDepartures(
  plans: StoredPlans,
  previous: Ledger | undefined,
  now: { checkId: string; findings: Finding[]; finishedAt: Instant },
): Promise<Map<string, Departure[]>> {
  if (!previous?.cases.some(({ members }) => members.length)) return new Map();
  const fates = new Fates((await plans.open(previous.checkId)).index, (await plans.open(now.checkId)).plan);
  const findings = new Map(now.findings.map((finding) => [findingKey(finding), finding]));
  const between = { checkId: previous.checkId, after: previous.startedAt, noticedAt: now.finishedAt };
  return new Map(
    previous.cases.map((one) => [
      one.id,
      departuresOf(one, findings, (old, current) => fates.of(old, current), between),
    ]),
  );
}

/** Marks each case in which an address drifts again. Safe to repeat, since a retry gives a case the same id. */
async function markRepeats(store: Store, environment: string, cases: LedgerCase[]): Promise<void> {
  const live = cases.filter(({ kind, members }) => kind === 'live' && members.length);
  if (live.length === 0) return;
  const history = await store.driftHistory(environment);
  for (const one of live) {
    for (const { finding } of one.members.filter((member) => member.finding.cause !== 'knock-on')) {
      const last = history[finding.address];
      const repeatOf = (last?.case === one.id ? last.repeatOf : last?.case) ?? null;
      history[finding.address] = { case: one.id, repeatOf };
      one.repeatOf ??= repeatOf;
    }
  }
  await store.saveDriftHistory(environment, history);
}

async function publish(
  { store }: Dependencies,
  { config, environment, seal }: { config: Config; environment: Environment; seal: Seal },
  ledger: Ledger,
  lookAgainAt: Instant | null,
  movementOf: (one: LedgerCase) => Movement,
): Promise<TriageResult> {
  const key = await store.saveLedger(environment.name, ledger);
  const firstSeen = earliest(Object.values(ledger.inGrace));
  return {
    ledger: key,
    observations: ledger.cases.map((one) => ({
      facts: factsOf(one, key, seal),
      owner: one.owner,
      dueAt: dueFor(config, one.owner),
      present: one.members.length > 0,
      departure: departureOf(one),
      ...movementOf(one),
    })),
    requireTriage: environment.requireTriage,
    lookAgainAt,
    grace: firstSeen
      ? { count: Object.keys(ledger.inGrace).length, endsAt: later(firstSeen, environment.applyGrace) }
      : null,
  };
}

async function openPartOf(store: Store, key: string, openCases: string[]): Promise<Ledger> {
  const ledger = await store.ledger(key);
  return { ...ledger, cases: ledger.cases.filter(({ id }) => openCases.includes(id)) };
}

/** Applied code needs no witness. */
const departuresToExplain = (cases: LedgerCase[]): Departure[] =>
  cases.flatMap(({ kind, departures }) => (kind === 'code' ? [] : departures));

/** Names callers, groups a plan's findings into cases, and says what became of those that it no longer shows. */
export function triage(dependencies: Dependencies, request: TriageRequest): Promise<TriageResult> {
  return withHeartbeat('reading the audit log', async ({ signal }) => {
    const { store, auditLogsOf, parentEnv } = dependencies;
    const config = await dependencies.config();
    const environment = environmentIn(config, request.environment);
    const [seal, report, marks] = await Promise.all([store.seal(), store.report(request), store.marks(request)]);
    const { checkId } = request;
    const plans = new StoredPlans(store, environment.name, seal);
    const { findings, check: { startedAt = '', finishedAt = '' } = {} } = report;
    const previous = request.ledger ? await openPartOf(store, request.ledger, request.openCases) : undefined;
    const before = new Map(previous?.cases.map((one) => [one.id, one]));

    const departed = await findDepartures(plans, previous, { checkId, findings, finishedAt });
    const open = [...before.values()].map((one) => {
      const departures = departed.get(one.id) ?? [];
      return departures.length ? { ...one, departures } : one;
    });
    const newSince = request.newSince ?? later(startedAt, -environment.lookback);
    const members = membersOf({ findings, marks, finishedAt, newSince }, open);
    const logs = auditLogsOf(environment, parentEnv);
    const lookAgainAt = await consultLogs(members, departuresToExplain(open), {
      environment,
      logs,
      checkId,
      plans,
      signal,
    });

    const newCaseId = (key: string): string => seal(`${environment.name} ${checkId} ${key}`).slice(0, CASE_ID_LENGTH);
    const grouped = group(members, open, {
      ...environment,
      now: startedAt,
      inGrace: previous?.inGrace ?? {},
      newCaseId,
    });
    await markRepeats(store, environment.name, grouped.cases);
    await store.saveReport(request, { ...report, findings: members.map(({ finding }) => finding) });

    const ledger: Ledger = { formatVersion: 1, checkId, startedAt, finishedAt, ...grouped };
    const marksOf = (one: LedgerCase | undefined): string[] => one?.members.flatMap((member) => member.marks) ?? [];
    return publish(dependencies, { config, environment, seal }, ledger, lookAgainAt, (one) => ({
      grew: hasNewMarks(marksOf(one), marksOf(before.get(one.id))),
      fates: unique(departed.get(one.id)?.flatMap(({ fates }) => fates) ?? []),
    }));
  });
}

export function lookAgain(dependencies: Dependencies, request: LookRequest): Promise<TriageResult> {
  return withHeartbeat('reading the audit log again', async ({ signal }) => {
    const { store, auditLogsOf, parentEnv } = dependencies;
    const config = await dependencies.config();
    const environment = environmentIn(config, request.environment);
    const ledger = await openPartOf(store, request.ledger, request.openCases);
    const seal = await store.seal();
    const plans = new StoredPlans(store, environment.name, seal);
    const members = ledger.cases.flatMap((one) => one.members);
    const logs = auditLogsOf(environment, parentEnv);
    const lookAgainAt = await consultLogs(members, departuresToExplain(ledger.cases), {
      environment,
      logs,
      checkId: ledger.checkId,
      plans,
      signal,
    });
    return publish(dependencies, { config, environment, seal }, ledger, lookAgainAt, () => ({
      grew: false,
      fates: [],
    }));
  });
}
