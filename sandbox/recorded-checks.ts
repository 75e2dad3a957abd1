import { isOpen } from '../src/domain/cases/case.js';
import { receive, type Reply } from '../src/domain/cases/decisions.js';
import { applyFailedCheck } from '../src/domain/cases/failing.js';
import type { MessageName } from '../src/domain/cases/messages.js';
import { applyCheck, type TriageResult } from '../src/domain/cases/observe.js';
import { initialState, type EnvironmentState } from '../src/domain/cases/state.js';
import { findingKey, type Finding } from '../src/domain/findings/finding.js';
import { emptyReport, type CheckReport, type Report } from '../src/domain/findings/report.js';
import { toCheckRecord } from '../src/domain/history/check-record.js';
import { hasNewItems } from '../src/domain/lists.js';
import { DAY, later, SECOND, type Instant } from '../src/domain/time.js';
import { summariseCase, summariseGoneFindings } from '../src/domain/triage/case-facts.js';
import { findGoneFromCase, trackFindings } from '../src/domain/triage/case-findings.js';
import { groupFindings } from '../src/domain/triage/grouping.js';
import type { TriageSnapshot } from '../src/domain/triage/snapshot.js';
import type { Store } from '../src/infra/store/store.js';
import { CLOUD_RULES } from '../src/modules/clouds/index.js';
import type { Environment } from '../src/ports/environment.js';

const PLAN_TIME = 40 * SECOND;

/** Fills a store with the checks and cases of given findings, by the product's own rules, with no engine and at any date. */
export class RecordedChecks {
  readonly state: EnvironmentState;
  private ledger: TriageSnapshot | undefined;

  constructor(
    private readonly store: Store,
    private readonly environment: Environment,
  ) {
    this.state = initialState(environment.name);
  }

  /** Findings that an earlier check had, and this one lacks, have become as the code says. */
  async check(startedAt: Instant, findings: Finding[] = [], rest: Partial<Report> = {}): Promise<void> {
    const { store, state } = this;
    const { name: environment, engine, owner, failureLimit } = this.environment;
    const number = ++state.checksStarted;
    const id = `${startedAt.replace(/[-:]|\.\d+/g, '')}-${number}`;
    const verdict = rest.error ? 'unknown' : findings.length ? 'drift' : 'clean';
    const finishedAt = later(startedAt, PLAN_TIME);
    const commit = (await store.keyedHash())(environment).padEnd(40, '0');
    const exitCode = { clean: 0, unknown: 1, drift: 2 }[verdict];
    const check = { id, environment, engine, branch: 'main', commit, startedAt, finishedAt, exitCode };
    const report: CheckReport = { ...emptyReport(verdict), findings, ...rest, check };
    await store.saveReport({ environment, checkId: id }, report);
    await store.history.saveCheck(environment, toCheckRecord(report, check, number, PLAN_TIME));

    const { error, zeroOutOfReach } = report;
    const summary = {
      ...check,
      number,
      verdict,
      inputs: null,
      findingCount: findings.length,
      zeroOutOfReach,
      error,
    } as const;
    const dueAt = later(finishedAt, DAY);
    if (error) applyFailedCheck(state, summary, { limit: failureLimit, owner, dueAt }, finishedAt);
    else {
      const isFollowed = findings.length > 0 || state.cases.some(isOpen);
      applyCheck(state, summary, isFollowed ? await this.triage(check, findings, dueAt) : null, finishedAt);
    }
  }

  send(name: MessageName, payload: object, at: Instant): Reply {
    return receive(this.state, name, payload, at);
  }

  async save(): Promise<void> {
    this.state.revision += 1;
    await this.store.checkpoints.save(this.state);
    this.state.unsavedJournal = [];
  }

  private async triage(
    check: NonNullable<Report['check']>,
    findings: Finding[],
    dueAt: Instant,
  ): Promise<TriageResult> {
    const { id: checkId, startedAt, finishedAt } = check;
    const keyedHash = await this.store.keyedHash();
    const now = new Map(findings.map((finding) => [findingKey(finding), finding]));
    const marks = Object.fromEntries(
      [...now].map(([key, finding]) => [key, [keyedHash(JSON.stringify([key, finding.attributes]))]]),
    );
    const between = { checkId: this.ledger?.checkId ?? '', after: this.ledger?.startedAt ?? '', noticedAt: finishedAt };
    const open = (this.ledger?.cases ?? [])
      .filter(({ id }) => this.state.cases.some((driftCase) => driftCase.id === id && isOpen(driftCase)))
      .map((driftCase) => ({
        ...driftCase,
        departures: findGoneFromCase(driftCase, now, (_, still) => (still ? [] : ['converged']), between),
      }));
    const grouped = groupFindings(trackFindings({ findings, marks, finishedAt, newSince: startedAt }, open), open, {
      ...this.environment,
      now: startedAt,
      inGrace: this.ledger?.inGrace ?? {},
      fixing: [],
      newCaseId: (key) => keyedHash(`${this.environment.name} ${checkId} ${key}`).slice(0, 8),
    });
    this.ledger = {
      formatVersion: 1,
      checkId,
      inputs: null,
      startedAt,
      finishedAt,
      ...grouped,
      promises: [],
      survivors: [],
    };
    const ledger = await this.store.saveSnapshot(this.environment.name, this.ledger);
    const observations = grouped.cases.map((driftCase) => {
      const before = open.find(({ id }) => id === driftCase.id);
      const [known, found] = [before, driftCase].map((some) => some?.members.flatMap((member) => member.marks) ?? []);
      return {
        facts: summariseCase(driftCase, ledger, keyedHash, this.environment, CLOUD_RULES),
        owner: driftCase.owner,
        dueAt,
        departure: summariseGoneFindings(driftCase, CLOUD_RULES),
        present: driftCase.members.length > 0,
        justDeparted: driftCase.departures.length > 0,
        grew: hasNewItems(found ?? [], known ?? []),
        spread: false,
      };
    });
    return {
      ledger,
      observations,
      isOtherState: false,
      brokenPromises: [],
      requireTriage: true,
      lookAgainAt: null,
      grace: null,
    };
  }
}
