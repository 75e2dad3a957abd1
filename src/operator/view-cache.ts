import { LRUCache } from 'lru-cache';
import type { Config } from '../config/schema.js';
import type { Reply } from '../domain/cases/decisions.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { caseStatus } from '../domain/cases/status.js';
import { NotFound } from '../domain/errors.js';
import type { Report } from '../domain/findings/report.js';
import { instant, MINUTE } from '../domain/time.js';
import { findCase } from '../services/cases.js';
import { buildCaseView, type CaseView } from './case-view.js';
import type { Operator } from './operator.js';
import { fateOf, type Fate } from './replies.js';

/** Each cache is measured in findings, so that memory stays bounded however large the cases are. */
const MOST_FINDINGS = 50_000;
/** An entry counts as this many findings on top of its own. */
const ENTRY_OVERHEAD = 100;

/** Caches case views and reports for the console. A view is rebuilt when its environment or the configuration changes. */
export class ViewCache {
  private readonly cases = new LRUCache<string, { revision: number; config: Config; view: CaseView }>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ view }) => ENTRY_OVERHEAD + view.findings.length,
    ttl: 30 * MINUTE,
  });
  private readonly reports = new LRUCache<string, Report>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ findings }) => ENTRY_OVERHEAD + findings.length,
    ttl: 30 * MINUTE,
  });

  private readonly replies = new LRUCache<string, Reply>({ max: 1000 });

  /** A reply is kept, because a page that stays open goes on asking for it. */
  async fate({ client }: Operator, environment: string, updateId: string): Promise<Fate> {
    const key = `${environment}/${updateId}`;
    const fate = this.replies.get(key) ?? (await fateOf(client, environment, updateId));
    if (typeof fate === 'object') this.replies.set(key, fate);
    return fate;
  }

  async caseView(operator: Operator, state: EnvironmentState, id: string): Promise<CaseView> {
    const found = await findCase(operator.store, state, id);
    const key = `${state.environment}/${found.driftCase.id}`;
    const cached = this.cases.get(key);
    // A case becomes overdue without any change of state, so `waiting` is never taken from the cache.
    if (cached?.revision === state.revision && cached.config === operator.config)
      return { ...cached.view, waiting: caseStatus(found.driftCase, state, instant(Date.now())).waiting };
    const view = await buildCaseView(operator, state, found, undefined, operator.config.console.url);
    this.cases.set(key, { revision: state.revision, config: operator.config, view });
    return view;
  }

  async report({ store }: Operator, { environment, lastCheck }: EnvironmentState, checkId: string): Promise<Report> {
    const key = `${environment}/${checkId}`;
    const report = this.reports.get(key) ?? (await store.findReport({ environment, checkId }));
    if (!report) throw new NotFound(`The store has no report of a check "${checkId}" of ${environment}.`);
    // A report is final only once the checkpoint records its check.
    if (report.check && lastCheck && report.check.startedAt <= lastCheck.startedAt) this.reports.set(key, report);
    return report;
  }
}
