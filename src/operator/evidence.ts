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

export interface Dossier extends CaseView {
  choices: Choices;
  /** What applying the plan as it stands would destroy, gravest first. */
  doomed: Finding[];
  stakes: Destroys;
}

/** Cases and reports as pages need them. Each is worked out once for as long as its environment stands still. */
export class Evidence {
  private readonly dossiers = new LRUCache<string, { revision: number; operator: Operator; dossier: Dossier }>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ dossier }) => LEAST_WEIGHT + dossier.findings.length,
    ttl: 30 * MINUTE,
  });
  private readonly reports = new LRUCache<string, Report>({
    maxSize: MOST_FINDINGS,
    sizeCalculation: ({ findings }) => LEAST_WEIGHT + findings.length,
    ttl: 30 * MINUTE,
  });

  async dossier(operator: Operator, state: EnvironmentState, id: string): Promise<Dossier> {
    const { one } = await findCase(operator, state, id);
    const key = `${state.environment}/${one.id}`;
    const known = this.dossiers.get(key);
    // A case falls overdue by the clock alone.
    if (known?.revision === state.revision && known.operator.config === operator.config)
      return { ...known.dossier, waiting: caseStatus(one, state, instant(Date.now())).waiting };
    const view = await caseViewIn(operator, state, id);
    const doomed = view.inPlan ? view.findings.filter(({ destructive }) => destructive) : [];
    const dossier = { ...view, choices: choicesOf(one, view), doomed, stakes: destroysIn(doomed) };
    this.dossiers.set(key, { revision: state.revision, operator, dossier });
    return dossier;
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
