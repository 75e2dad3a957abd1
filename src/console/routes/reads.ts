import { NotFound } from '../../domain/errors.js';
import { findingKey, type Finding, type Report } from '../../domain/report.js';
import type { CaseView } from '../../operator/case-view.js';
import type { EnvironmentView } from '../../operator/fleet/fleet.js';
import type { HistoryView, PastCheck } from '../../operator/history.js';
import { pageOf, type Page, type Paging } from '../../operator/paging.js';
import { channelsOf, watchOf, type OperatorStatus } from '../../operator/status.js';

import type { Visit } from '../visit.js';
import type { Query } from './query.js';

// What the pages show, and the API gives.

const USUAL_DAYS = 30;

export const pagingOf = ({ page = 1, size }: Query, usualSize: number): Paging => ({ page, size: size ?? usualSize });

export function findingsPage(findings: Finding[], query: Query, usualSize: number): Page<Finding> {
  const wanted = query.q?.toLowerCase();
  const found = wanted ? findings.filter((finding) => findingKey(finding).toLowerCase().includes(wanted)) : findings;
  return pageOf(found, pagingOf(query, usualSize));
}

export type EnvironmentPage = EnvironmentView & Pick<OperatorStatus, 'notifications'>;

export async function readEnvironmentPage(visit: Visit, typed: string): Promise<EnvironmentPage> {
  const view = await visit.environment(typed);
  return { ...view, notifications: await channelsOf(visit.snapshot.operator, view.row.environment) };
}

export interface EnvironmentDetails extends EnvironmentPage {
  /** Of the last check. Null if there is none, or somebody has deleted its folder. */
  report: Report | null;
  watch: OperatorStatus['watch'];
}

export async function readEnvironment(visit: Visit, typed: string): Promise<EnvironmentDetails> {
  const { operator, config } = visit.snapshot;
  const view = await readEnvironmentPage(visit, typed);
  const { environment, lastCheck } = view.state;
  const report =
    lastCheck &&
    (await visit.services.views.report(operator, view.state, lastCheck.id).catch((error: unknown) => {
      if (error instanceof NotFound) return null;
      throw error;
    }));
  return { ...view, report, watch: watchOf(config, environment, await operator.store.estate.feeds()) };
}

export function readCase(visit: Visit, { state }: EnvironmentView, id: string): Promise<CaseView> {
  return visit.services.views.caseView(visit.snapshot.operator, state, id);
}

export async function readReport(
  visit: Visit,
  typed: string,
  id: string,
): Promise<EnvironmentView & { report: Report }> {
  const view = await visit.environment(typed);
  return { ...view, report: await visit.services.views.report(visit.snapshot.operator, view.state, id) };
}

export function readHistory(visit: Visit, { environment, days = USUAL_DAYS }: Query): Promise<HistoryView> {
  return visit.services.history.of(visit.names(environment), days);
}

export async function readChecks(
  visit: Visit,
  environment: string | undefined,
  paging: Paging,
): Promise<Page<PastCheck>> {
  const { history } = visit.services;
  return environment
    ? history.checksOf((await visit.environment(environment)).state, paging)
    : history.recentChecks(visit.names(), paging);
}
