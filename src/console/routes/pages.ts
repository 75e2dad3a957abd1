import { Hono } from 'hono';
import type { MessageName } from '../../domain/cases/messages.js';
import { wasCarriedOut } from '../../domain/cases/repeats.js';
import { statusOf } from '../../domain/cases/status.js';
import { caseUrl, environmentUrl } from '../../domain/console-paths.js';
import { NotFound, UserError } from '../../domain/errors.js';
import { paginate } from '../../domain/lists.js';
import { instant } from '../../domain/time.js';
import { changesSince } from '../../operator/changes.js';
import type { Answer } from '../../operator/decide.js';
import { NoReply, PAGE_WAIT } from '../../operator/replies.js';
import { formToMessage, readForm, requestIdOf } from '../forms.js';
import { casePage } from '../pages/case/index.js';
import { newsSince } from '../pages/case/news.js';
import { purposeOfNote } from '../pages/case/next-step.js';
import { checkPage } from '../pages/check.js';
import { environmentPage, purposeOf } from '../pages/environment.js';
import { findRows, fleetPage } from '../pages/fleet.js';
import { historyPage } from '../pages/history.js';
import { doneAs, renderNotice, type Outcome } from '../parts/notices.js';
import { Problem } from '../problem.js';
import type { Site, SiteContext, Visit } from '../visit.js';
import { decisionNamed, submit, type Target } from './decisions.js';
import {
  findingsPage,
  pagingFrom,
  parseQuery,
  readCase,
  readChecks,
  readEnvironment,
  readEnvironmentPage,
  readFate,
  readHistory,
  readReport,
} from './reads.js';

const ROWS = 20;
const FINDINGS = 15;

type Status = 200 | Problem['status'];

async function show(c: SiteContext, target: Target, given: Outcome, status: Status = 200): Promise<Response> {
  const { visit } = c.var;
  const waiting = c.req.query('waiting');
  const outcome = waiting ? { ...given, followed: await readFate(visit, target.environment, waiting) } : given;
  if (target.case === undefined)
    return c.html(
      environmentPage(visit, await readEnvironment(visit, target.environment), renderNotice(outcome)),
      status,
    );
  const parent = await readEnvironmentPage(visit, target.environment);
  const view = await readCase(visit, parent, target.case);
  const query = parseQuery(c);
  const findings = findingsPage(view.findings, query, FINDINGS);
  const news = newsSince(view, visit.typed?.fields.get('seen') ?? c.req.query('seen'));
  const notice = renderNotice({ ...outcome, news });
  return c.html(casePage(visit, parent, view, { findings, query, notice }), status);
}

const OTHER_PURPOSE =
  'something changed after you looked, and this form would now do something else. Read the page again';

/**
 * An approval or a rejection carries its terms. These forms have none, yet a note closes a case that has come to wait
 * for one, a pause replaces somebody else's, and an accept gives up an environment that is no longer configured.
 */
async function hasLostItsPurpose(visit: Visit, page: Target, name: MessageName, requestId?: string): Promise<boolean> {
  const { typed, services, snapshot } = visit;
  if (!typed?.fields.has('purpose') || (name !== 'note' && name !== 'pause' && name !== 'accept')) return false;
  const { state } = await services.fleet.records.read(visit.resolve(page.environment));
  const now = instant(Date.now());
  if (wasCarriedOut(state, requestId, now)) return false;
  if (name !== 'note') return !typed.isFor(name, purposeOf(name, statusOf(state, now)));
  const view = await services.views.caseView(snapshot.operator, state, page.case ?? '');
  return view.open && !typed.isFor(name, purposeOfNote(view));
}

/** A form posts to its own page. A refusal shows that page as it is now, with the user's input still in the form. */
async function post(c: SiteContext, page: Target): Promise<Response> {
  const { visit } = c.var;
  const environment = visit.resolveToDecide(page.environment);
  const typed = visit.typed?.fields.get('decision') ?? '';
  // `verify` is sent from a case's page, but applies to the whole environment.
  const target = typed === 'verify' ? { environment } : page;
  const name = decisionNamed(typed, target);
  const back = page.case === undefined ? environmentUrl(environment) : caseUrl(environment, page.case);
  let answer: Answer;
  try {
    const form = await readForm(c, visit.user);
    const sending = { requestId: requestIdOf(form, visit.user, back), leaving: { after: PAGE_WAIT } };
    answer = (await hasLostItsPurpose(visit, page, name, sending.requestId))
      ? { accepted: false, reason: OTHER_PURPOSE }
      : await submit(visit, target, name, formToMessage(form, name), sending);
  } catch (error) {
    if (error instanceof NoReply) return c.redirect(`${back}?waiting=${error.updateId}`, 303);
    if (!(error instanceof UserError) || error instanceof NotFound) throw error;
    return show(c, page, { failure: error.message }, error instanceof Problem ? error.status : 503);
  }
  if (!answer.accepted) return show(c, page, { refusal: answer.reason, changes: answer.changes }, 409);
  return c.redirect(`${back}?done=${doneAs(name, answer)}`, 303);
}

export function pageRoutes(): Hono<Site> {
  const pages = new Hono<Site>();
  pages.get('/', (c) => {
    const { visit } = c.var;
    const query = parseQuery(c);
    return c.html(fleetPage(visit, query, paginate(findRows(visit, query), pagingFrom(query, ROWS))));
  });
  pages.get('/history', async (c) => {
    const { visit } = c.var;
    const query = parseQuery(c);
    const paging = pagingFrom(query, ROWS);
    const history = await readHistory(visit, query);
    const checks = query.view === 'checks' ? await readChecks(visit, query.environment, paging) : null;
    return c.html(
      historyPage(visit, query, history, checks ? { checks } : { cases: paginate(history.closedCases, paging) }),
    );
  });
  pages.get('/environments/:environment/checks/:id', async (c) => {
    const { row, report } = await readReport(c.var.visit, c.req.param('environment'), c.req.param('id'));
    const query = parseQuery(c);
    return c.html(checkPage(c.var.visit, row, report, findingsPage(report.findings, query, FINDINGS), query));
  });

  pages.get('/environments/:environment', (c) => show(c, c.req.param(), { done: c.req.query('done') }));
  pages.post('/environments/:environment', (c) => post(c, c.req.param()));
  pages.get('/environments/:environment/cases/:case', async (c) => {
    const { done, since } = c.req.query();
    if (!since) return show(c, c.req.param(), { done });
    const { operator } = c.var.visit.snapshot;
    const { state } = await c.var.visit.environment(c.req.param('environment'));
    const changes = await changesSince(operator.store, state, c.req.param('case'), since);
    return show(c, c.req.param(), { changes: c.var.visit.conceal(changes) });
  });
  pages.post('/environments/:environment/cases/:case', (c) => post(c, c.req.param()));
  return pages;
}
