import { LRUCache } from 'lru-cache';
import type { EnvironmentState } from '../domain/cases/state.js';
import { caseStatus } from '../domain/cases/status.js';
import { NotFound } from '../domain/errors.js';
import type { Destroys } from '../domain/fixes/fix.js';
import type { Finding, Report } from '../domain/report.js';
import { instant, MINUTE } from '../domain/time.js';
import { destroysIn } from '../domain/triage/facts.js';
import { choicesOf, type Choices } from './choices.js';
import { findCase } from './find-case.js';
import type { Operator } from './operator.js';
import { caseViewIn, type CaseView } from './show.js';

/** Of all that is held, so that memory has a bound however large the cases are. */
const MOST_FINDINGS = 50_000;
const LEAST_WEIGHT = 100;

export interface CasePage extends CaseView {
  choices: Choices;
  /** What applying the plan as it stands would destroy, gravest first. */
  toBeDestroyed: Finding[];
  stakes: Destroys;
}

/** Cases and reports as pages need them. Each is worked out once for as long as its environment stands still. */
export class Evidence {
  private readonly dossiers = new LRUCache<string, { revision: number; operator: Operator; casePage: CasePage }>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ casePage }) => LEAST_WEIGHT + casePage.findings.length,
    ttl: 30 * MINUTE,
  });
  private readonly reports = new LRUCache<string, Report>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ findings }) => LEAST_WEIGHT + findings.length,
    ttl: 30 * MINUTE,
  });

  async casePage(operator: Operator, state: EnvironmentState, id: string): Promise<CasePage> {
    const { one } = await findCase(operator, state, id);
    const key = `${state.environment}/${one.id}`;
    const known = this.dossiers.get(key);
    // A case falls overdue by the clock alone.
    if (known?.revision === state.revision && known.operator.config === operator.config)
      return { ...known.casePage, waiting: caseStatus(one, state, instant(Date.now())).waiting };
    const view = await caseViewIn(operator, state, id);
    const toBeDestroyed = view.inPlan ? view.findings.filter(({ destructive }) => destructive) : [];
    const casePage = { ...view, choices: choicesOf(one, view), toBeDestroyed, stakes: destroysIn(toBeDestroyed) };
    this.dossiers.set(key, { revision: state.revision, operator, casePage });
    return casePage;
  }

  async report({ store }: Operator, { environment, lastCheck }: EnvironmentState, checkId: string): Promise<Report> {
    const key = `${environment}/${checkId}`;
    const report = this.reports.get(key) ?? (await store.findReport({ environment, checkId }));
    if (!report) throw new NotFound(`The store has no report of a check "${checkId}" of ${environment}.`);
    // Triage writes a report again, until the checkpoint has its check.
    if (report.check && lastCheck && report.check.startedAt <= lastCheck.startedAt) this.reports.set(key, report);
    return report;
  }
}
