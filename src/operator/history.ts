import pLimit from 'p-limit';
import type { EnvironmentState } from '../domain/cases/state.js';
import { messageOf } from '../domain/errors.js';
import type { CheckRecord } from '../domain/history/check-record.js';
import { computeTrend, periodStart, toCaseRecord, type CaseRecord, type Trend } from '../domain/history/trends.js';
import { byText, clampPage, paginate, unique, type Page, type Paging } from '../domain/lists.js';
import type { NoiseNote } from '../domain/noise/rules.js';
import { instant, type Instant } from '../domain/time.js';
import { UnreadableDocument } from '../infra/store/parse.js';
import type { Store } from '../infra/store/store.js';
import { PARALLEL_READS, type Records } from './fleet/records.js';

export interface Repeat {
  environment: string;
  address: string;
  /** The number of cases, over all time, in which the address has drifted. */
  count: number;
  lastCase: string;
  lastAt: Instant | null;
}

export type PastCheck = CheckRecord & { environment: string };

export interface HistoryView {
  trend: Trend;
  openCases: number;
  /** The cases that ended in the period, newest first. */
  closedCases: CaseRecord[];
  /** The addresses that drifted again in the period, the most frequent first. */
  repeats: Repeat[];
  /** The soonest to expire first. */
  noiseRules: (NoiseNote & { environment: string })[];
  /** What could not be read, and so is missing from the other fields. */
  problems: string[];
}

interface EnvironmentHistory {
  revision: number;
  cases: Map<string, CaseRecord>;
  repeats: Repeat[];
  /** One problem for each ended case that could not be read. */
  problems: string[];
}

const newestFirst =
  <T>(timeOf: (item: T) => string) =>
  (a: T, b: T): number =>
    byText(timeOf)(b, a);

/** Reads history from the store alone, so that it outlives Temporal's retention. Each ended case is read only once. */
export class History {
  private readonly histories = new Map<string, EnvironmentHistory>();

  constructor(
    private readonly store: Store,
    private readonly records: Records,
  ) {}

  async read(environments: string[], days: number): Promise<HistoryView> {
    const now = Date.now();
    const from = instant(periodStart(days, now));
    const problems = environments.flatMap((name) => this.records.get(name).problem ?? []);
    const read = (name: string): Promise<EnvironmentHistory | never[]> =>
      this.readEnvironment(this.records.get(name).state).catch((error: unknown) => {
        problems.push(messageOf(error));
        return [];
      });
    const limit = pLimit(PARALLEL_READS);
    const histories = (await Promise.all(environments.map((name) => limit(read, name)))).flat();
    problems.push(...histories.flatMap((history) => history.problems));
    const cases = histories.flatMap((history) => [...history.cases.values()]);
    const noiseRules = environments.flatMap((environment) => {
      const compared = this.records.get(environment).recent.find(({ verdict }) => verdict !== 'unknown');
      return compared?.noiseRules.map((note) => ({ environment, ...note })) ?? [];
    });
    return {
      trend: computeTrend(cases, days, now),
      openCases: cases.filter(({ endedAt }) => endedAt === null).length,
      closedCases: cases
        .filter(({ endedAt }) => endedAt && endedAt >= from)
        .sort(newestFirst((record) => record.endedAt ?? '')),
      repeats: histories
        .flatMap(({ repeats }) => repeats.filter(({ lastAt }) => lastAt === null || lastAt >= from))
        .sort((a, b) => b.count - a.count),
      noiseRules: noiseRules.sort(byText(({ expires = 'never' }) => expires)),
      problems: unique(problems),
    };
  }

  /** Every check of one environment, newest first. */
  async allChecks({ environment, lastCheck }: EnvironmentState, paging: Paging): Promise<Page<PastCheck>> {
    const place = clampPage(lastCheck?.number ?? 0, paging);
    const checks = await this.store.history.checks(
      environment,
      place.total - (place.page - 1) * place.size,
      place.size,
    );
    return { ...place, items: checks.map((check) => ({ environment, ...check })) };
  }

  /** The recent checks of these environments, newest first. */
  recentChecks(environments: string[], paging: Paging): Page<PastCheck> {
    const all = environments.flatMap((name) => this.records.get(name).recent.map((check) => ({ name, check })));
    const page = paginate(all.sort(newestFirst(({ check }) => check.startedAt)), paging);
    return { ...page, items: page.items.map(({ name, check }) => ({ environment: name, ...check })) };
  }

  private async readEnvironment(state: EnvironmentState): Promise<EnvironmentHistory> {
    const { environment, revision, journalLength } = state;
    const known = this.histories.get(environment);
    if (known?.revision === revision && known.problems.length === 0) return known;
    const cases = new Map<string, CaseRecord>();
    const problems: string[] = [];
    const leaveOut = (error: unknown): undefined => {
      if (!(error instanceof UnreadableDocument)) throw error;
      problems.push(error.message);
      return undefined;
    };
    for (const id of journalLength ? await this.store.checkpoints.endedCaseIds(environment) : []) {
      const before = known?.cases.get(id);
      // `resolved` becomes `verified` when its reconcile ends.
      const isFinal = before?.outcome && before.outcome !== 'resolved';
      const stored = isFinal ? undefined : await this.store.checkpoints.endedCase(environment, id).catch(leaveOut);
      const record = stored ? toCaseRecord(environment, stored.case) : before;
      if (record) cases.set(id, record);
    }
    for (const driftCase of [...(state.lastReconcile?.cases ?? []), ...state.cases])
      cases.set(driftCase.id, toCaseRecord(environment, driftCase));

    const drifted = cases.size > 1 ? await this.store.driftHistory(environment) : {};
    const repeats = Object.entries(drifted).flatMap(([address, { case: lastCase, count }]) =>
      count > 1 ? [{ environment, address, count, lastCase, lastAt: cases.get(lastCase)?.openedAt ?? null }] : [],
    );
    const history = { revision, cases, repeats, problems };
    this.histories.set(environment, history);
    return history;
  }
}
