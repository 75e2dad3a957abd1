import type { Context } from 'hono';
import { z } from 'zod';
import { NotFound } from '../../domain/errors.js';
import { findingKey, type Finding } from '../../domain/findings/finding.js';
import type { Report } from '../../domain/findings/report.js';
import { paginate, type Page, type Paging } from '../../domain/lists.js';
import { TemporalFault } from '../../infra/temporal/health.js';
import type { CaseView } from '../../operator/case-view.js';
import type { EnvironmentView } from '../../operator/fleet/fleet.js';
import { STANDINGS } from '../../operator/standing.js';
import type { HistoryView, PastCheck } from '../../operator/history.js';
import { messageNameIn } from '../../operator/replies.js';
import { readChannels, readWatches, watchStatus, type OperatorStatus } from '../../operator/status.js';
import type { Followed } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Visit } from '../visit.js';

const count = (most: number): z.ZodType<number> => {
  const error = `must be a whole number from 1 to ${most}`;
  return z.coerce.number({ error }).int(error).min(1, error).max(most, error);
};
const oneOf = <const T extends readonly string[]>(words: T): z.ZodType<T[number]> =>
  z
    .string()
    .toLowerCase()
    .pipe(z.enum(words, `must be one of ${words.join(', ')}`));
const text = z.string().trim().max(256, 'must be at most 256 characters');

const Query = z
  .object({
    q: text,
    owner: text,
    environment: text,
    standing: oneOf(STANDINGS),
    verdict: oneOf(['clean', 'drift', 'unknown']),
    view: oneOf(['cases', 'checks']),
    days: count(366),
    page: count(1_000_000),
    size: count(1000),
  })
  .partial();

export type Query = z.output<typeof Query>;

/** Parses the query string. An empty parameter, which a form sends for "any", counts as not given. */
export function parseQuery(c: Context): Query {
  const { data, error } = Query.safeParse(
    Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value)),
  );
  if (data) return data;
  throw new Problem(400, `"${String(error.issues[0]?.path[0])}" ${error.issues[0]?.message ?? ''}.`);
}

const DEFAULT_DAYS = 30;

export const pagingFrom = ({ page = 1, size }: Query, defaultSize: number): Paging => ({
  page,
  size: size ?? defaultSize,
});

export function findingsPage(findings: Finding[], query: Query, defaultSize: number): Page<Finding> {
  const wanted = query.q?.toLowerCase();
  const found = wanted ? findings.filter((finding) => findingKey(finding).toLowerCase().includes(wanted)) : findings;
  return paginate(found, pagingFrom(query, defaultSize));
}

export type EnvironmentPage = EnvironmentView & Pick<OperatorStatus, 'notifications'>;

export async function readEnvironmentPage(visit: Visit, typed: string): Promise<EnvironmentPage> {
  const view = await visit.environment(typed);
  const notifications = await readChannels(visit.snapshot.operator, view.row.environment);
  return { ...view, notifications: visit.conceal(notifications) };
}

export interface EnvironmentDetails extends EnvironmentPage {
  /** The report of the last check. Null if there has been no check, or somebody has deleted its folder. */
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
  const watch = watchStatus(config, environment, await readWatches(operator, [environment]));
  return { ...view, ...visit.conceal({ report, watch }) };
}

export async function readCase(visit: Visit, { state }: EnvironmentView, id: string): Promise<CaseView> {
  return visit.conceal(await visit.services.views.caseView(visit.snapshot.operator, state, id));
}

export async function readReport(
  visit: Visit,
  typed: string,
  id: string,
): Promise<EnvironmentView & { report: Report }> {
  const view = await visit.environment(typed);
  const report = await visit.services.views.report(visit.snapshot.operator, view.state, id);
  return { ...view, report: visit.conceal(report) };
}

/** What became of a decision that got no reply in time. */
export async function readFate(visit: Visit, typed: string, updateId: string): Promise<Followed> {
  const environment = visit.resolve(typed);
  const name = messageNameIn(updateId);
  if (!name) throw new NotFound('That is not the id of a decision.');
  const fate = await visit.services.views
    .fate(visit.snapshot.operator, environment, updateId)
    .catch((error: unknown) => {
      if (error instanceof TemporalFault) return null;
      throw error;
    });
  return { name, fate };
}

export async function readHistory(visit: Visit, { environment, days = DEFAULT_DAYS }: Query): Promise<HistoryView> {
  const history = visit.conceal(await visit.services.history.read(visit.names(environment), days));
  const { storeProblem } = visit.snapshot;
  // Each environment would repeat that problem in other words.
  return storeProblem ? { ...history, problems: [storeProblem] } : history;
}

export async function readChecks(
  visit: Visit,
  environment: string | undefined,
  paging: Paging,
): Promise<Page<PastCheck>> {
  const { history } = visit.services;
  return environment
    ? history.allChecks((await visit.environment(environment)).state, paging)
    : history.recentChecks(visit.names(), paging);
}
